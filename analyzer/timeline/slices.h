/* slices.h: what a track of slices shows in a window, at a cost that follows the window's slots. */
#pragma once

#include "analyzer/timeline/scan.h"

/* No event lies further from 0, so a window within it can be measured and widened without overflow. */
#define TIMELINE_MOST_PS ((int64_t)1 << 62)

/* An event as a timeline draws it. */
typedef struct {
    uint64_t id;
    int64_t start_ps, dur_ps;
    double value; /* Of a counter's sample. */
    uint32_t type;
    int32_t step_id, depth;
    uint32_t count; /* The events that it stands for. */
} Slice;
typedef ARRAY(Slice) SliceList;

/* Appends the slices of a thinned query, in order. One that is shorter than the slot of its zoom level counts itself
 * and the events up to the next one shown, without those of TYPE_HIDDEN. If that is more than one, it is listed even if
 * it ends up to two slots before the window, since the others may not. */
bool slices_read(Scan *scan, const Trace *trace, ScanQuery query, SliceList *slices, Error *err);

/* `time_ps + by_ps`, or as near as there is. */
static inline int64_t time_shift(int64_t time_ps, int64_t by_ps) {
    int64_t sum;
    return !__builtin_add_overflow(time_ps, by_ps, &sum) ? sum : by_ps < 0 ? INT64_MIN : INT64_MAX;
}
