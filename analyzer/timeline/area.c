#include "analyzer/timeline/area.h"

#include <stdlib.h>

#include "analyzer/base/map.h"
#include "analyzer/base/sort.h"
#include "analyzer/timeline/slices.h"

enum { NODE_TOP = -1, NODE_CUT = -2 };
#define NO_NAME UINT32_MAX

/* An event that may still gain children. A hidden one has no name, and lends them its parent's node. */
typedef struct {
    uint64_t row;
    int64_t covered_to_ps, self_ps;
    uint32_t name;
    int32_t node;
} Open;

typedef struct {
    const Trace *trace;
    Span window;
    Area *area;
    uint32_t *name_by_type; /* Plus one; 0 until the type is met. */
    Map name_by_text, node_by_stack;
    ARRAY(Open) stack;
} Measure;

static bool find_name(Measure *measure, uint32_t type, uint32_t *name, Error *err) {
    *name = measure->name_by_type[type] - 1;
    if (LIKELY(*name != NO_NAME))
        return true;
    const EventType *about = &measure->trace->types.items[type];
    AreaName added = {.name = type_label(about)};
    uint64_t key = hash_bytes(added.name, strlen(added.name));
    *name = map_get(&measure->name_by_text, key);
    if (*name == MAP_MISSING) {
        *name = (uint32_t)measure->area->names.count;
        if (!map_put(&measure->name_by_text, key, *name, err) || !array_push(&measure->area->names, added, err))
            return false;
    }
    measure->name_by_type[type] = *name + 1;
    return true;
}

/* Moves event->node from the parent's to the event's own. */
static bool enter_node(Measure *measure, Open *event, Error *err) {
    Area *area = measure->area;
    uint64_t key = (uint64_t)(uint32_t)event->node << 32 | event->name;
    uint32_t node = map_get(&measure->node_by_stack, key);
    if (LIKELY(node != MAP_MISSING)) {
        event->node = (int32_t)node;
        return true;
    }
    if (area->flame.count == AREA_MOST_STACKS) {
        area->is_flame_cut = true;
        event->node = NODE_CUT;
        return true;
    }
    FlameNode added = {.name = area->names.items[event->name].name, .parent = event->node};
    event->node = (int32_t)area->flame.count;
    return map_put(&measure->node_by_stack, key, (uint32_t)event->node, err) && array_push(&area->flame, added, err);
}

static bool count_event(Measure *measure, uint32_t type, Open *event, Error *err) {
    if (!find_name(measure, type, &event->name, err) || !enter_node(measure, event, err))
        return false;
    AreaName *name = &measure->area->names.items[event->name];
    name->occurrences++;
    name->total_ps = time_shift(name->total_ps, event->self_ps);
    if (event->node != NODE_CUT) {
        FlameNode *node = &measure->area->flame.items[event->node];
        node->occurrences++;
        node->total_ps = time_shift(node->total_ps, event->self_ps);
    }
    measure->area->event_count++;
    return true;
}

static void close_event(Measure *measure, const Open *event) {
    if (event->name != NO_NAME) {
        AreaName *name = &measure->area->names.items[event->name];
        name->self_ps = time_shift(name->self_ps, event->self_ps);
    }
}

/* Closes the events inside the one at `row`, which is then on top; or all, if none is there. */
static void close_down_to(Measure *measure, uint64_t row) {
    while (measure->stack.count && array_last(&measure->stack)->row != row)
        close_event(measure, &measure->stack.items[--measure->stack.count]);
}

static bool add_event(Measure *measure, const ScanBatch *batch, size_t at, Error *err) {
    const Chunk *chunk = batch->chunk;
    uint32_t type = (uint32_t)chunk->type[at];
    Span span = {max_i64(chunk->start[at], measure->window.start_ps),
                 min_i64(chunk->start[at] + chunk->dur[at], measure->window.end_ps)};
    Open event = {scan_batch_row(batch, at), span.start_ps, span_length(span), NO_NAME, NODE_TOP};
    bool is_async = !chunk->parent[at] && measure->trace->types.items[type].flags & TYPE_ASYNC;
    if (!is_async)
        close_down_to(measure, event.row - (uint32_t)chunk->parent[at]);
    if (!is_async && measure->stack.count) {
        Open *parent = array_last(&measure->stack);
        int64_t from_ps = max_i64(span.start_ps, parent->covered_to_ps);
        parent->covered_to_ps = max_i64(span.end_ps, from_ps);
        parent->self_ps -= parent->covered_to_ps - from_ps;
        event.node = parent->node;
    }
    if (chunk->level[at] && !count_event(measure, type, &event, err))
        return false;
    if (is_async)
        close_event(measure, &event);
    return is_async || array_push(&measure->stack, event, err);
}

static bool add_track(Measure *measure, Scan *scan, uint32_t track, Progress progress, Error *err) {
    scan_start(scan, measure->trace, (ScanQuery){.track = track, .window = measure->window, .with_hidden = true});
    for (ScanBatch batch;
         progress_check(progress, err) && scan_next_batch(scan, COLUMN_BIT(COLUMN_PARENT), &batch, err);) {
        if (!batch.count) {
            close_down_to(measure, UINT64_MAX);
            return true;
        }
        for (size_t i = 0; i < batch.count; i++)
            if (!add_event(measure, &batch, (size_t)batch.rows[i], err))
                return false;
    }
    return false;
}

static bool prune_flame(Area *area, Error *err) {
    ARRAY(int32_t) places = {0}; /* Where each node has moved to, or NODE_CUT. */
    if (!array_resize(&places, area->flame.count + 1, err))
        return false;
    int64_t whole_ps = 0;
    for (size_t i = 0; i < area->flame.count; i++)
        whole_ps = time_shift(whole_ps, area->flame.items[i].parent == NODE_TOP ? area->flame.items[i].total_ps : 0);
    int32_t kept = 0;
    for (size_t i = 0; i < area->flame.count; i++) {
        FlameNode node = area->flame.items[i];
        node.parent = node.parent == NODE_TOP ? NODE_TOP : places.items[node.parent];
        places.items[i] = node.parent != NODE_CUT && node.total_ps >= whole_ps / AREA_LEAST_SHARE ? kept : NODE_CUT;
        if (places.items[i] != NODE_CUT)
            area->flame.items[kept++] = node;
    }
    area->flame.count = (size_t)kept;
    array_free(&places);
    return true;
}

static bool name_before(const AreaName *a, const AreaName *b) {
    return a->self_ps != b->self_ps ? a->self_ps > b->self_ps : strcmp(a->name, b->name) < 0;
}
DEFINE_SORT(sort_names, AreaName, name_before)

bool area_measure(const Trace *trace, const uint32_t *tracks, size_t track_count, Span window, Progress progress,
                  Area *area, Error *err) {
    *area = (Area){0};
    Measure measure = {.trace = trace,
                       .window = window,
                       .area = area,
                       .name_by_type = calloc(trace->types.count + 1, sizeof(uint32_t))};
    Scan *scan = scan_new(err);
    bool ok = scan && (measure.name_by_type || error_memory(err));
    for (size_t i = 0; ok && i < track_count; i++)
        ok = trace->tracks.items[tracks[i]].role == TRACK_COUNTERS ||
             add_track(&measure, scan, tracks[i], progress, err);
    scan_free(scan);
    free(measure.name_by_type);
    map_free(&measure.name_by_text);
    map_free(&measure.node_by_stack);
    array_free(&measure.stack);
    return ok && prune_flame(area, err) && sort_names(area->names.items, area->names.count, err);
}

void area_free(Area *area) {
    array_free(&area->names);
    array_free(&area->flame);
}
