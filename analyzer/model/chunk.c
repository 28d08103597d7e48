#include "analyzer/model/chunk.h"

#include <stdlib.h>

#include "analyzer/simd/kernels.h"

_Static_assert((int)PACK_SLACK <= (int)BLOB_SLACK, "the kernels run past the end of a blob");

/* A blob is this header and then the packed columns in order. One of size 0 is absent. */
typedef struct {
    uint32_t count;
    uint32_t sizes[COLUMN_COUNT];
} Header;

static bool ascends(int column) {
    return column == COLUMN_START || column == COLUMN_SOURCE || column == COLUMN_FLOW_ID || column == COLUMN_ROW;
}

ChunkBuffer *chunk_buffer_new(Error *err) {
    ChunkBuffer *buffer = malloc(sizeof *buffer);
    if (!buffer) {
        error_memory(err);
        return NULL;
    }
    buffer->bytes = (ByteArray){0};
    buffer->chunk.count = buffer->chunk.present = 0;
    return buffer;
}

void chunk_buffer_free(ChunkBuffer *buffer) {
    if (buffer)
        array_free(&buffer->bytes);
    free(buffer);
}

bool chunk_store(const Chunk *chunk, uint32_t columns, ByteArray *scratch, BlobStore *blobs, int64_t *blob,
                 Error *err) {
    Header header = {.count = (uint32_t)chunk->count};
    size_t size = sizeof header;
    if (!array_reserve(scratch, size + COLUMN_COUNT * PACK_BOUND(chunk->count, 8) + BLOB_SLACK, err))
        return false;
    for (int column = 0; column < COLUMN_COUNT; column++) {
        if (!(columns & chunk->present & COLUMN_BIT(column)))
            continue;
        uint8_t *out = scratch->items + size;
        size_t packed = column < WIDE_COLUMNS
                            ? kernels()->pack64(chunk->wide[column], chunk->count, ascends(column), out)
                            : kernels()->pack32(chunk->narrow[column - WIDE_COLUMNS], chunk->count, out);
        header.sizes[column] = (uint32_t)packed;
        size += packed;
    }
    memcpy(scratch->items, &header, sizeof header);
    return blobs->put(blobs, scratch->items, size, blob, err);
}

static bool unpack(Chunk *chunk, const ByteArray *bytes, uint32_t columns) {
    Header header;
    if (bytes->count < sizeof header)
        return false;
    memcpy(&header, bytes->items, sizeof header);
    if (header.count > CHUNK_ROWS)
        return false;
    chunk->count = header.count;
    size_t at = sizeof header;
    for (int column = 0; column < COLUMN_COUNT; at += header.sizes[column++]) {
        size_t size = header.sizes[column];
        if (size > bytes->count - at)
            return false;
        if (!size || !(columns & COLUMN_BIT(column)))
            continue;
        const uint8_t *in = bytes->items + at;
        size_t used = column < WIDE_COLUMNS
                          ? kernels()->unpack64(in, size, chunk->count, ascends(column), chunk->wide[column])
                          : kernels()->unpack32(in, size, chunk->count, chunk->narrow[column - WIDE_COLUMNS]);
        if (used != size)
            return false;
        chunk->present |= COLUMN_BIT(column);
    }
    return true;
}

static bool load_blob(ChunkBuffer *buffer, BlobStore *blobs, int64_t blob, uint32_t columns, Error *err) {
    return blobs->get(blobs, blob, &buffer->bytes, err) &&
           (unpack(&buffer->chunk, &buffer->bytes, columns) ||
            error_set(err, ERROR_BAD_INDEX, "the index is damaged: a chunk of events does not unpack"));
}

bool chunk_load(ChunkBuffer *buffer, BlobStore *blobs, const Node *node, uint32_t columns, Error *err) {
    Chunk *chunk = &buffer->chunk;
    chunk->present = 0;
    if (node->step_blob && columns & COLUMN_BIT(COLUMN_STEP) &&
        !load_blob(buffer, blobs, node->step_blob, columns, err))
        return false;
    if (!load_blob(buffer, blobs, node->blob, columns, err))
        return false;
    uint32_t stored = chunk->present;
    chunk_add_columns(chunk, columns, chunk->count);
    chunk->present = stored;
    return true;
}

void chunk_add_columns(Chunk *chunk, uint32_t columns, size_t rows) {
    for (uint32_t absent = columns & ~chunk->present; absent; absent &= absent - 1) {
        int column = __builtin_ctz(absent);
        if (column < WIDE_COLUMNS)
            memset(chunk->wide[column], 0, rows * sizeof(int64_t));
        else
            memset(chunk->narrow[column - WIDE_COLUMNS], 0, rows * sizeof(int32_t));
    }
    chunk->present |= columns;
}

void chunk_gather(Chunk *to, const Chunk *from, const int32_t *rows, size_t count, uint32_t columns) {
    for (uint32_t left = columns; left; left &= left - 1) {
        int column = __builtin_ctz(left), narrow = column - WIDE_COLUMNS;
        if (column < WIDE_COLUMNS)
            for (size_t i = 0; i < count; i++)
                to->wide[column][to->count + i] = from->wide[column][rows[i]];
        else
            for (size_t i = 0; i < count; i++)
                to->narrow[narrow][to->count + i] = from->narrow[narrow][rows[i]];
    }
    to->present |= from->present & columns;
    to->count += count;
}
