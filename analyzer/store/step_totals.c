#include "analyzer/store/step_totals.h"

static size_t find_rows(const Chunk *chunk, const Map *steps, int32_t *rows) {
    size_t count = 0;
    bool wanted = false;
    for (size_t at = 0; at < chunk->count; at++) {
        if (!at || chunk->step[at] != chunk->step[at - 1])
            wanted = chunk->step[at] > 0 && map_get(steps, (uint64_t)chunk->step[at] - 1) != MAP_MISSING;
        rows[count] = (int32_t)at;
        count += wanted;
    }
    return count;
}

static bool add_node(const Trace *trace, const Node *node, const Map *steps, ChunkBuffer *buffer, Totals *totals,
                     Error *err) {
    Chunk *chunk = &buffer->chunk;
    int32_t rows[CHUNK_ROWS];
    if (!chunk_load(buffer, trace->blobs, &(Node){.blob = node->step_blob}, COLUMN_BIT(COLUMN_STEP), err))
        return false;
    size_t count = find_rows(chunk, steps, rows);
    if (!count)
        return true;
    if (!chunk_load(buffer, trace->blobs, node, TOTALS_COLUMNS, err))
        return false;
    chunk->count = 0;
    chunk_gather(chunk, chunk, rows, count, TOTALS_COLUMNS);
    for (size_t at = 0; at < count; at++)
        if ((uint32_t)chunk->type[at] >= totals->count)
            return error_set(err, ERROR_BAD_INDEX, "the index is damaged: an event has no name");
    totals_add_chunk(totals, chunk);
    return true;
}

bool step_totals(const Trace *trace, const Map *steps, Totals *totals, Error *err) {
    ChunkBuffer *buffer = chunk_buffer_new(err);
    bool ok = buffer && totals_extend(totals, trace->types.count, err);
    for (size_t i = 0; ok && steps->count && i < trace->nodes.count; i++)
        ok = !trace->nodes.items[i].step_blob || add_node(trace, &trace->nodes.items[i], steps, buffer, totals, err);
    chunk_buffer_free(buffer);
    return ok;
}
