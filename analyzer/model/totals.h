/* totals.h: time per event type, from which the name, op and kernel tables are rolled up. */
#pragma once

#include "analyzer/model/chunk.h"
#include "analyzer/simd/kernels.h"

/* The sums of a KeyTotals. */
enum { SUM_DUR, SUM_COVERED, SUM_OP_COVERED, SUM_OP_EXTRA };
enum {
    TOTALS_COLUMNS = 1 << COLUMN_TYPE | 1 << COLUMN_DUR | 1 << COLUMN_COVERED | 1 << COLUMN_OP_COVERED |
                     1 << (COLUMN_VALUE + VALUE_OP_EXTRA),
};

/* `spare` sums the durations in units of 2^COARSE_BITS ps, about a millisecond, to tell when the exact sum has wrapped.
 */
enum { COARSE_BITS = 30 };
static inline bool totals_may_wrap(const KeyTotals *sums) {
    return sums->spare + sums->count >= (int64_t)1 << (63 - COARSE_BITS);
}

/* Indexed by type. */
typedef ARRAY(KeyTotals) Totals;

/* Makes room for this many types. */
bool totals_extend(Totals *totals, size_t type_count, Error *err);
/* `totals` has room for every type in the chunk. */
void totals_add_chunk(Totals *totals, const Chunk *chunk);
bool totals_merge(Totals *into, const Totals *from, Error *err);
