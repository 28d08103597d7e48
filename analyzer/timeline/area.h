/* area.h: the time of some tracks' slices within a window, by name and by stack.
 * It reads every event there once. Memory follows the distinct names, and the distinct stacks up to AREA_MOST_STACKS.
 */
#pragma once

#include "analyzer/base/progress.h"
#include "analyzer/timeline/scan.h"

enum { AREA_MOST_STACKS = 1 << 20, AREA_LEAST_SHARE = 10000 };

/* Sums stop at INT64_MAX. */
typedef struct {
    const char *name; /* Borrowed from the trace: a type's short label, or else its name. */
    int64_t occurrences, total_ps, self_ps;
} AreaName;

typedef struct {
    const char *name;
    int32_t parent; /* An earlier node, or -1. */
    int64_t occurrences, total_ps;
} FlameNode;

typedef struct {
    ARRAY(AreaName) names;  /* The most self time first. */
    ARRAY(FlameNode) flame; /* Without the nodes under 1 / AREA_LEAST_SHARE of the whole. */
    uint64_t event_count;
    bool is_flame_cut; /* Stacks that were first met past the limit are in no node of their own. */
} Area;

/* Tracks of counters are passed over. area_free is due even after a failure. */
bool area_measure(const Trace *trace, const uint32_t *tracks, size_t track_count, Span window, Progress progress,
                  Area *area, Error *err);
void area_free(Area *area);
