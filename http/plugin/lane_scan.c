#include "http/plugin/lane_scan.h"

void lane_scan_start(LaneScan *scan, const Trace *trace, const Lane *lane, LaneQuery query) {
    scan->trace = trace;
    scan->lane = lane;
    scan->query = query;
    scan->next_track = scan->cursor_count = 0;
    scan->given = NULL;
}

static bool advance(LaneCursor *cursor, Error *err) {
    do
        if (!scan_next(cursor->scan, &cursor->event, err))
            return false;
    while (cursor->event && !(cursor->event->flow == FLOW_MIDDLE ? cursor->takes_middles : cursor->takes_others));
    return true;
}

static bool add_cursor(LaneScan *scan, ScanQuery query, bool takes_middles, bool takes_others, Error *err) {
    LaneCursor *cursor = &scan->cursors[scan->cursor_count];
    if (!cursor->scan)
        cursor->scan = scan_new(err);
    if (!cursor->scan)
        return false;
    cursor->takes_middles = takes_middles;
    cursor->takes_others = takes_others;
    scan_start(cursor->scan, scan->trace, query);
    if (!advance(cursor, err))
        return false;
    scan->cursor_count += cursor->event != NULL;
    return true;
}

static bool add_track(LaneScan *scan, uint32_t track, Error *err) {
    LaneQuery wanted = scan->query;
    if (!span_touches(scan->trace->tracks.items[track].span, wanted.window))
        return true;
    ScanQuery thinned = {.track = track, .window = wanted.window, .slot_ps = wanted.slot_ps};
    if (wanted.middles != MIDDLES_UNTHINNED || !wanted.slot_ps)
        return add_cursor(scan, thinned, wanted.middles != MIDDLES_DROPPED, true, err);
    ScanQuery whole = {.track = track, .window = wanted.window};
    return add_cursor(scan, thinned, false, true, err) && add_cursor(scan, whole, true, false, err);
}

static bool comes_before(const Event *a, const Event *b) {
    if (a->start_ps != b->start_ps)
        return a->start_ps < b->start_ps;
    return a->dur_ps != b->dur_ps ? a->dur_ps > b->dur_ps : a->id < b->id;
}

/* Moves a finished cursor past the live ones, where its buffers wait for the next use. */
static void retire(LaneScan *scan, LaneCursor *cursor) {
    LaneCursor finished = *cursor;
    *cursor = scan->cursors[--scan->cursor_count];
    scan->cursors[scan->cursor_count] = finished;
}

bool lane_scan_next(LaneScan *scan, const Event **event, Error *err) {
    if (scan->given && !advance(scan->given, err))
        return false;
    if (scan->given && !scan->given->event)
        retire(scan, scan->given);
    if (!scan->cursor_count)
        while (scan->next_track < scan->lane->track_count && scan->cursor_count + 2 <= LANE_SCAN_WIDTH)
            if (!add_track(scan, scan->lane->tracks[scan->next_track++], err))
                return false;
    scan->given = scan->cursor_count ? scan->cursors : NULL;
    for (size_t i = 1; i < scan->cursor_count; i++)
        if (comes_before(scan->cursors[i].event, scan->given->event))
            scan->given = &scan->cursors[i];
    *event = scan->given ? scan->given->event : NULL;
    return true;
}

void lane_scan_free(LaneScan *scan) {
    for (size_t i = 0; i < LANE_SCAN_WIDTH; i++)
        if (scan->cursors[i].scan)
            scan_free(scan->cursors[i].scan);
    *scan = (LaneScan){0};
}
