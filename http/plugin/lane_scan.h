/* lane_scan.h: reads the events of a lane by start, longer first on ties.
 * Memory is bounded: a lane of more than LANE_SCAN_WIDTH sources is merged that many at a time. */
#pragma once

#include "analyzer/timeline/scan.h"
#include "http/plugin/layout.h"

enum { LANE_SCAN_WIDTH = 64 };

/* What becomes of the events in the middle of a flow. */
typedef enum { MIDDLES_AS_OTHERS, MIDDLES_DROPPED, MIDDLES_UNTHINNED } MiddlePolicy;

typedef struct {
    Span window;
    int64_t slot_ps;
    MiddlePolicy middles;
} LaneQuery;

typedef struct {
    Scan *scan;
    const Event *event; /* The next one that it has to give. */
    bool takes_middles, takes_others;
} LaneCursor;

/* A zeroed LaneScan is ready to start, and keeps its buffers from lane to lane. */
typedef struct {
    const Trace *trace;
    const Lane *lane;
    LaneQuery query;
    size_t next_track;
    LaneCursor cursors[LANE_SCAN_WIDTH];
    size_t cursor_count;
    LaneCursor *given; /* The one whose event the caller holds. */
} LaneScan;

void lane_scan_start(LaneScan *scan, const Trace *trace, const Lane *lane, LaneQuery query);
/* As scan_next. */
bool lane_scan_next(LaneScan *scan, const Event **event, Error *err);
void lane_scan_free(LaneScan *scan);
