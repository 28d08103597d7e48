#include "analyzer/model/link_block.h"

bool link_block_add(Trace *trace, ChunkBuffer *buffer, uint64_t from_id, uint64_t to_id, Error *err) {
    Chunk *chunk = &buffer->chunk;
    chunk->wide[COLUMN_LINK_FROM][chunk->count] = (int64_t)from_id;
    chunk->wide[COLUMN_LINK_TO][chunk->count] = (int64_t)to_id;
    return ++chunk->count < CHUNK_ROWS || link_block_flush(trace, buffer, err);
}

static void find_range(const int64_t *ids, size_t count, uint64_t *least, uint64_t *most) {
    int64_t low = INT64_MAX, high = 0;
    for (size_t i = 0; i < count; i++) {
        low = min_i64(low, ids[i]);
        high = max_i64(high, ids[i]);
    }
    *least = (uint64_t)low;
    *most = (uint64_t)high;
}

bool link_block_flush(Trace *trace, ChunkBuffer *buffer, Error *err) {
    Chunk *chunk = &buffer->chunk;
    LinkBlock block = {0};
    if (!chunk->count)
        return true;
    find_range(chunk->wide[COLUMN_LINK_FROM], chunk->count, &block.least_from, &block.most_from);
    find_range(chunk->wide[COLUMN_LINK_TO], chunk->count, &block.least_to, &block.most_to);
    chunk->present = LINK_BLOCK_COLUMNS;
    bool ok = chunk_store(chunk, LINK_BLOCK_COLUMNS, &buffer->bytes, trace->blobs, &block.blob, err) &&
              array_push(&trace->link_blocks, block, err);
    chunk->count = 0;
    return ok;
}
