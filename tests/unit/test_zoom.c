/* Windows and zoom levels against a scan of every event. */
#include <stdlib.h>

#include "analyzer/timeline/scan.h"
#include "analyzer/timeline/zoom.h"
#include "tests/unit/support.h"

enum { COUNT = 40 * CHUNK_ROWS + 5 }; /* Enough for three tiers of summaries. */

typedef struct {
    RawEvent *events;
    MemoryTrace *trace;
    Scan *scan;
    uint64_t parents[COUNT];
    bool expected[COUNT], returned[COUNT];
} Fixture;

static int set_up(void **state) {
    Error err;
    Fixture *fixture = *state = calloc(1, sizeof *fixture);
    if (!fixture)
        return -1;
    fixture->events = random_thread(COUNT);
    for (size_t i = 0; i < COUNT; i++) {
        fixture->events[i].flags |= RAW_STEP | (random_below(2) ? FLOW_START : FLOW_NONE);
        fixture->events[i].step = (int32_t)(i / 1000);
        fixture->events[i].flow_id = i * 7;
    }
    fixture->trace = memory_trace_of_thread(fixture->events, COUNT);
    fixture->scan = scan_new(&err);
    for (size_t i = 0; i < COUNT; i++) {
        const Event *event;
        assert_ok(scan_find(fixture->scan, &fixture->trace->builder.trace, i, &event, &err));
        fixture->parents[i] = event->parent_id;
    }
    return 0;
}

static int tear_down(void **state) {
    Fixture *fixture = *state;
    scan_free(fixture->scan);
    memory_trace_free(fixture->trace);
    free(fixture->events);
    free(fixture);
    return 0;
}

static size_t run_query(Fixture *fixture, Span window, int64_t slot_ps) {
    Error err;
    size_t count = 0;
    uint64_t least_id = 0;
    memset(fixture->returned, 0, sizeof fixture->returned);
    scan_start(fixture->scan, &fixture->trace->builder.trace, (ScanQuery){.window = window, .slot_ps = slot_ps});
    for (const Event *event;; count++) {
        assert_ok(scan_next(fixture->scan, &event, &err));
        if (!event)
            return count;
        assert_in_range(event->id, least_id, COUNT - 1);
        const RawEvent *raw = &fixture->events[event->id];
        assert_true(event->start_ps == raw->start_ps && event->dur_ps == raw->dur_ps && event->step_id == raw->step);
        assert_int_equal(event->flow_id, raw->flags & LINK_FLOW_MASK ? raw->flow_id : 0);
        fixture->returned[event->id] = true;
        least_id = event->id + 1;
    }
}

/* The rule of zoom.h, for one slot width and without levels. */
static void expect(Fixture *fixture, Span window, int64_t slot_ps) {
    static int64_t last_child_slot[COUNT + 2];
    int shift = zoom_level(slot_ps) - 1;
    for (size_t i = 0; i < COUNT_OF(last_child_slot); i++)
        last_child_slot[i] = INT64_MIN;
    for (size_t i = 0; i < COUNT; i++) {
        const RawEvent *event = &fixture->events[i];
        fixture->expected[i] = false;
        if (event->flags & RAW_HIDDEN)
            continue;
        uint64_t parent = fixture->parents[i];
        while (parent != NO_EVENT && fixture->events[parent].flags & RAW_HIDDEN)
            parent = fixture->parents[parent];
        int64_t *last = &last_child_slot[parent != NO_EVENT ? parent : event->flags & RAW_ASYNC ? COUNT : COUNT + 1];
        bool first = *last != event->start_ps >> shift,
             open = parent == NO_EVENT || fixture->events[parent].dur_ps >> shift;
        *last = event->start_ps >> shift;
        fixture->expected[i] =
            span_touches(raw_span(event), window) && (!shift || event->dur_ps >> shift || (first && open));
    }
}

static Span random_window(const Fixture *fixture) {
    int64_t start_ps = fixture->events[random_below(COUNT)].start_ps + (int64_t)random_below(3) - 1;
    return random_below(8) ? (Span){start_ps, start_ps + random_size(34)} : SPAN_ALL;
}

static void a_zoom_returns_what_a_scan_would(void **state) {
    Fixture *fixture = *state;
    for (int round = 0; round < 120; round++) {
        Span window = random_window(fixture);
        int64_t slot_ps = round % 10 ? random_size(34) : 0;
        run_query(fixture, window, slot_ps);
        expect(fixture, window, slot_ps);
        assert_memory_equal(fixture->returned, fixture->expected, sizeof fixture->expected);
    }
}

static void wide_slices_are_kept_and_no_busy_stretch_is_empty(void **state) {
    Fixture *fixture = *state;
    for (int round = 0; round < 20; round++) {
        int64_t slot_ps = 2 + random_size(30), last_start_ps = INT64_MIN / 2;
        assert_true(run_query(fixture, SPAN_ALL, slot_ps) < COUNT);
        for (size_t i = 0; i < COUNT; i++) {
            const RawEvent *event = &fixture->events[i];
            last_start_ps = fixture->returned[i] ? event->start_ps : last_start_ps;
            assert_true(event->flags & RAW_HIDDEN || event->start_ps - last_start_ps < 2 * slot_ps);
            assert_true(event->flags & RAW_HIDDEN || event->dur_ps < slot_ps || fixture->returned[i]);
        }
    }
}

static void a_coarse_or_narrow_view_reads_few_blobs(void **state) {
    Fixture *fixture = *state;
    Span all = fixture->trace->builder.info.span;
    fixture->trace->reads = 0;
    assert_in_range(run_query(fixture, SPAN_ALL, span_length(all) / 16), 1, ZOOM_ROWS);
    assert_int_equal(fixture->trace->reads, 1);
    fixture->trace->reads = 0;
    run_query(fixture, (Span){all.start_ps, all.start_ps + 1}, 0);
    assert_int_equal(fixture->trace->reads, 2); /* A chunk and its steps. */
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_zoom_returns_what_a_scan_would),
        cmocka_unit_test(wide_slices_are_kept_and_no_busy_stretch_is_empty),
        cmocka_unit_test(a_coarse_or_narrow_view_reads_few_blobs),
    };
    random_start();
    return cmocka_run_group_tests_name("zoom", tests, set_up, tear_down);
}
