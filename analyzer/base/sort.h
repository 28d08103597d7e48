/* sort.h: a stable merge sort, made per item type so that comparisons are inlined.
 *
 * Trace data is mostly a few sorted runs, or sorted but for near neighbours. Halves that are already in order cost
 * one comparison and only their overlap is moved, so such input takes close to linear time. Access is sequential,
 * which suits arrays that have spilled to disk. */
#pragma once

#include <string.h>

#include "analyzer/base/array.h"

/* Defines `static bool name(type *items, size_t count, Error *err)`. `before` takes two const pointers. */
// NOLINTBEGIN(bugprone-macro-parentheses): `type` is a type name.
#define DEFINE_SORT(name, type, before)                                             \
    static void name##_short(type *items, size_t count) {                           \
        for (size_t i = 1; i < count; i++) {                                        \
            if (!before(&items[i], &items[i - 1]))                                  \
                continue;                                                           \
            type moved = items[i];                                                  \
            size_t at = i;                                                          \
            for (; at > 0 && before(&moved, &items[at - 1]); at--)                  \
                items[at] = items[at - 1];                                          \
            items[at] = moved;                                                      \
        }                                                                           \
    }                                                                               \
    static void name##_with(type *items, size_t count, type *spare) {               \
        if (count <= 16) {                                                          \
            name##_short(items, count);                                             \
            return;                                                                 \
        }                                                                           \
        size_t half = count / 2, kept = 0;                                          \
        name##_with(items, half, spare);                                            \
        name##_with(items + half, count - half, spare);                             \
        if (!before(&items[half], &items[half - 1]))                                \
            return;                                                                 \
        for (size_t high = half; kept < high;) {                                    \
            size_t middle = (kept + high) / 2;                                      \
            if (before(&items[half], &items[middle]))                               \
                high = middle;                                                      \
            else                                                                    \
                kept = middle + 1;                                                  \
        }                                                                           \
        memcpy(spare, items + kept, (half - kept) * sizeof(type));                  \
        const type *left = spare, *left_end = spare + (half - kept);                \
        const type *right = items + half, *right_end = items + count;               \
        type *out = items + kept;                                                   \
        while (left < left_end && right < right_end)                                \
            *out++ = before(right, left) ? *right++ : *left++;                      \
        memcpy(out, left, (size_t)(left_end - left) * sizeof(type));                \
    }                                                                               \
    static bool name(type *items, size_t count, Error *err) {                       \
        size_t sorted = 1;                                                          \
        while (sorted < count && !before(&items[sorted], &items[sorted - 1]))       \
            sorted++;                                                               \
        if (sorted >= count)                                                        \
            return true;                                                            \
        type *spare = NULL;                                                         \
        size_t spare_bytes = 0;                                                     \
        if (!array_grow(&spare, &spare_bytes, (count / 2 + 1) * sizeof(type), err)) \
            return false;                                                           \
        name##_with(items, count, spare);                                           \
        array_release(spare, spare_bytes);                                          \
        return true;                                                                \
    }
// NOLINTEND(bugprone-macro-parentheses)
