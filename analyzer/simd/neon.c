/* The kernels for arm64. NEON is part of that architecture's base, so they need no target attribute. */
#include "analyzer/simd/vector.h"

#if defined(__aarch64__)
#include <arm_neon.h>
#include <sys/auxv.h>

#define HELPER static ALWAYS_INLINE

static bool supported(void) { return getauxval(AT_HWCAP) & HWCAP_ASIMD; }

/* GCC writes these intrinsics as C operators, for which signed overflow is undefined. */
HELPER int64x2_t add64(int64x2_t a, int64x2_t b) {
    return vreinterpretq_s64_u64(vaddq_u64(vreinterpretq_u64_s64(a), vreinterpretq_u64_s64(b)));
}
HELPER int64x2_t sub64(int64x2_t a, int64x2_t b) {
    return vreinterpretq_s64_u64(vsubq_u64(vreinterpretq_u64_s64(a), vreinterpretq_u64_s64(b)));
}

/* NEON has no 64-bit minimum or maximum. */
HELPER int64x2_t min64(int64x2_t a, int64x2_t b) { return vbslq_s64(vcgtq_s64(a, b), b, a); }
HELPER int64x2_t max64(int64x2_t a, int64x2_t b) { return vbslq_s64(vcgtq_s64(a, b), a, b); }
HELPER int64x2_t min_of_eight(const int64_t *values) {
    return min64(min64(vld1q_s64(values), vld1q_s64(values + 2)), min64(vld1q_s64(values + 4), vld1q_s64(values + 6)));
}
HELPER int64x2_t max_of_eight(const int64_t *values) {
    return max64(max64(vld1q_s64(values), vld1q_s64(values + 2)), max64(vld1q_s64(values + 4), vld1q_s64(values + 6)));
}
HELPER int64_t least_lane(int64x2_t value) { return min_i64(vgetq_lane_s64(value, 0), vgetq_lane_s64(value, 1)); }
HELPER int64_t most_lane(int64x2_t value) { return max_i64(vgetq_lane_s64(value, 0), vgetq_lane_s64(value, 1)); }
/* The two values that begin one place before `now` in a column where `before` precedes it. */
HELPER int64x2_t back_one(int64x2_t before, int64x2_t now) { return vextq_s64(before, now, 1); }
HELPER uint32x4_t low_halves(uint64x2_t a, uint64x2_t b) {
    return vuzp1q_u32(vreinterpretq_u32_u64(a), vreinterpretq_u32_u64(b));
}

HELPER void put_rests32(uint32x4_t values, uint32x4_t base, uint8x16_t shuffle, uint8_t *out) {
    vst1q_u8(out, vqtbl1q_u8(vreinterpretq_u8_u32(vsubq_u32(values, base)), shuffle));
}

/* Widths up to 4 need only the low half of each value, so four values go through at once. */
HELPER void put_narrow64(const int64_t *values, int64_t least, size_t width, uint8_t *out) {
    const uint64_t *bits = (const uint64_t *)values;
    uint32x4_t base = vdupq_n_u32((uint32_t)least);
    uint8x16_t shuffle = vld1q_u8(squeeze32[width]);
    for (size_t i = 0; i < PACK_BLOCK; i += 4, out += 4 * width)
        put_rests32(low_halves(vld1q_u64(bits + i), vld1q_u64(bits + i + 2)), base, shuffle, out);
}

HELPER void put_wide64(const int64_t *values, int64_t least, size_t width, uint8_t *out) {
    int64x2_t base = vdupq_n_s64(least);
    uint8x16_t shuffle = vld1q_u8(squeeze64[width]);
    for (size_t i = 0; i < PACK_BLOCK; i += 2, out += 2 * width)
        vst1q_u8(out, vqtbl1q_u8(vreinterpretq_u8_s64(sub64(vld1q_s64(values + i), base)), shuffle));
}

HELPER size_t pack_block64(const int64_t *values, bool delta, int64_t previous, uint8_t *out) {
    int64_t differences[PACK_BLOCK];
    if (delta) {
        int64x2_t before = vdupq_n_s64(previous);
        for (size_t i = 0; i < PACK_BLOCK; i += 2) {
            int64x2_t now = vld1q_s64(values + i);
            vst1q_s64(differences + i, sub64(now, back_one(before, now)));
            before = now;
        }
        values = differences;
    }
    int64x2_t low = vld1q_s64(values), high = low;
    for (size_t i = 0; i < PACK_BLOCK; i += 8) {
        low = min64(low, min_of_eight(values + i));
        high = max64(high, max_of_eight(values + i));
    }
    int64_t least = least_lane(low);
    size_t width = put_header64(least, most_lane(high), out);
    if (width > 4)
        put_wide64(values, least, width, out + HEADER64);
    else if (width)
        put_narrow64(values, least, width, out + HEADER64);
    return HEADER64 + PACK_BLOCK * width;
}

HELPER size_t pack_block32(const int32_t *values, uint8_t *out) {
    int32x4_t low = vld1q_s32(values), high = low;
    for (size_t i = 0; i < PACK_BLOCK; i += 8) {
        int32x4_t a = vld1q_s32(values + i), b = vld1q_s32(values + i + 4);
        low = vminq_s32(low, vminq_s32(a, b));
        high = vmaxq_s32(high, vmaxq_s32(a, b));
    }
    int32_t least = vminvq_s32(low);
    size_t width = put_header32(least, vmaxvq_s32(high), out);
    uint32x4_t base = vdupq_n_u32((uint32_t)least);
    uint8x16_t shuffle = vld1q_u8(squeeze32[width]);
    for (size_t i = 0; width && i < PACK_BLOCK; i += 4)
        put_rests32(vreinterpretq_u32_s32(vld1q_s32(values + i)), base, shuffle, out + HEADER32 + i * width);
    return HEADER32 + PACK_BLOCK * width;
}

HELPER int64x2_t load_spread64(const uint8_t *in, uint8x16_t shuffle, int64x2_t base) {
    return add64(vreinterpretq_s64_u8(vqtbl1q_u8(vld1q_u8(in), shuffle)), base);
}

HELPER void unpack_block64(const uint8_t *in, size_t width, int64_t least, bool delta, int64_t previous,
                           int64_t *values) {
    int64x2_t base = vdupq_n_s64(least);
    uint8x16_t shuffle = vld1q_u8(spread64[width]);
    if (!delta) {
#pragma GCC unroll 4
        for (size_t i = 0; i < PACK_BLOCK; i += 2, in += 2 * width)
            vst1q_s64(values + i, load_spread64(in, shuffle, base));
        return;
    }
    /* A value is the one two places back plus the last two differences, so each round waits for one addition. */
    int64x2_t sums = vdupq_n_s64(previous), last_ones = vdupq_n_s64(0);
#pragma GCC unroll 4
    for (size_t i = 0; i < PACK_BLOCK; i += 2, in += 2 * width) {
        int64x2_t ones = load_spread64(in, shuffle, base);
        sums = add64(sums, add64(ones, back_one(last_ones, ones)));
        vst1q_s64(values + i, sums);
        last_ones = ones;
    }
}

HELPER void unpack_block32(const uint8_t *in, size_t width, int32_t least, int32_t *values) {
    uint32x4_t base = vdupq_n_u32((uint32_t)least);
    uint8x16_t shuffle = vld1q_u8(spread32[width]);
#pragma GCC unroll 4
    for (size_t i = 0; i < PACK_BLOCK; i += 4, in += 4 * width) {
        uint32x4_t rests = vreinterpretq_u32_u8(vqtbl1q_u8(vld1q_u8(in), shuffle));
        vst1q_s32(values + i, vreinterpretq_s32_u32(vaddq_u32(rests, base)));
    }
}

static size_t pack64(const int64_t *values, size_t count, bool delta, uint8_t *out) {
    return pack_blocks64(pack_block64, values, count, delta, out);
}
static size_t pack32(const int32_t *values, size_t count, uint8_t *out) {
    return pack_blocks32(pack_block32, values, count, out);
}
static size_t unpack64(const uint8_t *in, size_t size, size_t count, bool delta, int64_t *values) {
    return unpack_blocks64(unpack_block64, in, size, count, delta, values);
}
static size_t unpack32(const uint8_t *in, size_t size, size_t count, int32_t *values) {
    return unpack_blocks32(unpack_block32, in, size, count, values);
}

HELPER void add_to(KeyTotals *entry, int64x2_t ab, int64x2_t cd, int64_t count, int64_t least, int64_t most) {
    vst1q_s64(entry->sum, add64(vld1q_s64(entry->sum), ab));
    vst1q_s64(entry->sum + 2, add64(vld1q_s64(entry->sum + 2), cd));
    count_rows(entry, count, least, most);
}

HELPER int64x2_t sum_of_eight(const int64_t *values) {
    return add64(add64(vld1q_s64(values), vld1q_s64(values + 2)), add64(vld1q_s64(values + 4), vld1q_s64(values + 6)));
}

/* Eight rows of one key are added up first, or each would wait for the store of the one before. */
HELPER void add_run(KeyTotals *entry, const int64_t *const columns[4], size_t row) {
    int64x2_t ab = vpaddq_s64(sum_of_eight(columns[0] + row), sum_of_eight(columns[1] + row));
    int64x2_t cd = vpaddq_s64(sum_of_eight(columns[2] + row), sum_of_eight(columns[3] + row));
    add_to(entry, ab, cd, 8, least_lane(min_of_eight(columns[0] + row)), most_lane(max_of_eight(columns[0] + row)));
}

HELPER void add_two_rows(const int32_t *keys, const int64_t *const columns[4], size_t row, KeyTotals *totals) {
    int64x2_t a = vld1q_s64(columns[0] + row), b = vld1q_s64(columns[1] + row);
    int64x2_t c = vld1q_s64(columns[2] + row), d = vld1q_s64(columns[3] + row);
    add_to(&totals[keys[row]], vzip1q_s64(a, b), vzip1q_s64(c, d), 1, columns[0][row], columns[0][row]);
    add_to(&totals[keys[row + 1]], vzip2q_s64(a, b), vzip2q_s64(c, d), 1, columns[0][row + 1], columns[0][row + 1]);
}

HELPER bool eight_equal(const int32_t *keys) {
    int32x4_t first = vdupq_n_s32(keys[0]);
    return vminvq_u32(vandq_u32(vceqq_s32(vld1q_s32(keys), first), vceqq_s32(vld1q_s32(keys + 4), first)));
}

static void sum_by_key(const int32_t *keys, const int64_t *const columns[4], size_t count, KeyTotals *totals) {
    /* No store can alias this copy, so it stays in registers. */
    const int64_t *const held[4] = {columns[0], columns[1], columns[2], columns[3]};
    size_t row = 0;
    for (; row + 8 <= count; row += 8) {
        if (eight_equal(keys + row)) {
            add_run(&totals[keys[row]], held, row);
            continue;
        }
#pragma GCC unroll 4
        for (size_t i = 0; i < 8; i += 2)
            add_two_rows(keys, held, row + i, totals);
    }
    sum_by_key_from(row, keys, columns, count, totals);
}

HELPER int64x2_t load_ends(const int64_t *start, const int64_t *dur, size_t row) {
    return add64(vld1q_s64(start + row), vld1q_s64(dur + row));
}
HELPER int64x2_t last_of_eight(const int64_t *start, const int64_t *dur) {
    return max64(max64(load_ends(start, dur, 0), load_ends(start, dur, 2)),
                 max64(load_ends(start, dur, 4), load_ends(start, dur, 6)));
}

static Span span_of(const int64_t *start, const int64_t *dur, size_t count) {
    if (count < 8)
        return kernels_scalar.span_of(start, dur, count);
    /* Seeing a row twice does no harm, so the last eight go first and the loop leaves no remainder. */
    int64x2_t first = min_of_eight(start + count - 8), last = last_of_eight(start + count - 8, dur + count - 8);
    for (size_t row = 0; row + 8 < count; row += 8) {
        first = min64(first, min_of_eight(start + row));
        last = max64(last, last_of_eight(start + row, dur + row));
    }
    return (Span){least_lane(first), most_lane(last)};
}

/* Lists those of the eight rows from `row` on whose lane is set in `low` or `high`. */
HELPER size_t list_rows(uint32x4_t low, uint32x4_t high, size_t row, int32_t *rows) {
    /* One sum across the lanes gives the mask in its low byte and the count in its high byte. */
    const uint16x8_t weights = {0x101, 0x102, 0x104, 0x108, 0x110, 0x120, 0x140, 0x180};
    uint16_t sum = vaddvq_u16(vandq_u16(vuzp1q_u16(vreinterpretq_u16_u32(low), vreinterpretq_u16_u32(high)), weights));
    int16x8_t places = vmovl_s8(vcreate_s8(set_bits[sum & 0xff]));
    int32x4_t first = vdupq_n_s32((int32_t)row);
    vst1q_s32(rows, vaddw_s16(first, vget_low_s16(places)));
    vst1q_s32(rows + 4, vaddw_high_s16(first, places));
    return sum >> 8;
}

HELPER uint32x4_t four_at_least(const int32_t *values, int32_t least) {
    return vcgeq_s32(vld1q_s32(values), vdupq_n_s32(least));
}
HELPER uint64x2_t two_touching(const int64_t *start, const int64_t *dur, size_t row, Span window) {
    return vandq_u64(vcleq_s64(vld1q_s64(start + row), vdupq_n_s64(window.end_ps)),
                     vcgeq_s64(load_ends(start, dur, row), vdupq_n_s64(window.start_ps)));
}
HELPER uint32x4_t four_touching(const int64_t *start, const int64_t *dur, size_t row, Span window) {
    return low_halves(two_touching(start, dur, row, window), two_touching(start, dur, row + 2, window));
}

static size_t select_at_least(const int32_t *values, size_t count, int32_t least, int32_t *rows) {
    size_t row = 0, found = 0;
    for (; row + 8 <= count; row += 8)
        found +=
            list_rows(four_at_least(values + row, least), four_at_least(values + row + 4, least), row, rows + found);
    return select_at_least_from(row, found, values, count, least, rows);
}

static size_t select_in_window(const int64_t *start, const int64_t *dur, const int32_t *values, size_t count,
                               Span window, int32_t least, int32_t *rows) {
    size_t row = 0, found = 0;
    for (; row + 8 <= count; row += 8) {
        uint32x4_t low = vandq_u32(four_at_least(values + row, least), four_touching(start, dur, row, window));
        uint32x4_t high = vandq_u32(four_at_least(values + row + 4, least), four_touching(start, dur, row + 4, window));
        found += list_rows(low, high, row, rows + found);
    }
    return select_in_window_from(row, found, start, dur, values, count, window, least, rows);
}

static size_t union_spans(const int64_t *start, const int64_t *dur, size_t count, Span *spans) {
    if (count < 3)
        return kernels_scalar.union_spans(start, dur, count, spans);
    /* A row's reach is that of the row two places back, or the later of the two ends before it. */
    int64x2_t reach = vdupq_n_s64(INT64_MIN), last_ends = reach;
    uint64x2_t backwards = vdupq_n_u64(0);
    size_t row = 1, found = 1;
    spans[0].start_ps = start[0];
    for (; row + 2 <= count; row += 2) {
        int64x2_t ends = load_ends(start, dur, row - 1), starts = vld1q_s64(start + row);
        backwards = vorrq_u64(backwards, vcgtq_s64(vld1q_s64(start + row - 1), ends));
        reach = max64(reach, max64(ends, back_one(last_ends, ends)));
        uint64x2_t opens = vcgtq_s64(starts, reach);
        vst1q_u8(union_seam(spans, found), vreinterpretq_u8_s64(vzip1q_s64(reach, starts)));
        found += vgetq_lane_u64(opens, 0) & 1;
        vst1q_u8(union_seam(spans, found), vreinterpretq_u8_s64(vzip2q_s64(reach, starts)));
        found += vgetq_lane_u64(opens, 1) & 1;
        last_ends = ends;
    }
    int64_t end_ps = wrapping_add(start[row - 1], dur[row - 1]);
    if (vmaxvq_u32(vreinterpretq_u32_u64(backwards)) || end_ps < start[row - 1])
        return kernels_scalar.union_spans(start, dur, count, spans);
    return union_spans_from(row, found, max_i64(vgetq_lane_s64(reach, 1), end_ps), start, dur, count, spans);
}

/* NEON has no instruction that gathers a bit from each byte, so each is given its weight, and neighbours are added. */
HELPER void store_marks(uint8_t *to, const uint8x16_t masks[4]) {
    uint8x16_t weights = vreinterpretq_u8_u64(vdupq_n_u64(0x8040201008040201U));
    uint8x16_t sums = vpaddq_u8(vpaddq_u8(vandq_u8(masks[0], weights), vandq_u8(masks[1], weights)),
                                vpaddq_u8(vandq_u8(masks[2], weights), vandq_u8(masks[3], weights)));
    vst1_u8(to, vget_low_u8(vpaddq_u8(sums, sums)));
}

static void mark_json(const uint8_t *text, size_t size, uint8_t *stops, uint8_t *solids) {
    for (size_t at = 0; at < size; at += MARK_BLOCK) {
        uint8x16_t stop[4], solid[4];
        for (size_t i = 0; i < 4; i++) {
            uint8x16_t bytes = vld1q_u8(text + at + 16 * i);
            uint8x16_t odd = vcltq_s8(vreinterpretq_s8_u8(bytes), vdupq_n_s8(0x20)); /* From 0x80 too. */
            stop[i] = vorrq_u8(odd, vorrq_u8(vceqq_u8(bytes, vdupq_n_u8('"')), vceqq_u8(bytes, vdupq_n_u8('\\'))));
            solid[i] = vcgeq_u8(vsubq_u8(bytes, vdupq_n_u8(1)), vdupq_n_u8(0x20));
        }
        store_marks(stops + at / 8, stop);
        store_marks(solids + at / 8, solid);
    }
}

const Kernels kernels_neon = {
    .name = "neon",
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
