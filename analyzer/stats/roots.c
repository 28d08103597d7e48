#include "analyzer/stats/roots.h"

#include "analyzer/base/sort.h"
#include "analyzer/model/track_writer.h"

static bool root_before(const Root *a, const Root *b) {
    return a->level != b->level ? a->level > b->level : span_before(a->mark->span, b->mark->span);
}
DEFINE_SORT(sort_roots, Root, root_before)

static bool iteration_before(const Root *a, const Root *b) {
    if (a->mark->run_id != b->mark->run_id)
        return a->mark->run_id < b->mark->run_id;
    return a->mark->iter_num != b->mark->iter_num ? a->mark->iter_num < b->mark->iter_num : root_before(a, b);
}
DEFINE_SORT(sort_iterations, Root, iteration_before)

static bool is_pipeline(const Map *pipeline_runs, const Mark *mark) {
    return mark->flags & MARK_RUN_ID && map_get(pipeline_runs, (uint64_t)mark->run_id) != MAP_MISSING;
}

/* `parts` are the executor's events of the function runs that loop. */
static bool add_iterations(Root *parts, size_t count, AnchorGraph *graph, Roots *roots, Error *err) {
    if (!sort_iterations(parts, count, err))
        return false;
    for (size_t i = 0, first = 0; i < count; i++) {
        const Mark *mark = parts[i].mark;
        first = mark->run_id == parts[first].mark->run_id && mark->iter_num == parts[first].mark->iter_num ? first : i;
        Edge edge = {parts[first].mark->anchor, mark->anchor};
        if (first == i ? !array_push(&roots->list, parts[i], err) : !array_push(&graph->edges, edge, err))
            return false;
    }
    return true;
}

static bool has_annotated_steps(const TraceBuilder *builder, const Marks *marks) {
    for (size_t i = 0; i < marks->count; i++)
        if (builder->trace.types.items[marks->items[i].type].flags & TYPE_NAMED_ROOT)
            return true;
    return false;
}

bool roots_find(TraceBuilder *builder, const Marks *marks, AnchorGraph *graph, Roots *roots, Error *err) {
    Map pipeline_runs = {0}, loops = {0};
    ARRAY(Root) parts = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < marks->count; i++)
        if (marks->items[i].flags & MARK_PIPELINE_RUN)
            ok = map_put(&pipeline_runs, (uint64_t)marks->items[i].run_id, 0, err);
    for (size_t i = 0; ok && i < marks->count; i++) {
        const Mark *mark = &marks->items[i];
        if (mark->flags & MARK_ITERATION && mark->iter_num != 0 && !is_pipeline(&pipeline_runs, mark))
            ok = map_put(&loops, (uint64_t)mark->run_id, 0, err);
    }
    /* A loop may be the training loop or an RNN's. Only on a device do its iterations give steps at all. */
    bool annotated = loops.count && has_annotated_steps(builder, marks);
    if (annotated && builder->info.device_type == DEVICE_CPU)
        map_free(&loops);
    roots->are_iterations = loops.count > 0;
    ok = ok && builder_report(builder, ISSUE_LOOP_STEPS, annotated && roots->are_iterations, NULL, err);
    for (size_t i = 0; ok && i < marks->count; i++) {
        Root root = {&marks->items[i],
                     roots->are_iterations ? 0 : builder->trace.types.items[marks->items[i].type].root_level};
        if (root.level > 0 && !is_pipeline(&pipeline_runs, root.mark))
            ok = array_push(&roots->list, root, err);
        else if (root.mark->flags & MARK_ITERATION && map_get(&loops, (uint64_t)root.mark->run_id) != MAP_MISSING)
            ok = array_push(&parts, root, err);
    }
    ok = ok && add_iterations(parts.items, parts.count, graph, roots, err) &&
         sort_roots(roots->list.items, roots->list.count, err);
    array_free(&parts);
    map_free(&pipeline_runs);
    map_free(&loops);
    return ok;
}
