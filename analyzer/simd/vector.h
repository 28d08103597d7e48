/* vector.h: what the AVX2 and NEON kernels share: lookup tables, and the loops around a whole block.
 * Rows that do not fill a block or a register go to the scalar kernels. */
#pragma once

#include <string.h>

#include "analyzer/simd/kernels.h"

extern const Kernels kernels_avx2, kernels_neon;

/* Byte shuffles of one 16-byte register, by width. `squeeze` moves the low bytes of each value to the front and
 * `spread` undoes that. An index with its top bit set gives zero, to pshufb and tbl alike. */
extern const uint8_t squeeze64[9][16], spread64[9][16], squeeze32[5][16], spread32[5][16];
/* For each 8-bit mask, the positions of its set bits, a byte each, lowest first. */
extern const uint64_t set_bits[256];

static inline size_t width_of(uint64_t range) { return (size_t)(bit_length(range) + 7) / 8; }
static inline int64_t wrapping_add(int64_t a, int64_t b) { return (int64_t)((uint64_t)a + (uint64_t)b); }
static inline int64_t wrapping_sub(int64_t a, int64_t b) { return (int64_t)((uint64_t)a - (uint64_t)b); }

/* Write a block's header, and return its width. */
static inline size_t put_header64(int64_t least, int64_t most, uint8_t *out) {
    out[0] = (uint8_t)width_of((uint64_t)most - (uint64_t)least);
    memcpy(out + 1, &least, sizeof least);
    return out[0];
}
static inline size_t put_header32(int32_t least, int32_t most, uint8_t *out) {
    out[0] = (uint8_t)width_of((uint32_t)most - (uint32_t)least);
    memcpy(out + 1, &least, sizeof least);
    return out[0];
}
enum { HEADER64 = 1 + sizeof(int64_t), HEADER32 = 1 + sizeof(int32_t) };

/* The size of the whole block at `in`, or 0 if it is damaged. */
static inline size_t block_size(const uint8_t *in, size_t left, size_t value_size) {
    if (left == 0 || in[0] > value_size)
        return 0;
    size_t size = 1 + value_size + (size_t)PACK_BLOCK * in[0];
    return size <= left ? size : 0;
}

/* Each handles exactly PACK_BLOCK values. `previous` is the value before the block, and counts only with `delta`. */
typedef size_t PackBlock64(const int64_t *values, bool delta, int64_t previous, uint8_t *out);
typedef size_t PackBlock32(const int32_t *values, uint8_t *out);
typedef void UnpackBlock64(const uint8_t *in, size_t width, int64_t least, bool delta, int64_t previous,
                           int64_t *values);
typedef void UnpackBlock32(const uint8_t *in, size_t width, int32_t least, int32_t *values);

static ALWAYS_INLINE size_t pack_blocks64(PackBlock64 *pack, const int64_t *values, size_t count, bool delta,
                                          uint8_t *out) {
    size_t row = 0, at = 0;
    int64_t previous = 0, rest[PACK_BLOCK];
    for (; row + PACK_BLOCK <= count; row += PACK_BLOCK) {
        at += pack(values + row, delta, previous, out + at);
        previous = delta ? values[row + PACK_BLOCK - 1] : 0;
    }
    if (row == count)
        return at;
    for (size_t i = row; i < count; i++)
        rest[i - row] = wrapping_sub(values[i], previous);
    return at + kernels_scalar.pack64(rest, count - row, delta, out + at);
}

static ALWAYS_INLINE size_t pack_blocks32(PackBlock32 *pack, const int32_t *values, size_t count, uint8_t *out) {
    size_t row = 0, at = 0;
    for (; row + PACK_BLOCK <= count; row += PACK_BLOCK)
        at += pack(values + row, out + at);
    return row == count ? at : at + kernels_scalar.pack32(values + row, count - row, out + at);
}

static ALWAYS_INLINE size_t unpack_blocks64(UnpackBlock64 *unpack, const uint8_t *in, size_t in_size, size_t count,
                                            bool delta, int64_t *values) {
    size_t row = 0, at = 0;
    int64_t previous = 0, least;
    for (; row + PACK_BLOCK <= count; row += PACK_BLOCK) {
        size_t size = block_size(in + at, in_size - at, sizeof least);
        if (!size)
            return UNPACK_DAMAGED;
        memcpy(&least, in + at + 1, sizeof least);
        unpack(in + at + HEADER64, in[at], least, delta, previous, values + row);
        previous = delta ? values[row + PACK_BLOCK - 1] : 0;
        at += size;
    }
    if (row == count)
        return at;
    size_t size = kernels_scalar.unpack64(in + at, in_size - at, count - row, delta, values + row);
    if (size == UNPACK_DAMAGED)
        return size;
    for (; previous && row < count; row++)
        values[row] = wrapping_add(values[row], previous);
    return at + size;
}

static ALWAYS_INLINE size_t unpack_blocks32(UnpackBlock32 *unpack, const uint8_t *in, size_t in_size, size_t count,
                                            int32_t *values) {
    size_t row = 0, at = 0;
    for (; row + PACK_BLOCK <= count; row += PACK_BLOCK) {
        int32_t least;
        size_t size = block_size(in + at, in_size - at, sizeof least);
        if (!size)
            return UNPACK_DAMAGED;
        memcpy(&least, in + at + 1, sizeof least);
        unpack(in + at + HEADER32, in[at], least, values + row);
        at += size;
    }
    if (row == count)
        return at;
    size_t size = kernels_scalar.unpack32(in + at, in_size - at, count - row, values + row);
    return size == UNPACK_DAMAGED ? size : at + size;
}

/* This half of an entry is updated in plain registers: with AVX2 it measured slower, most of all on repeated keys. */
static ALWAYS_INLINE void count_rows(KeyTotals *entry, int64_t count, int64_t least, int64_t most) {
    entry->count += count;
    entry->min = min_i64(entry->min, least);
    entry->max = max_i64(entry->max, most);
}

/* These finish a kernel from `row` on; `found` is how many results the rows before it gave. */
void sum_by_key_from(size_t row, const int32_t *keys, const int64_t *const columns[4], size_t count, KeyTotals *totals);
size_t select_at_least_from(size_t row, size_t found, const int32_t *values, size_t count, int32_t least,
                            int32_t *rows);
size_t select_in_window_from(size_t row, size_t found, const int64_t *start, const int64_t *dur, const int32_t *values,
                             size_t count, Span window, int32_t least, int32_t *rows);

/* The vector unions rest on this: while no row ends before it starts, a row opens a span exactly when it starts after
 * its "reach", the latest end of all rows before it, and that reach closes the span before. The two lie side by side
 * in the result, so one 16-byte store writes both, and the store is kept by stepping past it. */
static inline void *union_seam(Span *spans, size_t found) { return (uint8_t *)&spans[found] - sizeof(int64_t); }
/* Finishes a union. The last span found so far still lacks its end, which is `reach_ps`. */
size_t union_spans_from(size_t row, size_t found, int64_t reach_ps, const int64_t *start, const int64_t *dur,
                        size_t count, Span *spans);
