#include "analyzer/model/chunk.h"

#include <stdlib.h>

#include "analyzer/simd/kernels.h"

_Static_assert((int)PACK_SLACK <= (int)BLOB_SLACK, "the kernels run past the end of a blob");

/* A blob is this header and then the packed columns in order. One of size 0 is absent. */
typedef struct {
    uint32_t count, flow_count;
    uint32_t sizes[COLUMN_COUNT];
} Header;

enum { FLOW_CATEGORIES = 64 };

static bool ascends(int column) { return column == COLUMN_START || column == COLUMN_SOURCE || column == COLUMN_ROW; }

/* What a parent has covered is stored less the durations of its children in the chunk, which leaves 0 in nearly every
 * row. `sign` is -1 to take those off and 1 to put them back. */
static void shift_covered(const Chunk *chunk, int64_t sign, int64_t *covered) {
    for (size_t at = 0; at < chunk->count; at++) {
        size_t back = (uint32_t)chunk->parent[at];
        bool here = back - 1 < at;
        int64_t *parent = &covered[here ? at - back : at];
        *parent = (int64_t)((uint64_t)*parent + (here ? (uint64_t)sign * (uint64_t)chunk->dur[at] : 0));
    }
}

static size_t flow_category(const Chunk *chunk, size_t at) {
    return ((uint32_t)chunk->link[at] >> LINK_CATEGORY_SHIFT) % FLOW_CATEGORIES;
}

/* Flow ids are stored only for rows that have a flow, each less the one before it of its category. */
static size_t thin_flows(const Chunk *chunk, int64_t *steps) {
    uint64_t last[FLOW_CATEGORIES] = {0};
    size_t count = 0;
    for (size_t at = 0; at < chunk->count; at++) {
        if (chunk->link[at] & LINK_FLOW_MASK) {
            steps[count++] = (int64_t)((uint64_t)chunk->flow_id[at] - last[flow_category(chunk, at)]);
            last[flow_category(chunk, at)] = (uint64_t)chunk->flow_id[at];
        }
    }
    return count;
}

static void restore_flows(Chunk *chunk, const int64_t *steps) {
    uint64_t last[FLOW_CATEGORIES] = {0};
    for (size_t at = 0; at < chunk->count; at++)
        chunk->flow_id[at] =
            chunk->link[at] & LINK_FLOW_MASK ? (int64_t)(last[flow_category(chunk, at)] += (uint64_t)*steps++) : 0;
}

static size_t pack_column(const Chunk *chunk, int column, Header *header, uint8_t *out) {
    int64_t changed[CHUNK_ROWS];
    if (column >= WIDE_COLUMNS)
        return kernels()->pack32(chunk->narrow[column - WIDE_COLUMNS], chunk->count, out);
    if (column == COLUMN_FLOW_ID) {
        header->flow_count = (uint32_t)thin_flows(chunk, changed);
        return kernels()->pack64(changed, header->flow_count, false, out);
    }
    if (column != COLUMN_COVERED)
        return kernels()->pack64(chunk->wide[column], chunk->count, ascends(column), out);
    memcpy(changed, chunk->covered, chunk->count * sizeof *changed);
    shift_covered(chunk, -1, changed);
    return kernels()->pack64(changed, chunk->count, false, out);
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
        header.sizes[column] = (uint32_t)pack_column(chunk, column, &header, scratch->items + size);
        size += header.sizes[column];
    }
    memcpy(scratch->items, &header, sizeof header);
    return blobs->put(blobs, scratch->items, size, blob, err);
}

static size_t unpack_column(Chunk *chunk, int column, const Header *header, const uint8_t *in, int64_t *flow_steps) {
    size_t size = header->sizes[column];
    if (column >= WIDE_COLUMNS)
        return kernels()->unpack32(in, size, chunk->count, chunk->narrow[column - WIDE_COLUMNS]);
    if (column == COLUMN_FLOW_ID)
        return kernels()->unpack64(in, size, header->flow_count, false, flow_steps);
    return kernels()->unpack64(in, size, chunk->count, ascends(column), chunk->wide[column]);
}

static bool unpack(Chunk *chunk, const ByteArray *bytes, uint32_t columns) {
    Header header;
    int64_t flow_steps[CHUNK_ROWS];
    uint32_t found = 0;
    if (bytes->count < sizeof header)
        return false;
    memcpy(&header, bytes->items, sizeof header);
    if (header.count > CHUNK_ROWS || header.flow_count > header.count)
        return false;
    chunk->count = header.count;
    columns |= columns & COLUMN_BIT(COLUMN_COVERED) ? COLUMN_BIT(COLUMN_PARENT) | COLUMN_BIT(COLUMN_DUR) : 0;
    columns |= columns & COLUMN_BIT(COLUMN_FLOW_ID) ? COLUMN_BIT(COLUMN_LINK) : 0;
    size_t at = sizeof header;
    for (int column = 0; column < COLUMN_COUNT; at += header.sizes[column++]) {
        size_t size = header.sizes[column];
        if (size > bytes->count - at)
            return false;
        if (!size || !(columns & COLUMN_BIT(column)))
            continue;
        if (unpack_column(chunk, column, &header, bytes->items + at, flow_steps) != size)
            return false;
        found |= COLUMN_BIT(column);
    }
    if (found & COLUMN_BIT(COLUMN_COVERED))
        shift_covered(chunk, 1, chunk->covered);
    if (found & COLUMN_BIT(COLUMN_FLOW_ID))
        restore_flows(chunk, flow_steps);
    chunk->present |= found;
    return true;
}

static bool load_blob(ChunkBuffer *buffer, BlobStore *blobs, int64_t blob, uint32_t columns, Error *err) {
    return blobs->get(blobs, blob, &buffer->bytes, err) &&
           (unpack(&buffer->chunk, &buffer->bytes, columns) ||
            error_set(err, ERROR_BAD_INDEX, "the index is damaged: a chunk of events does not unpack"));
}

bool chunk_load_stored(ChunkBuffer *buffer, BlobStore *blobs, const Node *node, uint32_t columns, Error *err) {
    bool has_steps = node->step_blob && columns & COLUMN_BIT(COLUMN_STEP);
    buffer->chunk.present = 0;
    return (!has_steps || load_blob(buffer, blobs, node->step_blob, columns, err)) &&
           load_blob(buffer, blobs, node->blob, columns, err);
}

bool chunk_load(ChunkBuffer *buffer, BlobStore *blobs, const Node *node, uint32_t columns, Error *err) {
    Chunk *chunk = &buffer->chunk;
    if (!chunk_load_stored(buffer, blobs, node, columns, err))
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
