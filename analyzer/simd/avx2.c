/* The kernels for x86-64 CPUs with AVX2. Only these functions are compiled for it, so the binary runs without. */
#include "analyzer/simd/vector.h"

#if defined(__x86_64__)
#include <immintrin.h>

#define AVX2 __attribute__((target("avx2,popcnt")))
#define HELPER static ALWAYS_INLINE AVX2

static bool supported(void) { return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("popcnt"); }

HELPER __m256i load(const void *from) { return _mm256_loadu_si256(from); }
HELPER void store(void *to, __m256i value) { _mm256_storeu_si256(to, value); }
HELPER __m256i load_twice(const void *from) { return _mm256_broadcastsi128_si256(_mm_loadu_si128(from)); }
HELPER __m256i load_halves(const void *low, const void *high) { return _mm256_loadu2_m128i(high, low); }
HELPER void store_low(void *to, __m256i value) { _mm_storeu_si128(to, _mm256_castsi256_si128(value)); }
HELPER void store_high(void *to, __m256i value) { _mm_storeu_si128(to, _mm256_extracti128_si256(value, 1)); }
HELPER unsigned signs64(__m256i value) { return (unsigned)_mm256_movemask_pd(_mm256_castsi256_pd(value)); }
HELPER unsigned signs32(__m256i value) { return (unsigned)_mm256_movemask_ps(_mm256_castsi256_ps(value)); }

/* AVX2 has no 64-bit minimum or maximum. */
HELPER __m256i pick64(__m256i mask, __m256i if_set, __m256i if_clear) {
    return _mm256_castpd_si256(
        _mm256_blendv_pd(_mm256_castsi256_pd(if_clear), _mm256_castsi256_pd(if_set), _mm256_castsi256_pd(mask)));
}
HELPER __m256i min64(__m256i a, __m256i b) { return pick64(_mm256_cmpgt_epi64(a, b), b, a); }
HELPER __m256i max64(__m256i a, __m256i b) { return pick64(_mm256_cmpgt_epi64(a, b), a, b); }

/* The four values that begin two places, or one place, before `now` in a column where `before` precedes it. */
HELPER __m256i back_two(__m256i before, __m256i now) { return _mm256_permute2x128_si256(before, now, 0x21); }
HELPER __m256i back_one(__m256i before, __m256i now) { return _mm256_alignr_epi8(now, back_two(before, now), 8); }

HELPER int64_t least_lane(__m256i value) {
    value = min64(value, back_two(value, value));
    return min_i64(_mm256_extract_epi64(value, 0), _mm256_extract_epi64(value, 1));
}
HELPER int64_t most_lane(__m256i value) {
    value = max64(value, back_two(value, value));
    return max_i64(_mm256_extract_epi64(value, 0), _mm256_extract_epi64(value, 1));
}

/* Writes the low bytes of every value in `rests`, `half_size` bytes from each half. */
HELPER void store_squeezed(uint8_t *out, __m256i rests, __m256i shuffle, size_t half_size) {
    __m256i squeezed = _mm256_shuffle_epi8(rests, shuffle);
    store_low(out, squeezed);
    store_high(out + half_size, squeezed);
}

/* Widths up to 4 need only the low half of each value, so eight values go through at once. */
HELPER void put_narrow64(const int64_t *values, int64_t least, size_t width, uint8_t *out) {
    __m256i base = _mm256_set1_epi32((int32_t)least), shuffle = load_twice(squeeze32[width]);
    for (size_t i = 0; i < PACK_BLOCK; i += 8, out += 8 * width) {
        __m256 a = _mm256_castsi256_ps(load_halves(values + i, values + i + 4));
        __m256 b = _mm256_castsi256_ps(load_halves(values + i + 2, values + i + 6));
        __m256i lows = _mm256_castps_si256(_mm256_shuffle_ps(a, b, _MM_SHUFFLE(2, 0, 2, 0)));
        store_squeezed(out, _mm256_sub_epi32(lows, base), shuffle, 4 * width);
    }
}

HELPER void put_wide64(const int64_t *values, int64_t least, size_t width, uint8_t *out) {
    __m256i base = _mm256_set1_epi64x(least), shuffle = load_twice(squeeze64[width]);
    for (size_t i = 0; i < PACK_BLOCK; i += 4, out += 4 * width)
        store_squeezed(out, _mm256_sub_epi64(load(values + i), base), shuffle, 2 * width);
}

HELPER size_t pack_block64(const int64_t *values, bool delta, int64_t previous, uint8_t *out) {
    _Alignas(32) int64_t differences[PACK_BLOCK];
    if (delta) {
        store(differences, _mm256_sub_epi64(load(values), back_one(_mm256_set1_epi64x(previous), load(values))));
        for (size_t i = 4; i < PACK_BLOCK; i += 4)
            store(differences + i, _mm256_sub_epi64(load(values + i), load(values + i - 1)));
        values = differences;
    }
    __m256i low = load(values), high = low;
    for (size_t i = 0; i < PACK_BLOCK; i += 16) {
        __m256i a = load(values + i), b = load(values + i + 4), c = load(values + i + 8), d = load(values + i + 12);
        low = min64(low, min64(min64(a, b), min64(c, d)));
        high = max64(high, max64(max64(a, b), max64(c, d)));
    }
    int64_t least = least_lane(low);
    size_t width = put_header64(least, most_lane(high), out);
    if (width > 4)
        put_wide64(values, least, width, out + HEADER64);
    else if (width)
        put_narrow64(values, least, width, out + HEADER64);
    return HEADER64 + PACK_BLOCK * width;
}

HELPER int32_t least_lane32(__m256i value) {
    __m128i half = _mm_min_epi32(_mm256_castsi256_si128(value), _mm256_extracti128_si256(value, 1));
    half = _mm_min_epi32(half, _mm_shuffle_epi32(half, _MM_SHUFFLE(1, 0, 3, 2)));
    return _mm_cvtsi128_si32(_mm_min_epi32(half, _mm_shuffle_epi32(half, _MM_SHUFFLE(2, 3, 0, 1))));
}
HELPER int32_t most_lane32(__m256i value) { return ~least_lane32(_mm256_xor_si256(value, _mm256_set1_epi32(-1))); }

HELPER size_t pack_block32(const int32_t *values, uint8_t *out) {
    __m256i low = load(values), high = low;
    for (size_t i = 0; i < PACK_BLOCK; i += 16) {
        __m256i a = load(values + i), b = load(values + i + 8);
        low = _mm256_min_epi32(low, _mm256_min_epi32(a, b));
        high = _mm256_max_epi32(high, _mm256_max_epi32(a, b));
    }
    int32_t least = least_lane32(low);
    size_t width = put_header32(least, most_lane32(high), out);
    __m256i base = _mm256_set1_epi32(least), shuffle = load_twice(squeeze32[width]);
    for (size_t i = 0; width && i < PACK_BLOCK; i += 8)
        store_squeezed(out + HEADER32 + i * width, _mm256_sub_epi32(load(values + i), base), shuffle, 4 * width);
    return HEADER32 + PACK_BLOCK * width;
}

HELPER __m256i load_spread(const uint8_t *in, __m256i shuffle, size_t half_size) {
    return _mm256_shuffle_epi8(load_halves(in, in + half_size), shuffle);
}

HELPER void unpack_block64(const uint8_t *in, size_t width, int64_t least, bool delta, int64_t previous,
                           int64_t *values) {
    __m256i base = _mm256_set1_epi64x(least), shuffle = load_twice(spread64[width]);
    if (!delta) {
#pragma GCC unroll 4
        for (size_t i = 0; i < PACK_BLOCK; i += 4, in += 4 * width)
            store(values + i, _mm256_add_epi64(load_spread(in, shuffle, 2 * width), base));
        return;
    }
    /* A value is the one four places back plus the last four differences, so each round waits for one addition. */
    __m256i sums = _mm256_set1_epi64x(previous), last_ones = _mm256_setzero_si256(), last_twos = last_ones;
#pragma GCC unroll 4
    for (size_t i = 0; i < PACK_BLOCK; i += 4, in += 4 * width) {
        __m256i ones = _mm256_add_epi64(load_spread(in, shuffle, 2 * width), base);
        __m256i twos = _mm256_add_epi64(ones, back_one(last_ones, ones));
        sums = _mm256_add_epi64(sums, _mm256_add_epi64(twos, back_two(last_twos, twos)));
        store(values + i, sums);
        last_ones = ones;
        last_twos = twos;
    }
}

HELPER void unpack_block32(const uint8_t *in, size_t width, int32_t least, int32_t *values) {
    __m256i base = _mm256_set1_epi32(least), shuffle = load_twice(spread32[width]);
#pragma GCC unroll 4
    for (size_t i = 0; i < PACK_BLOCK; i += 8, in += 8 * width)
        store(values + i, _mm256_add_epi32(load_spread(in, shuffle, 4 * width), base));
}

static AVX2 size_t pack64(const int64_t *values, size_t count, bool delta, uint8_t *out) {
    return pack_blocks64(pack_block64, values, count, delta, out);
}
static AVX2 size_t pack32(const int32_t *values, size_t count, uint8_t *out) {
    return pack_blocks32(pack_block32, values, count, out);
}
static AVX2 size_t unpack64(const uint8_t *in, size_t size, size_t count, bool delta, int64_t *values) {
    return unpack_blocks64(unpack_block64, in, size, count, delta, values);
}
static AVX2 size_t unpack32(const uint8_t *in, size_t size, size_t count, int32_t *values) {
    return unpack_blocks32(unpack_block32, in, size, count, values);
}

HELPER void add_to(KeyTotals *entry, __m256i sums, int64_t count, int64_t least, int64_t most) {
    store(entry->sum, _mm256_add_epi64(load(entry->sum), sums));
    count_rows(entry, count, least, most);
}

HELPER __m256i sum_of_eight(const int64_t *values) { return _mm256_add_epi64(load(values), load(values + 4)); }
HELPER __m256i sum_pairs(__m256i a, __m256i b) {
    return _mm256_add_epi64(_mm256_unpacklo_epi64(a, b), _mm256_unpackhi_epi64(a, b));
}

/* Eight rows of one key are added up first, or each would wait for the store of the one before. */
HELPER void add_run(KeyTotals *entry, const int64_t *const columns[4], size_t row) {
    __m256i ab = sum_pairs(sum_of_eight(columns[0] + row), sum_of_eight(columns[1] + row));
    __m256i cd = sum_pairs(sum_of_eight(columns[2] + row), sum_of_eight(columns[3] + row));
    __m256i sums = _mm256_add_epi64(_mm256_blend_epi32(ab, cd, 0xf0), back_two(ab, cd));
    __m256i low = load(columns[0] + row), high = load(columns[0] + row + 4);
    add_to(entry, sums, 8, least_lane(min64(low, high)), most_lane(max64(low, high)));
}

HELPER void add_two_rows(const int32_t *keys, const int64_t *const columns[4], size_t row, KeyTotals *totals) {
    __m256i ac = load_halves(columns[0] + row, columns[2] + row), bd = load_halves(columns[1] + row, columns[3] + row);
    add_to(&totals[keys[row]], _mm256_unpacklo_epi64(ac, bd), 1, columns[0][row], columns[0][row]);
    add_to(&totals[keys[row + 1]], _mm256_unpackhi_epi64(ac, bd), 1, columns[0][row + 1], columns[0][row + 1]);
}

static AVX2 void sum_by_key(const int32_t *keys, const int64_t *const columns[4], size_t count, KeyTotals *totals) {
    /* No store can alias this copy, so it stays in registers. */
    const int64_t *const held[4] = {columns[0], columns[1], columns[2], columns[3]};
    size_t row = 0;
    for (; row + 8 <= count; row += 8) {
        if (signs32(_mm256_cmpeq_epi32(load(keys + row), _mm256_set1_epi32(keys[row]))) == 0xff) {
            add_run(&totals[keys[row]], held, row);
            continue;
        }
#pragma GCC unroll 4
        for (size_t i = 0; i < 8; i += 2)
            add_two_rows(keys, held, row + i, totals);
    }
    sum_by_key_from(row, keys, columns, count, totals);
}

HELPER __m256i load_ends(const int64_t *start, const int64_t *dur, size_t row) {
    return _mm256_add_epi64(load(start + row), load(dur + row));
}

static AVX2 Span span_of(const int64_t *start, const int64_t *dur, size_t count) {
    if (count < 8)
        return kernels_scalar.span_of(start, dur, count);
    /* Seeing a row twice does no harm, so the last eight go first and the loop leaves no remainder. */
    __m256i first = min64(load(start + count - 8), load(start + count - 4));
    __m256i last = max64(load_ends(start, dur, count - 8), load_ends(start, dur, count - 4));
    for (size_t row = 0; row + 8 < count; row += 8) {
        first = min64(first, min64(load(start + row), load(start + row + 4)));
        last = max64(last, max64(load_ends(start, dur, row), load_ends(start, dur, row + 4)));
    }
    return (Span){least_lane(first), most_lane(last)};
}

/* Lists those of eight rows whose bit in `dropped` is clear. `first` has the number of the first in every lane. */
HELPER size_t list_rows(unsigned dropped, __m256i first, int32_t *rows) {
    unsigned kept = dropped ^ 0xff;
    store(rows, _mm256_add_epi32(first, _mm256_cvtepu8_epi32(_mm_loadl_epi64((const void *)&set_bits[kept]))));
    return (size_t)__builtin_popcount(kept);
}

HELPER unsigned rows_below(const int32_t *values, int32_t least) {
    return signs32(_mm256_cmpgt_epi32(_mm256_set1_epi32(least), load(values)));
}

HELPER unsigned rows_outside(const int64_t *start, const int64_t *dur, size_t row, Span window) {
    __m256i after = _mm256_cmpgt_epi64(load(start + row), _mm256_set1_epi64x(window.end_ps));
    __m256i before = _mm256_cmpgt_epi64(_mm256_set1_epi64x(window.start_ps), load_ends(start, dur, row));
    return signs64(_mm256_or_si256(after, before));
}

static AVX2 size_t select_at_least(const int32_t *values, size_t count, int32_t least, int32_t *rows) {
    size_t row = 0, found = 0;
    __m256i first = _mm256_setzero_si256();
    for (; row + 8 <= count; row += 8, first = _mm256_add_epi32(first, _mm256_set1_epi32(8)))
        found += list_rows(rows_below(values + row, least), first, rows + found);
    return select_at_least_from(row, found, values, count, least, rows);
}

static AVX2 size_t select_in_window(const int64_t *start, const int64_t *dur, const int32_t *values, size_t count,
                                    Span window, int32_t least, int32_t *rows) {
    size_t row = 0, found = 0;
    __m256i first = _mm256_setzero_si256();
    for (; row + 8 <= count; row += 8, first = _mm256_add_epi32(first, _mm256_set1_epi32(8))) {
        unsigned outside = rows_outside(start, dur, row, window) | rows_outside(start, dur, row + 4, window) << 4;
        found += list_rows(outside | rows_below(values + row, least), first, rows + found);
    }
    return select_in_window_from(row, found, start, dur, values, count, window, least, rows);
}

/* Stores the seam of each of four rows, and keeps those that open a span. */
HELPER size_t put_seams(__m256i reach, __m256i starts, size_t found, Span *spans) {
    unsigned opens = signs64(_mm256_cmpgt_epi64(starts, reach));
    __m256i even = _mm256_unpacklo_epi64(reach, starts), odd = _mm256_unpackhi_epi64(reach, starts);
    store_low(union_seam(spans, found), even);
    store_low(union_seam(spans, found + (opens & 1)), odd);
    store_high(union_seam(spans, found + (size_t)__builtin_popcount(opens & 3)), even);
    store_high(union_seam(spans, found + (size_t)__builtin_popcount(opens & 7)), odd);
    return found + (size_t)__builtin_popcount(opens);
}

static AVX2 size_t union_spans(const int64_t *start, const int64_t *dur, size_t count, Span *spans) {
    if (count < 5)
        return kernels_scalar.union_spans(start, dur, count, spans);
    /* A row's reach is that of the row four places back, or the latest of the four ends before it. */
    __m256i reach = _mm256_set1_epi64x(INT64_MIN), last_ones = reach, last_twos = reach;
    __m256i backwards = _mm256_setzero_si256();
    size_t row = 1, found = 1;
    spans[0].start_ps = start[0];
    for (; row + 4 <= count; row += 4) {
        __m256i ones = load_ends(start, dur, row - 1), twos = max64(ones, back_one(last_ones, ones));
        backwards = _mm256_or_si256(backwards, _mm256_cmpgt_epi64(load(start + row - 1), ones));
        reach = max64(reach, max64(twos, back_two(last_twos, twos)));
        found = put_seams(reach, load(start + row), found, spans);
        last_ones = ones;
        last_twos = twos;
    }
    int64_t end_ps = wrapping_add(start[row - 1], dur[row - 1]);
    if (signs64(backwards) || end_ps < start[row - 1])
        return kernels_scalar.union_spans(start, dur, count, spans);
    return union_spans_from(row, found, max_i64(_mm256_extract_epi64(reach, 3), end_ps), start, dur, count, spans);
}

static AVX2 void mark_json(const uint8_t *text, size_t size, uint8_t *stops, uint8_t *solids) {
    for (size_t at = 0; at < size; at += 32) {
        __m256i bytes = load(text + at);
        /* As signed numbers, the bytes from 0x80 are below 0x20 too; and adding 0x7f makes 0x01 the least. */
        __m256i odd = _mm256_cmpgt_epi8(_mm256_set1_epi8(0x20), bytes);
        __m256i marks = _mm256_or_si256(_mm256_cmpeq_epi8(bytes, _mm256_set1_epi8('"')),
                                        _mm256_cmpeq_epi8(bytes, _mm256_set1_epi8('\\')));
        __m256i shifted = _mm256_add_epi8(bytes, _mm256_set1_epi8(0x7f));
        int32_t stop = _mm256_movemask_epi8(_mm256_or_si256(odd, marks));
        int32_t solid = _mm256_movemask_epi8(_mm256_cmpgt_epi8(shifted, _mm256_set1_epi8(INT8_MIN + 0x1f)));
        memcpy(stops + at / 8, &stop, sizeof stop);
        memcpy(solids + at / 8, &solid, sizeof solid);
    }
}

const Kernels kernels_avx2 = {
    .name = "avx2",
    .supported = supported,
    .pack64 = pack64,
    .pack32 = pack32,
    .unpack64 = unpack64,
    .unpack32 = unpack32,
    .sum_by_key = sum_by_key,
    .span_of = span_of,
    .select_at_least = select_at_least,
    .select_in_window = select_in_window,
    .union_spans = union_spans,
    .mark_json = mark_json,
};
#endif
