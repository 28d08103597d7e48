/* The plain kernels, which define what the vector ones must give. */
#include <string.h>

#include "analyzer/simd/kernels.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "packed columns are read and written with memcpy");

static bool always(void) { return true; }

static size_t width_of(uint64_t range) { return (size_t)(bit_length(range) + 7) / 8; }
static uint64_t mask_of(size_t width) { return width >= 8 ? UINT64_MAX : ((uint64_t)1 << (8 * width)) - 1; }

static size_t pack64(const int64_t *values, size_t count, bool delta, uint8_t *out) {
    uint8_t *next = out;
    uint64_t previous = 0;
    for (size_t first = 0; first < count; first += PACK_BLOCK) {
        size_t size = min_size(PACK_BLOCK, count - first);
        int64_t block[PACK_BLOCK], least = INT64_MAX, most = INT64_MIN;
        for (size_t i = 0; i < size; i++) {
            block[i] = (int64_t)((uint64_t)values[first + i] - previous);
            previous = delta ? (uint64_t)values[first + i] : 0;
            least = min_i64(least, block[i]);
            most = max_i64(most, block[i]);
        }
        size_t width = width_of((uint64_t)most - (uint64_t)least);
        *next++ = (uint8_t)width;
        memcpy(next, &least, sizeof least);
        next += sizeof least;
        for (size_t i = 0; width && i < size; i++, next += width) {
            uint64_t rest = (uint64_t)block[i] - (uint64_t)least;
            memcpy(next, &rest, sizeof rest);
        }
    }
    return (size_t)(next - out);
}

static size_t pack32(const int32_t *values, size_t count, uint8_t *out) {
    uint8_t *next = out;
    for (size_t first = 0; first < count; first += PACK_BLOCK) {
        size_t size = min_size(PACK_BLOCK, count - first);
        const int32_t *block = values + first;
        int32_t least = INT32_MAX, most = INT32_MIN;
        for (size_t i = 0; i < size; i++) {
            least = block[i] < least ? block[i] : least;
            most = block[i] > most ? block[i] : most;
        }
        size_t width = width_of((uint32_t)most - (uint32_t)least);
        *next++ = (uint8_t)width;
        memcpy(next, &least, sizeof least);
        next += sizeof least;
        for (size_t i = 0; width && i < size; i++, next += width) {
            uint32_t rest = (uint32_t)block[i] - (uint32_t)least;
            memcpy(next, &rest, sizeof rest);
        }
    }
    return (size_t)(next - out);
}

static bool block_fits(const uint8_t *in, size_t left, size_t count, size_t value_size) {
    return left > 0 && in[0] <= value_size && left >= 1 + value_size + count * in[0];
}

static size_t unpack64(const uint8_t *in, size_t in_size, size_t count, bool delta, int64_t *values) {
    size_t at = 0;
    uint64_t previous = 0;
    for (size_t first = 0; first < count; first += PACK_BLOCK) {
        size_t size = min_size(PACK_BLOCK, count - first);
        uint64_t least, rest;
        if (!block_fits(in + at, in_size - at, size, sizeof least))
            return UNPACK_DAMAGED;
        size_t width = in[at];
        uint64_t mask = mask_of(width);
        memcpy(&least, in + at + 1, sizeof least);
        at += 1 + sizeof least;
        for (size_t i = 0; i < size; i++, at += width) {
            memcpy(&rest, in + at, sizeof rest);
            uint64_t value = previous + least + (rest & mask);
            values[first + i] = (int64_t)value;
            previous = delta ? value : 0;
        }
    }
    return at;
}

static size_t unpack32(const uint8_t *in, size_t in_size, size_t count, int32_t *values) {
    size_t at = 0;
    for (size_t first = 0; first < count; first += PACK_BLOCK) {
        size_t size = min_size(PACK_BLOCK, count - first);
        uint32_t least, rest;
        if (!block_fits(in + at, in_size - at, size, sizeof least))
            return UNPACK_DAMAGED;
        size_t width = in[at];
        uint32_t mask = (uint32_t)mask_of(width);
        memcpy(&least, in + at + 1, sizeof least);
        at += 1 + sizeof least;
        for (size_t i = 0; i < size; i++, at += width) {
            memcpy(&rest, in + at, sizeof rest);
            values[first + i] = (int32_t)(least + (rest & mask));
        }
    }
    return at;
}

static void sum_by_key(const int32_t *keys, const int64_t *const columns[4], size_t count, KeyTotals *totals) {
    for (size_t row = 0; row < count; row++) {
        KeyTotals *entry = &totals[keys[row]];
        for (int i = 0; i < 4; i++)
            entry->sum[i] = (int64_t)((uint64_t)entry->sum[i] + (uint64_t)columns[i][row]);
        entry->count++;
        entry->min = min_i64(entry->min, columns[0][row]);
        entry->max = max_i64(entry->max, columns[0][row]);
    }
}

static Span row_span(const int64_t *start, const int64_t *dur, size_t row) {
    return (Span){start[row], (int64_t)((uint64_t)start[row] + (uint64_t)dur[row])};
}

static Span span_of(const int64_t *start, const int64_t *dur, size_t count) {
    Span span = SPAN_NONE;
    for (size_t row = 0; row < count; row++)
        span = span_join(span, row_span(start, dur, row));
    return span;
}

static size_t select_at_least(const int32_t *values, size_t count, int32_t least, int32_t *rows) {
    size_t found = 0;
    for (size_t row = 0; row < count; row++) {
        rows[found] = (int32_t)row;
        found += values[row] >= least;
    }
    return found;
}

static size_t select_in_window(const int64_t *start, const int64_t *dur, const int32_t *values, size_t count,
                               Span window, int32_t least, int32_t *rows) {
    size_t found = 0;
    for (size_t row = 0; row < count; row++) {
        rows[found] = (int32_t)row;
        found += values[row] >= least && span_touches(row_span(start, dur, row), window);
    }
    return found;
}

static size_t union_spans(const int64_t *start, const int64_t *dur, size_t count, Span *spans) {
    size_t found = 0;
    for (size_t row = 0; row < count; row++) {
        Span span = row_span(start, dur, row);
        if (found && span.start_ps <= spans[found - 1].end_ps)
            spans[found - 1].end_ps = max_i64(spans[found - 1].end_ps, span.end_ps);
        else
            spans[found++] = span;
    }
    return found;
}

static void mark_json(const uint8_t *text, size_t size, uint8_t *stops, uint8_t *solids) {
    for (size_t at = 0; at < size; at += 8) {
        unsigned stop = 0, solid = 0;
        for (unsigned i = 0; i < 8; i++) {
            uint8_t byte = text[at + i];
            stop |= (unsigned)((byte == '"') | (byte == '\\') | (byte < 0x20) | (byte >= 0x80)) << i;
            solid |= (unsigned)((byte > 0x20) | !byte) << i;
        }
        stops[at / 8] = (uint8_t)stop;
        solids[at / 8] = (uint8_t)solid;
    }
}

const Kernels kernels_scalar = {
    .name = "scalar",
    .supported = always,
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
