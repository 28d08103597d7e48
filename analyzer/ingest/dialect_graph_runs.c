/* Each Session.run is a step, from the first node's start to the last one's end. */
#include <inttypes.h>

#include "analyzer/base/decimal.h"
#include "analyzer/base/sort.h"
#include "analyzer/base/text.h"
#include "analyzer/ingest/dialect_graph.h"

typedef struct {
    int32_t id;
    Span span;
    bool user_numbered;
    int64_t number;
    size_t row; /* Of its marker. */
} Run;
typedef ARRAY(Run) Runs;

/* ---- Which run an event is in ---- */

typedef struct {
    Span span;
    uint32_t process;
    bool is_source;
} HostNode;
typedef ARRAY(HostNode) HostNodes;

static bool node_before(const HostNode *a, const HostNode *b) {
    return a->span.start_ps != b->span.start_ps ? a->span.start_ps < b->span.start_ps : a->is_source > b->is_source;
}
DEFINE_SORT(sort_nodes, HostNode, node_before)

static bool list_host_nodes(const Pile *pile, HostNodes *nodes, Error *err) {
    for (size_t i = 0; i < pile->threads.count; i++) {
        const PileThread *thread = &pile->threads.items[i];
        for (size_t row = 0; pile_role(pile, thread) == TRACK_THREAD && row < thread->events.count; row++) {
            const PileEvent *event = &thread->events.items[row];
            const Label *label = &pile->labels.items[event->label];
            HostNode node = {pile_span(event), thread->process, text_equal(label_trait(label, KEY_NAME), "_SOURCE")};
            if (graph_is_node(label) && !(event->flags & EVENT_BAD_TIME) && !array_push(nodes, node, err))
                return false;
        }
    }
    return sort_nodes(nodes->items, nodes->count, err);
}

/* Timelines that were merged say nothing of their runs. Each device's part of a run starts with the node _SOURCE, and
 * so does a function, but while its caller runs. Leaves in `nodes` the first of each run but the first run. */
static bool keep_run_starts(HostNodes *nodes, Error *err) {
    Map last_run = {0};
    int64_t busy_to_ps = INT64_MIN;
    uint32_t run = 0;
    bool ok = true;
    for (size_t i = 0; ok && i < nodes->count; i++) {
        HostNode node = nodes->items[i];
        if (node.is_source && node.span.start_ps >= busy_to_ps && map_get(&last_run, node.process) == run &&
            run < INT32_MAX - 1)
            nodes->items[run++] = node;
        ok = !node.is_source || map_put(&last_run, node.process, run, err);
        busy_to_ps = max_i64(busy_to_ps, node.span.end_ps);
    }
    nodes->count = run;
    map_free(&last_run);
    return ok;
}

static bool infer_runs(Pile *pile, Error *err) {
    HostNodes starts = {0};
    bool ok = list_host_nodes(pile, &starts, err) && keep_run_starts(&starts, err);
    for (size_t i = 0; ok && i < pile->threads.count; i++) {
        PileThread *thread = &pile->threads.items[i];
        for (size_t row = 0, run = 0; thread->lane != LANE_COUNTERS && row < thread->events.count; row++) {
            PileEvent *event = &thread->events.items[row];
            while (run < starts.count && starts.items[run].span.start_ps <= event->start_ps)
                run++;
            event->step = event->flags & EVENT_BAD_TIME ? NO_STEP : (int32_t)run;
        }
    }
    array_free(&starts);
    return ok;
}

/* ---- Steps ---- */

static bool run_before(const Run *a, const Run *b) { return a->id < b->id; }
DEFINE_SORT(sort_runs, Run, run_before)

static bool extend_run(const Pile *pile, const PileEvent *event, Map *run_by_id, Runs *runs, Error *err) {
    uint32_t index = map_get(run_by_id, (uint64_t)event->step);
    if (index == MAP_MISSING) {
        index = (uint32_t)runs->count;
        if (!array_push(runs, ((Run){.id = event->step, .span = SPAN_NONE, .number = event->step}), err) ||
            !map_put(run_by_id, (uint64_t)event->step, index, err))
            return false;
    }
    Run *run = &runs->items[index];
    const Label *label = &pile->labels.items[event->label];
    uint64_t number;
    run->span = span_join(run->span, pile_span(event));
    if (!run->user_numbered && decimal_integer(text_bytes(label_trait(label, KEY_STEP_NUM)), &number)) {
        run->user_numbered = true;
        run->number = (int64_t)number;
    }
    return true;
}

static bool measure_runs(const Pile *pile, Runs *runs, Error *err) {
    Map run_by_id = {0};
    bool ok = true;
    for (size_t i = 0; i < pile->threads.count; i++) {
        const PileThread *thread = &pile->threads.items[i];
        bool counts = pile_role(pile, thread) == TRACK_THREAD || pile_role(pile, thread) == TRACK_STREAM;
        for (size_t row = 0; ok && counts && row < thread->events.count; row++) {
            const PileEvent *event = &thread->events.items[row];
            ok = event->step == NO_STEP || event->flags & EVENT_BAD_TIME ||
                 extend_run(pile, event, &run_by_id, runs, err);
        }
    }
    map_free(&run_by_id);
    return ok && sort_runs(runs->items, runs->count, err);
}

static bool describe_marker(const Pile *pile, const Label *label, TrackRole role, Arena *scratch, EventType *type,
                            Error *err) {
    (void)pile, (void)label, (void)role, (void)scratch, (void)err;
    type->kind = KIND_SUMMARY;
    type->flags |= TYPE_STEP_MARKER | TYPE_NAMED_ROOT;
    return true;
}

/* The markers have a process to themselves, since a run spans all devices. */
static bool add_markers(Pile *pile, Runs *runs, PileThread **added, Error *err) {
    Bytes name = text_bytes("Session.run");
    uint32_t index, label;
    if (!pile_add_thread(pile, (PileThread){.tid = "", .name = ""}, &index, err) ||
        !pile_process(pile, text_bytes("\1runs"), &pile->threads.items[index].process, err) ||
        !pile_label(pile, name, text_bytes(""), 0, NULL, &label, err))
        return false;
    PileThread *thread = *added = &pile->threads.items[index];
    pile->processes.items[thread->process].sort_index = INT64_MIN;
    for (size_t i = 0; i < runs->count; i++) {
        const Run *run = &runs->items[i];
        PileEvent marker = {.start_ps = run->span.start_ps,
                            .dur_ps = span_length(run->span),
                            .key = i,
                            .label = label,
                            .step = run->id};
        if (!array_push(&thread->events, marker, err))
            return false;
    }
    if (!pile_sort(&thread->events, err) ||
        !pile_place(pile, thread, (Placement){PROCESS_HOST, thread->process, "Session", "Runs", TRACK_THREAD}, err))
        return false;
    pile->builder->trace.tracks.items[thread->track].derived = true;
    for (size_t row = 0; row < thread->events.count; row++)
        runs->items[thread->events.items[row].key].row = row;
    return pile_type_events(pile, thread, describe_marker, err);
}

bool graph_find_runs(Pile *pile, Error *err) {
    Runs runs = {0};
    PileThread *markers = NULL;
    bool stored = false;
    bool ok = pile_take_stored_steps(pile, &stored, err) && (stored || infer_runs(pile, err)) &&
              measure_runs(pile, &runs, err) && (!runs.count || add_markers(pile, &runs, &markers, err));
    for (size_t i = 0; ok && markers && i < runs.count; i++) {
        const Run *run = &runs.items[i];
        ok = pile_add_step(pile, arena_printf(&pile->text, "Session.run %" PRId64, run->number), run->number,
                           run->user_numbered, markers, &markers->events.items[run->row], err);
        if (ok)
            array_last(&pile->builder->groups)->id = run->id;
    }
    pile->builder->has_final_steps = true;
    array_free(&runs);
    return ok;
}
