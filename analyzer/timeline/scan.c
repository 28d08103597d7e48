#include "analyzer/timeline/scan.h"

#include <stdlib.h>

#include "analyzer/simd/kernels.h"
#include "analyzer/timeline/gaps.h"
#include "analyzer/timeline/zoom.h"

enum {
    EVENT_COLUMNS = COLUMNS_ALL & ~(1 << COLUMN_ROW | 1 << COLUMN_OP_COVERED | 1 << COLUMN_HIDDEN),
    BATCH_COLUMNS = COLUMNS_TIME | 1 << COLUMN_LEVEL | 1 << COLUMN_TYPE,
};

struct Scan {
    const Trace *trace;
    ScanQuery query;
    ZoomShape shape;
    size_t next_chunk;

    /* What `buffer` holds. A trace's address may be reused by another, so it is its serial that is compared. */
    ChunkBuffer *buffer;
    uint64_t loaded_serial;
    size_t loaded_node;
    uint32_t loaded_columns;
    uint64_t first_row;
    bool is_summary;

    int32_t rows[COLUMN_ROOM];
    size_t row_count, next_row;
    Event event;
};

Scan *scan_new(Error *err) {
    Scan *scan = calloc(1, sizeof *scan);
    if (!scan) {
        error_memory(err);
        return NULL;
    }
    scan->buffer = chunk_buffer_new(err);
    if (scan->buffer)
        return scan;
    free(scan);
    return NULL;
}

void scan_free(Scan *scan) {
    if (scan)
        chunk_buffer_free(scan->buffer);
    free(scan);
}

void scan_start(Scan *scan, const Trace *trace, ScanQuery query) {
    scan->trace = trace;
    scan->query = query;
    scan->shape = zoom_shape(trace->tracks.items[query.track].count);
    scan->next_chunk = scan->row_count = scan->next_row = 0;
}

static bool load(Scan *scan, size_t tier, size_t position, uint32_t columns, Error *err) {
    const Trace *trace = scan->trace;
    size_t node = trace->tracks.items[scan->query.track].first_node + scan->shape.tiers[tier].first + position;
    scan->is_summary = tier > 0;
    scan->first_row = position * CHUNK_ROWS;
    columns |= tier ? COLUMN_BIT(COLUMN_ROW) : 0;
    if (scan->loaded_serial == trace->serial && scan->loaded_node == node && !(columns & ~scan->loaded_columns))
        return true;
    scan->loaded_serial = 0;
    if (!chunk_load(scan->buffer, trace->blobs, &trace->nodes.items[node], columns, err))
        return false;
    scan->loaded_serial = trace->serial;
    scan->loaded_node = node;
    scan->loaded_columns = columns;
    if (!tier && columns & COLUMN_BIT(COLUMN_HIDDEN))
        zoom_count_hidden(&scan->buffer->chunk);
    return true;
}

/* Moves past the largest node at `next_chunk` that is outside the window or can answer the query, and lists its rows.
 */
static bool advance(Scan *scan, uint32_t columns, Error *err) {
    const Node *nodes = &scan->trace->nodes.items[scan->trace->tracks.items[scan->query.track].first_node];
    bool thinned = scan->query.slot_ps > 0;
    int32_t level = thinned ? zoom_level(scan->query.slot_ps) : !scan->query.with_hidden;
    scan->row_count = scan->next_row = 0;
    for (size_t tier = scan->shape.tier_count; tier-- > 0;) {
        size_t each = scan->shape.tiers[tier].chunks_each, position = scan->next_chunk / each;
        const Node *node = &nodes[scan->shape.tiers[tier].first + position];
        bool inside = gaps_may_touch(node, scan->query.window);
        if (scan->next_chunk % each || (inside && tier && (!thinned || node->least_level > level)))
            continue;
        scan->next_chunk = node->span.start_ps > scan->query.window.end_ps ? SIZE_MAX : scan->next_chunk + each;
        if (!inside)
            break;
        if (!load(scan, tier, position, columns, err))
            return false;
        const Chunk *chunk = &scan->buffer->chunk;
        scan->row_count = kernels()->select_in_window(chunk->start, chunk->dur, chunk->level, chunk->count,
                                                      scan->query.window, level, scan->rows);
        break;
    }
    return true;
}

static const Event *read_row(Scan *scan, size_t at, bool whole) {
    const Chunk *chunk = &scan->buffer->chunk;
    uint64_t id = scan->trace->tracks.items[scan->query.track].first_id +
                  (scan->is_summary ? (uint64_t)chunk->row[at] : scan->first_row + at);
    int32_t link = chunk->link[at];
    scan->event = (Event){
        .id = id,
        .parent_id = whole && chunk->parent[at] ? id - (uint32_t)chunk->parent[at] : NO_EVENT,
        .start_ps = chunk->start[at],
        .dur_ps = chunk->dur[at],
        .self_ps = whole ? chunk->dur[at] - chunk->covered[at] : 0,
        .track = scan->query.track,
        .type = (uint32_t)chunk->type[at],
        .step_id = chunk->step[at] - 1,
        .depth = chunk->depth[at],
        .linked_from_parent = link & LINK_FROM_PARENT,
        .flow = (FlowDirection)(link & LINK_FLOW_MASK),
        .flow_category = (uint32_t)link >> LINK_CATEGORY_SHIFT,
        .flow_id = link & LINK_FLOW_MASK ? (uint64_t)chunk->flow_id[at] : 0,
        .source_offset = whole ? (uint64_t)chunk->source[at] : 0,
        .values = {chunk->values[0][at], chunk->values[1][at], chunk->values[2][at]},
    };
    return &scan->event;
}

static bool check_type(const Scan *scan, uint32_t type, Error *err) {
    return type < scan->trace->types.count ||
           error_set(err, ERROR_BAD_INDEX, "the index is damaged: an event has no name");
}

bool scan_next(Scan *scan, const Event **event, Error *err) {
    *event = NULL;
    while (scan->next_row == scan->row_count) {
        if (scan->next_chunk >= scan->shape.tiers[0].count)
            return true;
        if (!advance(scan, scan->query.slot_ps > 0 ? ZOOM_COLUMNS : EVENT_COLUMNS, err))
            return false;
    }
    *event = read_row(scan, (size_t)scan->rows[scan->next_row++], scan->query.slot_ps <= 0);
    return check_type(scan, (*event)->type, err);
}

bool scan_next_batch(Scan *scan, uint32_t columns, ScanBatch *batch, Error *err) {
    for (scan->row_count = 0; !scan->row_count && scan->next_chunk < scan->shape.tiers[0].count;)
        if (!advance(scan, columns | BATCH_COLUMNS, err))
            return false;
    *batch = (ScanBatch){&scan->buffer->chunk, scan->rows, scan->row_count, scan->first_row, scan->is_summary};
    uint32_t last_type = 0;
    for (size_t i = 0; i < batch->count; i++)
        last_type = (uint32_t)max_size(last_type, (uint32_t)batch->chunk->type[batch->rows[i]]);
    return !batch->count || check_type(scan, last_type, err);
}

size_t scan_count_chunks(const Trace *trace, uint32_t track, Span window) {
    const Node *chunks = &trace->nodes.items[trace->tracks.items[track].first_node];
    size_t count = chunk_count_of(trace->tracks.items[track].count), first, end;
    FIND_FIRST(first, count, chunks[first].span.start_ps >= window.start_ps);
    FIND_FIRST(end, count, chunks[end].span.start_ps > window.end_ps);
    return end - first;
}

bool scan_find(Scan *scan, const Trace *trace, uint64_t id, const Event **event, Error *err) {
    uint32_t track = trace_track_of(trace, id);
    *event = NULL;
    scan->next_chunk = SIZE_MAX;
    scan->row_count = scan->next_row = 0;
    if (track == trace->tracks.count)
        return true;
    uint64_t row = id - trace->tracks.items[track].first_id;
    scan->trace = trace;
    scan->query.track = track;
    if (!load(scan, 0, row / CHUNK_ROWS, EVENT_COLUMNS, err))
        return false;
    *event = read_row(scan, row % CHUNK_ROWS, true);
    return check_type(scan, (*event)->type, err);
}
