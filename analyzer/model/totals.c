#include "analyzer/model/totals.h"

bool totals_extend(Totals *totals, size_t type_count, Error *err) {
    if (!array_reserve(totals, type_count, err))
        return false;
    while (totals->count < type_count)
        totals->items[totals->count++] = (KeyTotals){.min = INT64_MAX};
    return true;
}

static const int64_t *column_or_zeros(const Chunk *chunk, int column) {
    static int64_t zeros[CHUNK_ROWS]; /* Never written; not const, so that it takes no room in the binary. */
    return chunk->present & COLUMN_BIT(column) ? chunk->wide[column] : zeros;
}

void totals_add_chunk(Totals *totals, const Chunk *chunk) {
    const int64_t *const columns[] = {
        [SUM_DUR] = chunk->dur,
        [SUM_COVERED] = column_or_zeros(chunk, COLUMN_COVERED),
        [SUM_OP_COVERED] = column_or_zeros(chunk, COLUMN_OP_COVERED),
        [SUM_OP_EXTRA] = column_or_zeros(chunk, COLUMN_VALUE + VALUE_OP_EXTRA),
    };
    kernels()->sum_by_key(chunk->type, columns, chunk->count, totals->items);
    for (size_t first = 0; first < chunk->count; first += PACK_BLOCK) {
        size_t end = min_size(first + PACK_BLOCK, chunk->count);
        int64_t any_bits = 0;
        for (size_t at = first; at < end; at++)
            any_bits |= chunk->dur[at];
        for (size_t at = first; any_bits >> COARSE_BITS && at < end; at++)
            if (chunk->dur[at] >> COARSE_BITS)
                totals->items[chunk->type[at]].spare += chunk->dur[at] >> COARSE_BITS;
    }
}

bool totals_merge(Totals *into, const Totals *from, Error *err) {
    if (!totals_extend(into, from->count, err))
        return false;
    for (size_t type = 0; type < from->count; type++) {
        KeyTotals *sum = &into->items[type];
        const KeyTotals *part = &from->items[type];
        for (size_t i = 0; i < COUNT_OF(sum->sum); i++)
            sum->sum[i] = (int64_t)((uint64_t)sum->sum[i] + (uint64_t)part->sum[i]);
        sum->count += part->count;
        sum->spare += part->spare;
        sum->min = min_i64(sum->min, part->min);
        sum->max = max_i64(sum->max, part->max);
    }
    return true;
}
