/* The track writer against definitions that are slow and obvious. */
#include <stdlib.h>

#include "analyzer/timeline/scan.h"
#include "tests/unit/support.h"

enum { COUNT = 3 * CHUNK_ROWS + 77 };

/* The latest earlier event that contains it and is not closed: one closes at the first later event it does not contain.
 * Only events with `flags` take part, and no asynchronous ones. */
static int64_t *find_parents(const RawEvent *events, uint32_t flags) {
    int64_t *parents = calloc(COUNT, sizeof *parents);
    if (!parents)
        abort();
    for (size_t i = 0; i < COUNT; i++)
        parents[i] = -1;
    for (size_t i = 0; i < COUNT; i++) {
        if ((events[i].flags & flags) != flags || events[i].flags & RAW_ASYNC || !events[i].dur_ps)
            continue;
        for (size_t k = i + 1; k < COUNT; k++) {
            if ((events[k].flags & flags) != flags || events[k].flags & RAW_ASYNC)
                continue;
            if (!span_contains(raw_span(&events[i]), raw_span(&events[k])))
                break;
            parents[k] = (int64_t)i;
        }
    }
    return parents;
}

static int64_t self_time(const RawEvent *events, const int64_t *parents, size_t parent) {
    Span span = raw_span(&events[parent]);
    int64_t self_ps = 0, now_ps = span.start_ps;
    for (size_t k = parent + 1; k < COUNT && events[k].start_ps <= span.end_ps; k++) {
        if (parents[k] == (int64_t)parent) {
            self_ps += max_i64(0, events[k].start_ps - now_ps);
            now_ps = max_i64(now_ps, raw_span(&events[k]).end_ps);
        }
    }
    return self_ps + span.end_ps - now_ps;
}

static void check_events(const MemoryTrace *trace, const RawEvent *events) {
    static int64_t row_ends[MOST_DEPTH];
    static int32_t depths[COUNT];
    int64_t *parents = find_parents(events, 0);
    Error err;
    Scan *scan = scan_new(&err);
    const Event *event;
    for (size_t row = 0; row < MOST_DEPTH; row++)
        row_ends[row] = INT64_MIN;
    scan_start(scan, &trace->builder.trace, (ScanQuery){.window = SPAN_ALL, .with_hidden = true});
    for (size_t i = 0; i < COUNT; i++) {
        assert_ok(scan_next(scan, &event, &err));
        assert_int_equal(event->id, i);
        assert_int_equal(event->source_offset, events[i].source_offset);
        assert_int_equal(event->start_ps, events[i].start_ps);
        assert_int_equal(event->dur_ps, events[i].dur_ps);
        assert_int_equal(event->parent_id, parents[i]);
        assert_int_equal(event->self_ps, self_time(events, parents, i));
        depths[i] = parents[i] < 0 ? 0 : depths[parents[i]] + 1;
        while (row_ends[depths[i]] > event->start_ps)
            depths[i]++;
        row_ends[depths[i]] = event->start_ps + event->dur_ps;
        assert_int_equal(event->depth, depths[i]);
    }
    assert_ok(scan_next(scan, &event, &err));
    assert_null(event);
    scan_free(scan);
    free(parents);
}

static void parents_rows_and_self_time_match_their_definitions(void **state) {
    (void)state;
    for (int round = 0; round < 4; round++) {
        RawEvent *events = random_thread(COUNT);
        MemoryTrace *trace = memory_trace_of_thread(events, COUNT);
        check_events(trace, events);
        memory_trace_free(trace);
        free(events);
    }
}

static void only_ops_take_self_time_from_ops(void **state) {
    (void)state;
    RawEvent *events = random_thread(COUNT);
    MemoryTrace *trace = memory_trace_of_thread(events, COUNT);
    int64_t *parents = find_parents(events, RAW_OP), total_ps = 0, self_ps = 0;
    for (size_t i = 0; i < COUNT; i++) {
        total_ps += events[i].dur_ps;
        self_ps += self_time(events, parents, i);
    }
    TypeTotals totals = type_totals(&trace->analysis.totals.items[0]);
    assert_int_equal(totals.count, COUNT);
    assert_int_equal(totals.op_total_ps, total_ps);
    assert_int_equal(totals.op_self_ps, self_ps);
    assert_true(self_ps < total_ps);
    free(parents);
    memory_trace_free(trace);
    free(events);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(parents_rows_and_self_time_match_their_definitions),
        cmocka_unit_test(only_ops_take_self_time_from_ops),
    };
    random_start();
    return cmocka_run_group_tests_name("nesting", tests, NULL, NULL);
}
