#include "analyzer/stats/grouping.h"

#include <contrail/record.h>

#include "analyzer/base/buffer.h"
#include "analyzer/base/parallel.h"
#include "analyzer/model/stored_groups.h"
#include "analyzer/stats/eager.h"
#include "analyzer/stats/roots.h"
#include "analyzer/stats/tpu_tracks.h"

/* How many of a root's ancestors are searched for another root, or for its name. Real ones have a handful. */
enum { MOST_ANCESTORS = 256 };

/* The neighbours of anchor a are others[first[a]] up to others[first[a + 1]]. */
typedef struct {
    ARRAY(uint32_t) first;
    ARRAY(uint32_t) others;
} Adjacency;

typedef struct {
    TraceBuilder *builder;
    AnchorGraph *graph;
    Marks marks;
    Roots roots;
    Adjacency children, parents;
    ARRAY(int32_t) steps; /* By anchor. */
    ARRAY(uint32_t) stack;
    Buffer name;
} Grouping;

/* ---- The graph ---- */

static bool gather_marks(Grouping *grouping, Error *err) {
    for (size_t track = 0; track < grouping->builder->data.count; track++) {
        const TrackData *data = &grouping->builder->data.items[track];
        size_t first = grouping->marks.count;
        if (!array_append(&grouping->marks, data->marks.items, data->marks.count, err))
            return false;
        for (size_t i = first; i < grouping->marks.count; i++)
            grouping->marks.items[i].anchor += grouping->graph->first_anchor.items[track];
    }
    return true;
}

static const Mark *mark_of(const Grouping *grouping, uint32_t anchor) {
    const Mark *marks = grouping->marks.items;
    size_t at;
    FIND_FIRST(at, grouping->marks.count, marks[at].anchor >= anchor);
    return at < grouping->marks.count && marks[at].anchor == anchor ? &marks[at] : NULL;
}

static bool add_nesting_edges(Grouping *grouping, Error *err) {
    for (size_t track = 0; track < grouping->builder->data.count; track++) {
        const TrackData *data = &grouping->builder->data.items[track];
        uint32_t first = grouping->graph->first_anchor.items[track];
        for (uint32_t i = 0; i < data->anchors.count; i++) {
            Edge edge = {first + data->anchors.items[i].parent, first + i};
            if (data->anchors.items[i].inherits && !array_push(&grouping->graph->edges, edge, err))
                return false;
        }
    }
    return true;
}

/* A counting sort. Filling from the back leaves each anchor's last edge first, which is the one from its parent. */
static bool index_edges(void *context, size_t upward, int worker, Error *err) {
    Grouping *grouping = context;
    const AnchorGraph *graph = grouping->graph;
    Adjacency *adjacency = upward ? &grouping->parents : &grouping->children;
    (void)worker;
    size_t count = graph_anchor_count(graph);
    if (graph->edges.count > UINT32_MAX)
        return error_set(err, ERROR_LIMIT, "past a limit: a file may have 4 billion links");
    if (!array_resize(&adjacency->first, count + 1, err) || !array_resize(&adjacency->others, graph->edges.count, err))
        return false;
    uint32_t *first = memset(adjacency->first.items, 0, (count + 1) * sizeof *first);
    for (size_t i = 0; i < graph->edges.count; i++)
        first[upward ? graph->edges.items[i].to : graph->edges.items[i].from]++;
    for (size_t anchor = 1; anchor <= count; anchor++)
        first[anchor] += first[anchor - 1];
    for (size_t i = 0; i < graph->edges.count; i++) {
        Edge edge = graph->edges.items[i];
        adjacency->others.items[--first[upward ? edge.to : edge.from]] = upward ? edge.from : edge.to;
    }
    return true;
}

/* Lists the marks of an anchor and its ancestors, nearest first. */
static size_t find_lineage(const Grouping *grouping, const Mark *root, const Mark *lineage[MOST_ANCESTORS]) {
    uint32_t queue[MOST_ANCESTORS];
    size_t queued = 1, found = 0;
    queue[0] = root->anchor;
    for (size_t next = 0; next < queued; next++) {
        lineage[found] = next ? mark_of(grouping, queue[next]) : root;
        found += lineage[found] != NULL;
        const uint32_t *first = &grouping->parents.first.items[queue[next]];
        for (uint32_t edge = first[0]; edge < first[1] && queued < MOST_ANCESTORS; edge++) {
            size_t seen = 0;
            queue[queued] = grouping->parents.others.items[edge];
            while (queue[seen] != queue[queued])
                seen++;
            queued += seen == queued;
        }
    }
    return found;
}

static bool spread(Grouping *grouping, uint32_t root, int32_t step, Error *err) {
    int32_t *steps = grouping->steps.items;
    if (steps[root] != NO_STEP)
        return true;
    steps[root] = step;
    for (uint32_t anchor = root;; anchor = grouping->stack.items[--grouping->stack.count]) {
        const uint32_t *first = &grouping->children.first.items[anchor];
        for (uint32_t edge = first[0]; edge < first[1]; edge++) {
            uint32_t child = grouping->children.others.items[edge];
            if (steps[child] != NO_STEP)
                continue;
            steps[child] = step;
            if (!array_push(&grouping->stack, child, err))
                return false;
        }
        if (!grouping->stack.count)
            return true;
    }
}

/* ---- Groups ---- */

static const EventType *type_of(const Grouping *grouping, const Mark *mark) {
    return &grouping->builder->trace.types.items[mark->type];
}

static const Mark *first_with(const Mark *const *lineage, size_t count, uint32_t flag) {
    for (size_t i = 0; i < count; i++)
        if (lineage[i]->flags & flag)
            return lineage[i];
    return NULL;
}

/* "train 10": what kind of step, then the user's number for it. */
static bool add_group(Grouping *grouping, const Mark *const *lineage, size_t count, Error *err) {
    TraceBuilder *builder = grouping->builder;
    const Mark *root = lineage[0], *iteration = first_with(lineage, count, MARK_ITER_NUM);
    const Mark *numbered = first_with(lineage, count, MARK_STEP_NUM);
    uint32_t anchor = root->anchor - grouping->graph->first_anchor.items[root->track];
    Group group = {.id = (int32_t)builder->groups.count,
                   .user_numbered = iteration || numbered,
                   .named_root = type_of(grouping, root)->flags & TYPE_NAMED_ROOT,
                   .root_track = root->track,
                   .root_row = builder->data.items[root->track].anchors.items[anchor].row};
    group.number = iteration ? iteration->iter_num : numbered ? numbered->step_num : group.id;
    const char *prefix = "";
    for (size_t i = 0; i < count && !*prefix; i++)
        prefix = type_of(grouping, lineage[i])->step_prefix;
    prefix = !*prefix && group.named_root ? type_of(grouping, root)->name : prefix;
    Buffer *name = &grouping->name;
    name->size = 0;
    buffer_puts(name, prefix);
    buffer_puts(name, *prefix ? " " : "");
    buffer_int(name, group.number);
    group.name = name->failed ? NULL : arena_copy_n(&builder->text, name->data, name->size);
    return (group.name || error_memory(err)) && array_push(&builder->groups, group, err);
}

static bool try_root(Grouping *grouping, const Root *root, Error *err) {
    const Mark *lineage[MOST_ANCESTORS];
    bool certain = grouping->roots.are_iterations;
    if (!certain && grouping->steps.items[root->mark->anchor] != NO_STEP)
        return true;
    size_t count = find_lineage(grouping, root->mark, lineage);
    for (size_t i = 1; !certain && i < count; i++)
        if (type_of(grouping, lineage[i])->root_level == root->level)
            return true;
    return spread(grouping, root->mark->anchor, (int32_t)grouping->builder->groups.count, err) &&
           add_group(grouping, lineage, count, err);
}

/* ---- TPUs ---- */

static const TrackData *leading_track(const Grouping *grouping, uint32_t process, ProcessKind kind, uint32_t *track) {
    return grouping->builder->trace.processes.items[process].kind == kind &&
                   tpu_leading_track(&grouping->builder->trace, process, track)
               ? &grouping->builder->data.items[*track]
               : NULL;
}

/* Each event of a core's leading track takes over the contexts of what it contains on the core's other tracks. */
static bool add_takeover_edges(Grouping *grouping, uint32_t track, Error *err) {
    const uint32_t *first = grouping->graph->first_anchor.items;
    const TrackData *data = &grouping->builder->data.items[track];
    uint32_t process = grouping->builder->trace.tracks.items[track].process, leader;
    const TrackData *leading = data->marks.count ? leading_track(grouping, process, PROCESS_TPU, &leader) : NULL;
    if (data->marks.count && !leading)
        leading = leading_track(grouping, process, PROCESS_SPARSE_CORE, &leader);
    for (size_t i = 0, over = 0; leading && leading != data && i < data->marks.count; i++) {
        const Mark *mark = &data->marks.items[i];
        while (over < leading->marks.count && leading->marks.items[over].span.end_ps <= mark->span.start_ps)
            over++;
        if (over == leading->marks.count || !span_contains(leading->marks.items[over].span, mark->span))
            continue;
        uint32_t inner = first[track] + mark->anchor, outer = first[leader] + leading->marks.items[over].anchor;
        Edge both[] = {{inner, outer}, {outer, inner}};
        if (!array_append(&grouping->graph->edges, both, COUNT_OF(both), err))
            return false;
    }
    return true;
}

static bool host_reached_tpu(const Grouping *grouping) {
    for (uint32_t process = 0, track; process < grouping->builder->trace.processes.count; process++) {
        const TrackData *data = leading_track(grouping, process, PROCESS_TPU, &track);
        for (size_t i = 0; data && i < data->anchors.count; i++)
            if (grouping->steps.items[grouping->graph->first_anchor.items[track] + i] != NO_STEP)
                return true;
    }
    return false;
}

/* Without the host's steps, each core counts its own, and the nth of every core is one step. */
static bool number_tpu_steps(Grouping *grouping, Error *err) {
    size_t first_id = grouping->builder->groups.count;
    for (uint32_t process = 0, track; process < grouping->builder->trace.processes.count; process++) {
        const TrackData *data = leading_track(grouping, process, PROCESS_TPU, &track);
        for (size_t i = 0, id = first_id; data && i < data->marks.count; i++) {
            const Mark *lineage[MOST_ANCESTORS];
            uint32_t anchor = grouping->graph->first_anchor.items[track] + data->marks.items[i].anchor;
            if (grouping->steps.items[anchor] != NO_STEP)
                continue;
            if (id == grouping->builder->groups.count &&
                !add_group(grouping, lineage, find_lineage(grouping, mark_of(grouping, anchor), lineage), err))
                return false;
            if (!spread(grouping, anchor, (int32_t)id++, err))
                return false;
        }
    }
    return true;
}

/* ---- From anchors to rows ---- */

/* Turns the labels in `steps` into runs of a track's rows. */
static bool write_runs(const Grouping *grouping, size_t track, StepRuns *runs, Error *err) {
    const TrackData *data = &grouping->builder->data.items[track];
    const Anchor *anchors = data->anchors.items;
    uint32_t first = grouping->graph->first_anchor.items[track];
    const int32_t *steps = grouping->steps.items;
    ARRAY(uint32_t) open = {0};
    bool ok = true;
    runs->count = 0;
    for (uint32_t i = 0; ok && i <= data->anchors.count; i++) {
        uint32_t row = i < data->anchors.count ? anchors[i].row : UINT32_MAX;
        while (ok && open.count && anchors[*array_last(&open)].end_row <= row) {
            uint32_t end_row = anchors[open.items[--open.count]].end_row;
            ok = step_runs_set(runs, end_row, open.count ? steps[first + *array_last(&open)] : NO_STEP, err);
        }
        ok = ok && (i == data->anchors.count ||
                    (step_runs_set(runs, row, steps[first + i], err) && array_push(&open, i, err)));
    }
    array_free(&open);
    return ok;
}

static bool write_step_runs(void *context, size_t track, int worker, Error *err) {
    const Grouping *grouping = context;
    (void)worker;
    return write_runs(grouping, track, &grouping->builder->data.items[track].steps, err);
}

/* ---- Eager execution ---- */

static bool calls_ops(const Trace *trace) {
    for (size_t i = 0; i < trace->types.count; i++)
        if (trace->types.items[i].flags & TYPE_OP_CALL)
            return true;
    return false;
}

/* Labels each anchor by its nearest call, breadth first from all the calls at once. */
static bool spread_calls(Grouping *grouping, Error *err) {
    int32_t *labels = grouping->steps.items;
    for (size_t anchor = 0; anchor < grouping->steps.count; anchor++)
        labels[anchor] = NO_STEP;
    for (const Mark *mark = grouping->marks.items; mark <= array_last(&grouping->marks); mark++) {
        uint32_t flags = type_of(grouping, mark)->flags;
        if (!(flags & (TYPE_OP_CALL | TYPE_FUNCTION_CALL)))
            continue;
        labels[mark->anchor] = flags & TYPE_OP_CALL ? UNDER_OP_CALL : UNDER_FUNCTION_CALL;
        if (!array_push(&grouping->stack, mark->anchor, err))
            return false;
    }
    for (size_t next = 0; next < grouping->stack.count; next++) {
        uint32_t anchor = grouping->stack.items[next];
        const uint32_t *first = &grouping->children.first.items[anchor];
        for (uint32_t edge = first[0]; edge < first[1]; edge++) {
            uint32_t child = grouping->children.others.items[edge];
            if (labels[child] != NO_STEP)
                continue;
            labels[child] = labels[anchor];
            if (!array_push(&grouping->stack, child, err))
                return false;
        }
    }
    grouping->stack.count = 0;
    return true;
}

/* The steps have been written, so their array is free for a second label. */
static bool find_eager_ops(Grouping *grouping, Error *err) {
    StepRuns runs = {0};
    bool ok = spread_calls(grouping, err);
    for (uint32_t track = 0; ok && track < grouping->builder->data.count; track++)
        ok = write_runs(grouping, track, &runs, err) && eager_mark_types(grouping->builder, track, &runs, err);
    array_free(&runs);
    return ok;
}

/* ---- Steps that are found here ---- */

static bool group_anchors(Grouping *grouping, Error *err) {
    TraceBuilder *builder = grouping->builder;
    size_t count = graph_anchor_count(grouping->graph);
    bool ok = true;
    for (uint32_t track = 0; ok && track < builder->data.count; track++)
        ok = add_takeover_edges(grouping, track, err);
    if (!ok || !add_nesting_edges(grouping, err) || !parallel_for(2, index_edges, grouping, err))
        return false;
    array_free(&grouping->graph->edges);
    if (!array_resize(&grouping->steps, count, err))
        return false;
    for (size_t anchor = 0; anchor < count; anchor++)
        grouping->steps.items[anchor] = NO_STEP;
    for (size_t i = 0; ok && i < grouping->roots.list.count; i++)
        ok = try_root(grouping, &grouping->roots.list.items[i], err);
    ok = ok && (host_reached_tpu(grouping) || number_tpu_steps(grouping, err));
    ok = ok && (!builder->groups.count || parallel_for(builder->data.count, write_step_runs, grouping, err));
    return ok && (!calls_ops(&builder->trace) || find_eager_ops(grouping, err));
}

/* ---- Steps that came with the trace ---- */

static bool list_stored_groups(Grouping *grouping, Error *err) {
    TraceBuilder *builder = grouping->builder;
    for (size_t i = 0; i < grouping->marks.count; i++) {
        const Mark *mark = &grouping->marks.items[i];
        const char *name = type_of(grouping, mark)->step_name;
        const int64_t *number = mark->flags & MARK_STEP_NUM ? &mark->step_num : NULL;
        if (mark->stored_step != NO_STEP && (number || *name) &&
            !array_push(&builder->groups, group_stored(mark->stored_step, name, number), err))
            return false;
    }
    return builder_merge_stored_groups(builder, err);
}

bool grouping_run(TraceBuilder *builder, AnchorGraph *graph, Error *err) {
    CONTRAIL_SCOPE("group steps");
    Grouping grouping = {.builder = builder, .graph = graph};
    bool ok = gather_marks(&grouping, err);
    if (ok && !builder->grouped && grouping.marks.count)
        ok = roots_find(builder, &grouping.marks, graph, &grouping.roots, err) && group_anchors(&grouping, err);
    ok = ok && (builder->groups.count || list_stored_groups(&grouping, err));
    for (size_t track = 0; track < builder->data.count; track++) {
        array_free(&builder->data.items[track].anchors);
        array_free(&builder->data.items[track].marks);
    }
    array_free(&grouping.marks);
    array_free(&grouping.roots.list);
    array_free(&grouping.children.first);
    array_free(&grouping.children.others);
    array_free(&grouping.parents.first);
    array_free(&grouping.parents.others);
    array_free(&grouping.steps);
    array_free(&grouping.stack);
    buffer_free(&grouping.name);
    return ok;
}
