#include "analyzer/base/buffer.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "analyzer/base/text.h"

bool buffer_grow(Buffer *buffer, size_t added) {
    size_t capacity = max_size(max_size(buffer->size + added, buffer->capacity * 2), 256);
    char *data = buffer->failed ? NULL : realloc(buffer->data, capacity);
    if (!data) {
        buffer->failed = true;
        buffer->capacity = buffer->size;
        return false;
    }
    buffer->data = data;
    buffer->capacity = capacity;
    return true;
}

void buffer_printf(Buffer *buffer, const char *format, ...) {
    va_list args;
    va_start(args, format);
    int size = vsnprintf(NULL, 0, format, args);
    va_end(args);
    if (size < 0 || (buffer->capacity - buffer->size <= (size_t)size && !buffer_grow(buffer, (size_t)size + 1)))
        return;
    va_start(args, format);
    vsnprintf(buffer->data + buffer->size, (size_t)size + 1, format, args);
    va_end(args);
    buffer->size += (size_t)size;
}

static uint64_t put_sign(Buffer *buffer, int64_t value) {
    if (value < 0)
        buffer_putc(buffer, '-');
    return value < 0 ? -(uint64_t)value : (uint64_t)value;
}

void buffer_uint(Buffer *buffer, uint64_t value) {
    char digits[20], *end = digits + sizeof digits, *first = end;
    do
        *--first = (char)('0' + value % 10);
    while (value /= 10);
    buffer_append(buffer, first, (size_t)(end - first));
}

void buffer_int(Buffer *buffer, int64_t value) { buffer_uint(buffer, put_sign(buffer, value)); }

void buffer_decimal(Buffer *buffer, int64_t value, int decimals) {
    uint64_t rest = put_sign(buffer, value);
    for (; decimals > 0 && rest % 10 == 0; decimals--)
        rest /= 10;
    char digits[24], *end = digits + sizeof digits, *first = end;
    for (int i = 0; i < decimals; i++, rest /= 10)
        *--first = (char)('0' + rest % 10);
    if (decimals)
        *--first = '.';
    do
        *--first = (char)('0' + rest % 10);
    while (rest /= 10);
    buffer_append(buffer, first, (size_t)(end - first));
}

void buffer_double(Buffer *buffer, double value) {
    char text[32];
    for (int precision = 15; precision <= 17; precision++) {
        snprintf(text, sizeof text, "%.*g", precision, value);
        if (strtod(text, NULL) == value)
            break;
    }
    buffer_puts(buffer, text);
}

static bool needs_escape(uint8_t c) {
    return c < 0x20 || c == 0x7f || c == '"' || c == '\\' || c == '<' || c == '>' || c == '&';
}

void buffer_json_string(Buffer *buffer, const char *text) {
    static const char hex[] = "0123456789abcdef";
    Bytes bytes = text_bytes(text);
    size_t copied = 0;
    buffer_putc(buffer, '"');
    for (size_t at = 0; at < bytes.size;) {
        uint8_t c = bytes.data[at];
        size_t plain = c < 0x80 ? !needs_escape(c) : text_char_size(bytes.data + at, bytes.size - at);
        bool control = c == 0xc2 && plain && bytes.data[at + 1] < 0xa0; /* Terminals obey U+0080 to U+009F. */
        if (plain && !control) {
            at += plain;
            continue;
        }
        buffer_append(buffer, text + copied, at - copied);
        c = control ? bytes.data[++at] : c;
        if (c == '"' || c == '\\')
            buffer_append(buffer, (char[]){'\\', (char)c}, 2);
        else if (c < 0x80 || control)
            buffer_append(buffer, (char[]){'\\', 'u', '0', '0', hex[c >> 4], hex[c & 15]}, 6);
        else
            buffer_puts(buffer, "\\ufffd");
        copied = ++at;
    }
    buffer_append(buffer, text + copied, bytes.size - copied);
    buffer_putc(buffer, '"');
}

const char *buffer_text(Buffer *buffer) {
    buffer_putc(buffer, '\0');
    if (buffer->failed)
        return "";
    buffer->size--;
    return buffer->data;
}

void buffer_free(Buffer *buffer) {
    free(buffer->data);
    *buffer = (Buffer){0};
}
