/* array.h: growable arrays that may outgrow memory. A zeroed array is empty.
 *
 * Large arrays share one budget. Past it they live in unlinked files in the spill folder, mapped into memory, and a
 * thread hands their pages back to the system as they pile up. Code is therefore written as if everything fitted, and
 * stays quick out of core as long as it moves through its arrays mostly in order.
 * Growth moves the items. New items are not zeroed. */
#pragma once

#include "analyzer/base/error.h"
#include "analyzer/base/util.h"

#define ARRAY(type)          \
    struct {                 \
        type *items;         \
        size_t count, bytes; \
    }

typedef ARRAY(uint8_t) ByteArray;

/* These evaluate `array` and `total` more than once. Those that take `err` yield false on failure. */
#define array_reserve(array, total, err)                                                      \
    ((LIKELY((total) * sizeof *(array)->items <= (array)->bytes && (array)->items) ||         \
      array_grow(&(array)->items, &(array)->bytes, (total) * sizeof *(array)->items, err)) && \
     array_exists((array)->items))
#define array_resize(array, total, err) (array_reserve(array, total, err) && ((array)->count = (total), true))
#define array_push(array, value, err) \
    (array_reserve(array, (array)->count + 1, err) && ((array)->items[(array)->count] = (value), ++(array)->count))
#define array_append(array, from, added, err)                                                                    \
    (array_reserve(array, (array)->count + (added), err) &&                                                      \
     (array_copy((array)->items, (array)->count, true ? (from) : (array)->items, added, sizeof *(array)->items), \
      (array)->count += (added), true))
#define array_last(array) (&(array)->items[(array)->count - 1])
/* Takes over the memory of a ByteArray that holds whole items. What `array` held must have been freed. */
#define array_adopt(array, from)                                                                      \
    ((array)->items = (void *)(from)->items, (array)->count = (from)->count / sizeof *(array)->items, \
     (array)->bytes = (from)->bytes, *(from) = (ByteArray){0})
#define array_free(array) \
    (array_release((array)->items, (array)->bytes), (array)->items = NULL, (array)->count = (array)->bytes = 0)

/* Sets the memory that the whole process should stay within (default 1 GiB), of which arrays take about half. */
void array_set_memory_limit(size_t limit_bytes);
size_t array_memory_limit(void);
/* Each look into a spilled array can make up to 2 MiB resident. A thread returns those soon enough for a walk in order;
 * one that leaps calls this every few leaps. */
void array_trim(void);
/* Sets where arrays spill (default: the temporary folder). */
void array_set_spill_folder(const char *folder);

/* For the macros. array_exists tells the compiler and static analysis what growing has ensured. */
static inline bool array_exists(const void *items) {
    if (!items)
        __builtin_unreachable();
    return true;
}
bool array_grow(void *items_address, size_t *bytes, size_t needed_bytes, Error *err);
void array_release(void *items, size_t bytes);
void array_copy(void *items, size_t at, const void *from, size_t count, size_t item_size);
