/* buffer.h: text being built. A zeroed Buffer is empty.
 * Running out of memory sets `failed` and later appends do nothing, so a writer checks once, at its end. */
#pragma once

#include <string.h>

#include "analyzer/base/error.h"
#include "analyzer/base/util.h"

typedef struct {
    char *data; /* Ends with a NUL only after buffer_text(). */
    size_t size, capacity;
    bool failed;
} Buffer;

bool buffer_grow(Buffer *buffer, size_t added);

static inline void buffer_append(Buffer *buffer, const void *data, size_t size) {
    if (size && (LIKELY(buffer->capacity - buffer->size >= size) || buffer_grow(buffer, size))) {
        memcpy(buffer->data + buffer->size, data, size);
        buffer->size += size;
    }
}
static inline void buffer_puts(Buffer *buffer, const char *text) { buffer_append(buffer, text, strlen(text)); }
static inline void buffer_putc(Buffer *buffer, char c) { buffer_append(buffer, &c, 1); }
void buffer_printf(Buffer *buffer, const char *format, ...) PRINTF_LIKE(2);

void buffer_uint(Buffer *buffer, uint64_t value);
void buffer_int(Buffer *buffer, int64_t value);
/* value / 10^decimals, exactly and without trailing zeros. `decimals` is at most 18. */
void buffer_decimal(Buffer *buffer, int64_t value, int decimals);
/* As printf's "%.*f", with at most 18 decimals. */
void buffer_fixed(Buffer *buffer, double value, int decimals);
/* Digits that read back as the same double. `value` is finite. */
void buffer_double(Buffer *buffer, double value);
/* A quoted JSON string that is also safe inside HTML. Bytes that are not UTF-8 become U+FFFD. */
void buffer_json_string(Buffer *buffer, const char *text);

/* Valid until the next append. `data` may be NULL if there are none. */
static inline Bytes buffer_bytes(const Buffer *buffer) { return (Bytes){(const uint8_t *)buffer->data, buffer->size}; }
/* The contents as a C string, or "" if the buffer failed. */
const char *buffer_text(Buffer *buffer);
void buffer_free(Buffer *buffer);
