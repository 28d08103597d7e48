#include "analyzer/base/decimal.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_DIGITS = 30, NARROW_DIGITS = 19 };

static bool is_digit(const uint8_t *at, const uint8_t *end) { return at < end && *at >= '0' && *at <= '9'; }

static ALWAYS_INLINE const uint8_t *add_digits(const uint8_t *at, const uint8_t *end, uint64_t *sum) {
    for (uint64_t word; end - at >= 8; at += 8) {
        memcpy(&word, at, sizeof word);
        word ^= 0x3030303030303030U;
        if ((word | (word + 0x7676767676767676U)) & 0x8080808080808080U)
            break;
        word = (word * 10 + (word >> 8)) & 0x00ff00ff00ff00ffU;
        word = (word * 100 + (word >> 16)) & 0x0000ffff0000ffffU;
        *sum = *sum * 100000000 + (uint32_t)(word * 10000 + (word >> 32));
    }
    for (; is_digit(at, end); at++)
        *sum = *sum * 10 + (uint64_t)(*at - '0');
    return at;
}

/* Any number without a sign. `places` is how many of its digits stand before the point of the result. */
static bool scale_slowly(const uint8_t *at, const uint8_t *end, int decimals, WideInt *value) {
    const uint8_t *rest = at;
    uint64_t ignored = 0, exponent = 0;
    rest = add_digits(rest, end, &ignored);
    int64_t places = rest - at + decimals;
    if (rest < end && *rest == '.')
        rest = add_digits(rest + 1, end, &ignored);
    const uint8_t *digits_end = rest;
    if (rest < end && (*rest | 0x20) == 'e') {
        const uint8_t *first = rest + 1 + (rest + 1 < end && (rest[1] == '-' || rest[1] == '+'));
        rest = add_digits(first, end, &exponent);
        if (rest == first || rest - first > 4)
            return false;
        places += first[-1] == '-' ? -(int64_t)exponent : (int64_t)exponent;
    }
    *value = 0;
    for (int digits = 0; places >= 0; places--) {
        at += at < digits_end && *at == '.';
        int digit = at < digits_end ? *at++ - '0' : 0;
        *value = places ? *value * 10 + digit : *value + (digit >= 5);
        digits += *value != 0 && places;
        if (digits > MOST_DIGITS)
            return false;
    }
    return rest == end;
}

bool decimal_scaled(Bytes text, int decimals, WideInt *value) {
    static const uint32_t powers[] = {1, 10, 100, 1000, 10000, 100000, 1000000};
    bool negative = text.size && text.data[0] == '-';
    const uint8_t *first = text.data + negative, *end = text.data + text.size;
    uint64_t whole = 0, fraction = 0;
    if (!is_digit(first, end))
        return false;
    const uint8_t *point = add_digits(first, end, &whole), *at = point;
    if (at < end && *at == '.')
        at = add_digits(at + 1, end, &fraction);
    ptrdiff_t given = at == point ? 0 : at - point - 1;
    if (LIKELY(at == end && point - first <= NARROW_DIGITS && given <= decimals && decimals < (int)COUNT_OF(powers)))
        *value = (WideInt)whole * powers[decimals] + fraction * powers[decimals - given];
    else if (!scale_slowly(first, end, decimals, value))
        return false;
    *value = negative ? -*value : *value;
    return true;
}

bool decimal_integer(Bytes text, uint64_t *value) {
    WideInt wide, thousandths;
    if (!decimal_scaled(text, 0, &wide) || wide < INT64_MIN || wide > UINT64_MAX)
        return false;
    *value = (uint64_t)wide;
    return !memchr(text.data, '.', text.size) || (decimal_scaled(text, 3, &thousandths) && thousandths == wide * 1000);
}

bool decimal_real(Bytes text, double *value) {
    char copy[400], *end;
    if (!text.size || text.size >= sizeof copy)
        return false;
    memcpy(copy, text.data, text.size);
    copy[text.size] = '\0';
    *value = strtod(copy, &end);
    return !*end && isfinite(*value);
}
