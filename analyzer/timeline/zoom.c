#include "analyzer/timeline/zoom.h"

#include "analyzer/simd/kernels.h"

enum { LEVELS = 65, SUMMARY_COLUMNS = ZOOM_COLUMNS | 1 << COLUMN_HIDDEN | 1 << COLUMN_ROW };

ZoomShape zoom_shape(uint64_t row_count) {
    ZoomShape shape = {0};
    size_t chunks = chunk_count_of(row_count), each = 1;
    for (bool more = true; more; shape.tier_count++) {
        size_t count = (chunks + each - 1) / each;
        shape.tiers[shape.tier_count].first = shape.node_count;
        shape.tiers[shape.tier_count].count = count;
        shape.tiers[shape.tier_count].chunks_each = each;
        shape.node_count += count;
        each *= shape.tier_count ? ZOOM_FANOUT : 1;
        more = count > 1;
    }
    return shape;
}

void zoom_count_hidden(Chunk *chunk) {
    int32_t hidden = 0;
    for (size_t at = 0; at < chunk->count; at++) {
        chunk->hidden[at] = hidden;
        hidden += !chunk->level[at];
    }
    chunk->present |= COLUMN_BIT(COLUMN_HIDDEN);
}

/* Neighbours often have one level, and would wait for each other's count if they shared a table. */
static void count_levels(const Chunk *chunk, size_t at_level[LEVELS]) {
    uint32_t counts[4][LEVELS] = {0};
    size_t at = 0;
    for (; at + 4 <= chunk->count; at += 4)
        for (size_t i = 0; i < 4; i++)
            counts[i][chunk->level[at + i]]++;
    for (; at < chunk->count; at++)
        counts[0][chunk->level[at]]++;
    for (int level = 0; level < LEVELS; level++)
        at_level[level] = counts[0][level] + counts[1][level] + counts[2][level] + counts[3][level];
}

/* Cuts the chunk down to its highest levels, none below node->least_level, and stores it. */
static bool store_summary(ChunkBuffer *buffer, bool number_rows, int64_t first_row, Node *node, BlobStore *blobs,
                          Error *err) {
    Chunk *chunk = &buffer->chunk;
    size_t at_level[LEVELS], kept = 0;
    count_levels(chunk, at_level);
    int32_t least = LEVELS;
    while (least > node->least_level && kept + at_level[least - 1] <= ZOOM_ROWS)
        kept += at_level[--least];
    node->least_level = least;

    int32_t rows[COLUMN_ROOM];
    size_t count = kernels()->select_at_least(chunk->level, chunk->count, least, rows);
    chunk->count = 0;
    chunk_gather(chunk, chunk, rows, count, SUMMARY_COLUMNS & chunk->present);
    for (size_t i = 0; number_rows && i < count; i++)
        chunk->row[i] = first_row + rows[i];
    chunk->present |= COLUMN_BIT(COLUMN_ROW);
    return chunk_store(chunk, SUMMARY_COLUMNS, &buffer->bytes, blobs, &node->blob, err);
}

bool zoom_summarize_chunk(Node *nodes, const ZoomShape *shape, size_t number, ChunkBuffer *buffer, bool has_hidden,
                          BlobStore *blobs, Error *err) {
    if (shape->tier_count < 2)
        return true;
    Node *summary = &nodes[shape->tiers[1].first + number];
    if (has_hidden)
        zoom_count_hidden(&buffer->chunk);
    *summary = (Node){.span = nodes[number].span, .least_level = 1};
    return store_summary(buffer, true, (int64_t)(number * CHUNK_ROWS), summary, blobs, err);
}

static bool summarize_nodes(const Node *children, size_t count, Node *summary, ChunkBuffer *child, ChunkBuffer *all,
                            BlobStore *blobs, Error *err) {
    int32_t rows[COLUMN_ROOM];
    *summary = (Node){.span = SPAN_NONE};
    for (size_t i = 0; i < count; i++) {
        summary->span = span_join(summary->span, children[i].span);
        summary->least_level = (int32_t)max_i64(summary->least_level, children[i].least_level);
    }
    all->chunk.count = all->chunk.present = 0;
    for (size_t i = 0; i < count; i++) {
        if (!chunk_load(child, blobs, &children[i], SUMMARY_COLUMNS, err))
            return false;
        size_t found = kernels()->select_at_least(child->chunk.level, child->chunk.count, summary->least_level, rows);
        chunk_gather(&all->chunk, &child->chunk, rows, found, SUMMARY_COLUMNS);
    }
    return store_summary(all, false, 0, summary, blobs, err);
}

bool zoom_summarize_track(Node *nodes, const ZoomShape *shape, BlobStore *blobs, Error *err) {
    if (shape->tier_count < 3)
        return true;
    ChunkBuffer *child = chunk_buffer_new(err), *all = child ? chunk_buffer_new(err) : NULL;
    bool ok = all != NULL;
    for (size_t tier = 2; tier < shape->tier_count; tier++) {
        const Node *below = &nodes[shape->tiers[tier - 1].first];
        for (size_t i = 0; ok && i < shape->tiers[tier].count; i++) {
            size_t first = i * ZOOM_FANOUT, count = min_size(ZOOM_FANOUT, shape->tiers[tier - 1].count - first);
            ok = summarize_nodes(below + first, count, &nodes[shape->tiers[tier].first + i], child, all, blobs, err);
        }
    }
    chunk_buffer_free(child);
    chunk_buffer_free(all);
    return ok;
}
