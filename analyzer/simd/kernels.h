/* kernels.h: the loops over event columns, once per instruction set.
 * The scalar set is the specification; every other one gives identical results, byte for byte.
 * Columns need no alignment. Sums and differences wrap modulo 2^64. */
#pragma once

#include "analyzer/base/util.h"

/* Packed columns are blocks of up to PACK_BLOCK values. A block is one byte for the width w, the block's least value
 * (8 or 4 bytes), then each value less that least one in w bytes; all little-endian, and w as small as it can be.
 * With `delta`, the values are first replaced by their differences from the value before (0 before the first). */
enum {
    PACK_BLOCK = 128,
    PACK_SLACK = 32, /* Packing may write, and unpacking may read, this many bytes past the packed data. */
};
#define PACK_BOUND(count, value_size) (((count) / PACK_BLOCK + 1) * (1 + (value_size)) + (count) * (value_size))
#define UNPACK_DAMAGED SIZE_MAX

enum { MARK_BLOCK = 64 };

/* Running totals of the rows that share one key. An unused entry is all zero but for `min`, which is INT64_MAX. */
typedef struct {
    int64_t sum[4];
    int64_t count, min, max; /* `min` and `max` are of the first column, which is never negative. */
    int64_t spare;           /* The caller's: kernels leave it alone. */
} KeyTotals;

typedef struct {
    const char *name;
    bool (*supported)(void);

    /* Return the packed size. */
    size_t (*pack64)(const int64_t *values, size_t count, bool delta, uint8_t *out);
    size_t (*pack32)(const int32_t *values, size_t count, uint8_t *out);
    /* Return the bytes used, or UNPACK_DAMAGED if a width is impossible or the blocks need more than `size` bytes. */
    size_t (*unpack64)(const uint8_t *in, size_t size, size_t count, bool delta, int64_t *values);
    size_t (*unpack32)(const uint8_t *in, size_t size, size_t count, int32_t *values);

    /* Adds each row of the four columns to totals[keys[row]]. */
    void (*sum_by_key)(const int32_t *keys, const int64_t *const columns[4], size_t count, KeyTotals *totals);
    /* From the earliest start to the latest end; SPAN_NONE for no rows. */
    Span (*span_of)(const int64_t *start, const int64_t *dur, size_t count);
    /* Lists, in order, the rows whose value is at least `least`, and returns how many. `rows` holds count + 8. */
    size_t (*select_at_least)(const int32_t *values, size_t count, int32_t least, int32_t *rows);
    /* The same, of the rows that also touch `window`, end points included. */
    size_t (*select_in_window)(const int64_t *start, const int64_t *dur, const int32_t *values, size_t count,
                               Span window, int32_t least, int32_t *rows);
    /* For rows sorted by start: their union as disjoint spans in order, touching ones joined. Returns how many.
     * `spans` holds `count`. */
    size_t (*union_spans)(const int64_t *start, const int64_t *dur, size_t count, Span *spans);
    /* Makes two maps of JSON text, with a bit for each byte, the first lowest. `stops` has the bytes that a string does
     * not simply go on over: quotes, backslashes, and those below 0x20 or from 0x80. `solids` has all but the blanks,
     * which are 0x01 to 0x20. `size` is a multiple of MARK_BLOCK. */
    void (*mark_json)(const uint8_t *text, size_t size, uint8_t *stops, uint8_t *solids);
} Kernels;

/* Every set in this build, best first, ending with the scalar one and NULL. */
extern const Kernels *const kernel_sets[];
extern const Kernels kernels_scalar;

/* The best set that this CPU runs, unless $CONTRAIL_SIMD names another that it does. Safe from any thread. */
const Kernels *kernels(void);
