#include "analyzer/simd/vector.h"

#define ZERO_BYTE 0x80
#define SQUEEZE(size, width, i) ((i) < 16 / (size) * (width) ? (i) / (width) * (size) + (i) % (width) : ZERO_BYTE)
#define SPREAD(size, width, i) ((i) % (size) < (width) ? (i) / (size) * (width) + (i) % (size) : ZERO_BYTE)
#define FOUR(f, size, width, i) \
    f(size, width, i), f(size, width, (i) + 1), f(size, width, (i) + 2), f(size, width, (i) + 3)
#define SHUFFLE(f, size, width) \
    { FOUR(f, size, width, 0), FOUR(f, size, width, 4), FOUR(f, size, width, 8), FOUR(f, size, width, 12) }
#define FOUR_WIDTHS(f, size, width) \
    SHUFFLE(f, size, width), SHUFFLE(f, size, (width) + 1), SHUFFLE(f, size, (width) + 2), SHUFFLE(f, size, (width) + 3)

/* Nothing is written for a width of 0, so nothing is squeezed to it. */
const uint8_t squeeze64[9][16] = {{0}, FOUR_WIDTHS(SQUEEZE, 8, 1), FOUR_WIDTHS(SQUEEZE, 8, 5)};
const uint8_t squeeze32[5][16] = {{0}, FOUR_WIDTHS(SQUEEZE, 4, 1)};
const uint8_t spread64[9][16] = {SHUFFLE(SPREAD, 8, 0), FOUR_WIDTHS(SPREAD, 8, 1), FOUR_WIDTHS(SPREAD, 8, 5)};
const uint8_t spread32[5][16] = {SHUFFLE(SPREAD, 4, 0), FOUR_WIDTHS(SPREAD, 4, 1)};

/* A set bit's position goes in the byte after those of the set bits below it. Bit 0 adds nothing. */
#define BIT(mask, i) ((uint64_t)((mask) >> (i)&1) * (i) << 8 * __builtin_popcount((mask) % (1 << (i))))
#define BITS(m) (BIT(m, 1) + BIT(m, 2) + BIT(m, 3) + BIT(m, 4) + BIT(m, 5) + BIT(m, 6) + BIT(m, 7))
#define BITS_4(m) BITS(m), BITS((m) + 1), BITS((m) + 2), BITS((m) + 3)
#define BITS_16(m) BITS_4(m), BITS_4((m) + 4), BITS_4((m) + 8), BITS_4((m) + 12)
#define BITS_64(m) BITS_16(m), BITS_16((m) + 16), BITS_16((m) + 32), BITS_16((m) + 48)

const uint64_t set_bits[256] = {BITS_64(0), BITS_64(64), BITS_64(128), BITS_64(192)};

void sum_by_key_from(size_t row, const int32_t *keys, const int64_t *const columns[4], size_t count,
                     KeyTotals *totals) {
    if (row == count)
        return;
    const int64_t *const rest[4] = {columns[0] + row, columns[1] + row, columns[2] + row, columns[3] + row};
    kernels_scalar.sum_by_key(keys + row, rest, count - row, totals);
}

static size_t renumber(int32_t *rows, size_t count, size_t first_row) {
    for (size_t i = 0; i < count; i++)
        rows[i] += (int32_t)first_row;
    return count;
}

size_t select_at_least_from(size_t row, size_t found, const int32_t *values, size_t count, int32_t least,
                            int32_t *rows) {
    if (row == count)
        return found;
    size_t more = kernels_scalar.select_at_least(values + row, count - row, least, rows + found);
    return found + renumber(rows + found, more, row);
}

size_t select_in_window_from(size_t row, size_t found, const int64_t *start, const int64_t *dur, const int32_t *values,
                             size_t count, Span window, int32_t least, int32_t *rows) {
    if (row == count)
        return found;
    size_t more =
        kernels_scalar.select_in_window(start + row, dur + row, values + row, count - row, window, least, rows + found);
    return found + renumber(rows + found, more, row);
}

size_t union_spans_from(size_t row, size_t found, int64_t reach_ps, const int64_t *start, const int64_t *dur,
                        size_t count, Span *spans) {
    spans[found - 1].end_ps = reach_ps;
    for (; row < count; row++) {
        Span span = {start[row], wrapping_add(start[row], dur[row])};
        if (span.start_ps <= spans[found - 1].end_ps)
            spans[found - 1].end_ps = max_i64(spans[found - 1].end_ps, span.end_ps);
        else
            spans[found++] = span;
    }
    return found;
}
