#include "analyzer/base/buffer.h"

#include <math.h>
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

/* Room for any number, and for the whole words that are stored past its end. */
enum { NUMBER_ROOM = 48 };

static ALWAYS_INLINE uint64_t power_of_ten(int exponent) {
    uint64_t power = 1;
    while (exponent-- > 0)
        power *= 10;
    return power;
}

static char *number_room(Buffer *buffer) {
    return LIKELY(buffer->capacity - buffer->size >= NUMBER_ROOM) || buffer_grow(buffer, NUMBER_ROOM)
               ? buffer->data + buffer->size
               : NULL;
}

/* The digits of a value below 10^8, a byte each with the first lowest. All parts of the word are divided at once. */
static ALWAYS_INLINE uint64_t eight_digits(uint64_t value) {
    uint64_t fours = value / 10000 | value % 10000 << 32;
    uint64_t hundreds = (fours * 10486 >> 20) & 0x7f0000007fU, twos = hundreds | (fours - hundreds * 100) << 16;
    uint64_t tens = (twos * 103 >> 10) & 0x000f000f000f000fU;
    return tens | (twos - tens * 10) << 8;
}

static ALWAYS_INLINE char *put_digits(char *out, uint64_t digits, int count) {
    digits |= 0x3030303030303030U;
    memcpy(out, &digits, sizeof digits);
    return out + count;
}

static char *put_whole(char *out, uint64_t value) {
    uint64_t digits = eight_digits(value % 100000000);
    if (value >= 100000000)
        return put_digits(put_whole(out, value / 100000000), digits, 8);
    int zeros = __builtin_ctzll(digits | UINT64_C(1) << 56) / 8;
    return put_digits(out, digits >> 8 * zeros, 8 - zeros);
}

static char *put_padded(char *out, uint64_t value, int count) {
    if (count > 8)
        return put_digits(put_padded(out, value / 100000000, count - 8), eight_digits(value % 100000000), 8);
    return put_digits(out, eight_digits(value) >> 8 * (8 - count), count);
}

/* value / 10^decimals, with all of those decimals. */
static ALWAYS_INLINE char *put_scaled(char *out, uint64_t value, int decimals) {
    uint64_t scale = power_of_ten(decimals);
    out = put_whole(out, value / scale);
    *out = '.';
    return decimals ? put_padded(out + 1, value % scale, decimals) : out;
}

void buffer_uint(Buffer *buffer, uint64_t value) {
    char *out = number_room(buffer);
    if (out)
        buffer->size += (size_t)(put_whole(out, value) - out);
}

void buffer_int(Buffer *buffer, int64_t value) {
    if (value < 0)
        buffer_putc(buffer, '-');
    buffer_uint(buffer, value < 0 ? -(uint64_t)value : (uint64_t)value);
}

void buffer_decimal(Buffer *buffer, int64_t value, int decimals) {
    char *out = number_room(buffer);
    if (!out)
        return;
    uint64_t magnitude = value < 0 ? -(uint64_t)value : (uint64_t)value;
    *out = '-';
    /* A timeline's times have six, and dividing by a constant is several times as quick. */
    char *end = decimals == 6 ? put_scaled(out + (value < 0), magnitude, 6)
                              : put_scaled(out + (value < 0), magnitude, decimals);
    while (decimals && end[-1] == '0')
        end--;
    buffer->size += (size_t)(end - (end[-1] == '.') - out);
}

void buffer_fixed(Buffer *buffer, double value, int decimals) {
    double scaled = value * (double)power_of_ten(decimals);
    bool is_plain = !signbit(value) && scaled < 1e12;
    uint64_t rounded = is_plain ? (uint64_t)(scaled + 0.5) : 0;
    /* Next to a half, the product's own rounding could decide. */
    if (!is_plain || fabs(scaled - (double)rounded) > 0.499) {
        buffer_printf(buffer, "%.*f", decimals, value);
        return;
    }
    char *out = number_room(buffer);
    if (out)
        buffer->size += (size_t)(put_scaled(out, rounded, decimals) - out);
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
        bool control = plain == 2 && text_is_control(bytes.data + at);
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
