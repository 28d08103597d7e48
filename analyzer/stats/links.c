#include "analyzer/stats/links.h"

#include <contrail/record.h>

#include "analyzer/base/parallel.h"
#include "analyzer/base/sort.h"
#include "analyzer/model/cursor.h"
#include "analyzer/model/link_block.h"

/* With this many on both sides, an id is a constant and no link. It also bounds the links to 64 for each end. */
enum { TOO_MANY_ENDS = 64 };

enum { TARGETS_PER_TASK = 16384 };

/* One thread's links, until it is its turn to hand them over. */
typedef struct {
    TraceBuilder *builder;
    const AnchorGraph *graph;
    ARRAY(Edge) edges;
    Trace stored; /* Has only blocks of links. */
    ChunkBuffer *block;
    size_t next_source; /* Where its last task ended. */
} Join;

typedef struct {
    TraceBuilder *builder;
    AnchorGraph *graph;
    size_t parts_each;  /* Of each side, while they are sorted. */
    ARRAY(size_t) cuts; /* A task has the targets from one of these to the next. */
    atomic_size_t turn;
    size_t orphan_count; /* Of targets that found no source, which move to the front. */
    Join joins[PARALLEL_MAX_THREADS];
} Joining;

static bool key_before(const LinkEnd *a, const LinkEnd *b) {
    return a->domain != b->domain ? a->domain < b->domain : a->key < b->key;
}

/* Ends arrive in whatever order threads reach them, and the links must not depend on that. */
static bool end_before(const LinkEnd *a, const LinkEnd *b) {
    if (a->domain != b->domain || a->key != b->key)
        return key_before(a, b);
    return a->track != b->track ? a->track < b->track : a->row < b->row;
}
DEFINE_SORT(sort_ends, LinkEnd, end_before)

static bool sort_part(void *context, size_t task, int worker, Error *err) {
    const Joining *joining = context;
    LinkEnds *ends = task % 2 ? &joining->builder->targets : &joining->builder->sources;
    size_t part = task / 2, first = ends->count * part / joining->parts_each;
    (void)worker;
    return !ends->count || sort_ends(ends->items + first, ends->count * (part + 1) / joining->parts_each - first, err);
}

/* Each round merges the parts of the one before, whose order it finds at little cost. */
static bool sort_sides(Joining *joining, Error *err) {
    size_t most_ends = max_size(joining->builder->sources.count, joining->builder->targets.count);
    joining->parts_each = 1;
    while (joining->parts_each < (size_t)parallel_threads() && most_ends / joining->parts_each > TARGETS_PER_TASK)
        joining->parts_each *= 2;
    for (; joining->parts_each; joining->parts_each /= 2)
        if (!parallel_for(2 * joining->parts_each, sort_part, joining, err))
            return false;
    return true;
}

static uint64_t id_of(const Join *join, const LinkEnd *end) {
    return join->builder->trace.tracks.items[end->track].first_id + end->row;
}

static bool add_link(Join *join, const LinkEnd *source, const LinkEnd *target, Error *err) {
    const uint32_t *first = join->graph->first_anchor.items;
    if (source->track == target->track && source->row == target->row)
        return true;
    if (source->anchor != NO_ANCHOR && !join->builder->grouped) {
        Edge edge = {first[source->track] + source->anchor, first[target->track] + target->anchor};
        if (!array_push(&join->edges, edge, err))
            return false;
    }
    return link_block_add(&join->stored, join->block, id_of(join, source), id_of(join, target), err);
}

static bool link_all(Join *join, const LinkEnd *sources, size_t source_count, const LinkEnd *targets,
                     size_t target_count, Error *err) {
    if (targets->domain < DOMAIN_CONTEXTS) {
        sources += source_count - 1;
        source_count = 1;
    }
    if (source_count >= TOO_MANY_ENDS && target_count >= TOO_MANY_ENDS)
        return builder_report(join->builder, ISSUE_AMBIGUOUS_LINKS, 1, NULL, err);
    for (size_t i = 0; i < source_count; i++)
        for (size_t k = 0; k < target_count; k++)
            if (!add_link(join, &sources[i], &targets[k], err))
                return false;
    return true;
}

static size_t end_of_key(const LinkEnds *ends, size_t from, const LinkEnd *key) {
    while (from < ends->count && !key_before(key, &ends->items[from]))
        from++;
    return from;
}

static size_t first_from(const LinkEnds *ends, uint32_t domain, uint64_t key) {
    LinkEnd wanted = {.key = key, .domain = domain};
    size_t at;
    FIND_FIRST(at, ends->count, !key_before(&ends->items[at], &wanted));
    return at;
}

/* Leaves in `targets` those that found no source. */
static bool merge(Join *join, LinkEnds *targets, Error *err) {
    const LinkEnds *sources = &join->builder->sources;
    size_t orphans = 0, source = join->next_source;
    FIND_NEAR(source, sources->count, !key_before(&sources->items[source], targets->items));
    for (size_t target = 0, target_end; target < targets->count; target = target_end) {
        LinkEnd key = targets->items[target];
        while (source < sources->count && key_before(&sources->items[source], &key))
            source++;
        size_t source_end = end_of_key(sources, source, &key);
        target_end = end_of_key(targets, target + 1, &key);
        if (source == source_end) {
            memmove(&targets->items[orphans], &targets->items[target], (target_end - target) * sizeof key);
            orphans += target_end - target;
        } else if (!link_all(join, &sources->items[source], source_end - source, &targets->items[target],
                             target_end - target, err)) {
            return false;
        }
        source = source_end;
    }
    targets->count = orphans;
    join->next_source = source;
    return true;
}

static Join *start_join(Joining *joining, int worker, Error *err) {
    Join *join = &joining->joins[worker];
    if (!join->block)
        *join = (Join){joining->builder, joining->graph, .stored.blobs = joining->builder->trace.blobs,
                       .block = chunk_buffer_new(err)};
    return join->block ? join : NULL;
}

static bool hand_over(Joining *joining, Join *join, Error *err) {
    Trace *trace = &joining->builder->trace;
    bool ok = array_append(&joining->graph->edges, join->edges.items, join->edges.count, err) &&
              array_append(&trace->link_blocks, join->stored.link_blocks.items, join->stored.link_blocks.count, err);
    join->edges.count = join->stored.link_blocks.count = 0;
    return ok;
}

static bool merge_part(void *context, size_t task, int worker, Error *err) {
    Joining *joining = context;
    LinkEnd *all = joining->builder->targets.items;
    const size_t *cuts = &joining->cuts.items[task];
    LinkEnds targets = {.items = all + cuts[0], .count = cuts[1] - cuts[0]};
    Join *join = start_join(joining, worker, err);
    bool ok = join && merge(join, &targets, err) && link_block_flush(&join->stored, join->block, err);
    parallel_wait_turn(&joining->turn, task);
    ok = ok && hand_over(joining, join, err);
    memmove(all + joining->orphan_count, targets.items, targets.count * sizeof *all);
    joining->orphan_count += targets.count;
    parallel_pass_turn(&joining->turn);
    return ok;
}

static bool merge_sides(Joining *joining, Error *err) {
    LinkEnds *targets = &joining->builder->targets;
    bool ok = array_push(&joining->cuts, 0, err);
    for (size_t end = 0; ok && end < targets->count;) {
        array_trim();
        end = min_size(end + TARGETS_PER_TASK, targets->count);
        end = end_of_key(targets, end, &targets->items[end - 1]);
        ok = array_push(&joining->cuts, end, err);
    }
    ok = ok && parallel_for(joining->cuts.count - 1, merge_part, joining, err);
    targets->count = joining->orphan_count;
    return ok;
}

static uint32_t anchor_over(const TrackData *data, uint32_t row) {
    size_t after;
    FIND_FIRST(after, data->anchors.count, data->anchors.items[after].row > row);
    uint32_t anchor = after ? (uint32_t)(after - 1) : NO_ANCHOR;
    while (anchor != NO_ANCHOR && data->anchors.items[anchor].end_row <= row)
        anchor = data->anchors.items[anchor].parent;
    return anchor;
}

/* A source that met a target among its own children was left out of the join, yet may have another elsewhere. */
static bool adopt_orphans(Join *join, uint32_t track, const PairedKeys *keys, ChunkBuffer *buffer, Error *err) {
    LinkEnds *orphans = &join->builder->targets;
    size_t first = first_from(orphans, keys->domain, keys->least);
    if (first == orphans->count || orphans->items[first].domain != keys->domain ||
        orphans->items[first].key > keys->most)
        return true;
    if (!builder_load_chunk(join->builder, track, keys->chunk, COLUMN_BIT(COLUMN_FLOW_ID) | COLUMN_BIT(COLUMN_LINK),
                            buffer, err))
        return false;
    const Chunk *chunk = &buffer->chunk;
    for (uint32_t at = 0; at < chunk->count; at++) {
        if ((chunk->link[at] & ~LINK_FROM_PARENT) != FLOW_START)
            continue;
        LinkEnd source = {(uint64_t)chunk->flow_id[at], keys->domain, track, keys->chunk * CHUNK_ROWS + at, NO_ANCHOR};
        size_t match = first_from(orphans, source.domain, source.key);
        for (size_t end = end_of_key(orphans, match, &source); match < end; match++) {
            LinkEnd *orphan = &orphans->items[match];
            source.anchor = anchor_over(&join->builder->data.items[track], source.row);
            if (orphan->anchor != NO_ANCHOR && !add_link(join, &source, orphan, err))
                return false;
            orphan->anchor = NO_ANCHOR;
        }
    }
    return true;
}

static bool number_anchors(const TraceBuilder *builder, AnchorGraph *graph, Error *err) {
    uint64_t count = 0;
    for (size_t track = 0; track < builder->data.count; track++) {
        if (!array_push(&graph->first_anchor, (uint32_t)count, err))
            return false;
        count += builder->data.items[track].anchors.count;
    }
    if (count > INT32_MAX)
        return error_set(err, ERROR_LIMIT, "past a limit: a file may have 2 billion linked events");
    return array_push(&graph->first_anchor, (uint32_t)count, err);
}

bool links_join(TraceBuilder *builder, AnchorGraph *graph, Error *err) {
    CONTRAIL_SCOPE("join links");
    Joining joining = {.builder = builder, .graph = graph};
    Join *join = start_join(&joining, 0, err);
    ChunkBuffer *buffer = join ? chunk_buffer_new(err) : NULL;
    bool ok = buffer && number_anchors(builder, graph, err) && sort_sides(&joining, err) && merge_sides(&joining, err);
    array_free(&builder->sources);
    for (uint32_t track = 0; track < builder->data.count; track++)
        for (size_t i = 0; ok && i < builder->data.items[track].paired.count; i++)
            ok = adopt_orphans(join, track, &builder->data.items[track].paired.items[i], buffer, err);
    ok = ok && link_block_flush(&join->stored, join->block, err) && hand_over(&joining, join, err);
    array_free(&builder->targets);
    for (join = joining.joins; join < joining.joins + PARALLEL_MAX_THREADS; join++) {
        array_free(&join->edges);
        trace_free(&join->stored);
        chunk_buffer_free(join->block);
    }
    array_free(&joining.cuts);
    chunk_buffer_free(buffer);
    return ok;
}

void graph_free(AnchorGraph *graph) {
    array_free(&graph->first_anchor);
    array_free(&graph->edges);
}
