/* chunk.h: consecutive events of one track as columns, and their packed form in a BlobStore.
 * Every chunk of a track but its last is full, so a row's chunk is row / CHUNK_ROWS. */
#pragma once

#include "analyzer/model/event.h"

enum { CHUNK_ROWS = 4096 };

typedef enum {
    COLUMN_START,
    COLUMN_DUR,
    COLUMN_COVERED,    /* The union of its children: duration less self time. */
    COLUMN_OP_COVERED, /* The same among ops alone, on their own clock. */
    COLUMN_SOURCE,
    COLUMN_FLOW_ID,                          /* Means nothing in a row without a flow. */
    COLUMN_VALUE,                            /* VALUE_COUNT columns. */
    COLUMN_ROW = COLUMN_VALUE + VALUE_COUNT, /* Only in zoom summaries, whose rows are not consecutive. */
    WIDE_COLUMNS,
    COLUMN_TYPE = WIDE_COLUMNS,
    COLUMN_PARENT, /* How many rows back, unsigned; 0 for none. */
    COLUMN_DEPTH,
    COLUMN_LEVEL,  /* See timeline/zoom.h. */
    COLUMN_LINK,   /* LINK_ bits. */
    COLUMN_STEP,   /* 1 + the step id; 0 for none. */
    COLUMN_HIDDEN, /* Stored only in zoom summaries: the hidden events before it in its own chunk. */
    COLUMN_COUNT,
} Column;

#define COLUMN_BIT(column) (1U << (column))
enum {
    COLUMNS_ALL = (1 << COLUMN_COUNT) - 1,
    COLUMNS_TIME = 1 << COLUMN_START | 1 << COLUMN_DUR,
    COLUMNS_VALUES = ((1 << VALUE_COUNT) - 1) << COLUMN_VALUE,
};

enum { LINK_FLOW_MASK = 3, LINK_FROM_PARENT = 4, LINK_CATEGORY_SHIFT = 3 };

/* Rows are padded so that the columns fall on different cache sets. */
enum { COLUMN_ROOM = CHUNK_ROWS + 16 };

typedef struct {
    size_t count;
    uint32_t present; /* The COLUMN_BITs that hold data. */
    union {
        struct {
            int64_t start[COLUMN_ROOM], dur[COLUMN_ROOM], covered[COLUMN_ROOM], op_covered[COLUMN_ROOM];
            int64_t source[COLUMN_ROOM], flow_id[COLUMN_ROOM], values[VALUE_COUNT][COLUMN_ROOM], row[COLUMN_ROOM];
        };
        int64_t wide[WIDE_COLUMNS][COLUMN_ROOM];
    };
    union {
        struct {
            int32_t type[COLUMN_ROOM], parent[COLUMN_ROOM], depth[COLUMN_ROOM];
            int32_t level[COLUMN_ROOM], link[COLUMN_ROOM], step[COLUMN_ROOM], hidden[COLUMN_ROOM];
        };
        int32_t narrow[COLUMN_COUNT - WIDE_COLUMNS][COLUMN_ROOM];
    };
} Chunk;

static inline size_t chunk_count_of(uint64_t rows) { return (rows + CHUNK_ROWS - 1) / CHUNK_ROWS; }
static inline Span chunk_span(const Chunk *chunk, size_t at) {
    return (Span){chunk->start[at], chunk->start[at] + chunk->dur[at]};
}

/* A chunk, and room to pack or unpack it. */
typedef struct {
    ByteArray bytes;
    Chunk chunk;
} ChunkBuffer;

ChunkBuffer *chunk_buffer_new(Error *err);
void chunk_buffer_free(ChunkBuffer *buffer);

/* Stores those of `columns` that are present. COLUMN_COVERED needs the parents and durations beside it, and
 * COLUMN_FLOW_ID the links. */
bool chunk_store(const Chunk *chunk, uint32_t columns, ByteArray *scratch, BlobStore *blobs, int64_t *blob, Error *err);
/* Loads `columns` of a node. Those that were not stored are zeroed, and left out of `present`. */
bool chunk_load(ChunkBuffer *buffer, BlobStore *blobs, const Node *node, uint32_t columns, Error *err);
/* The same without the zeroing. */
bool chunk_load_stored(ChunkBuffer *buffer, BlobStore *blobs, const Node *node, uint32_t columns, Error *err);

/* Zeroes `rows` rows of the `columns` that are not present, and marks them present. */
void chunk_add_columns(Chunk *chunk, uint32_t columns, size_t rows);
/* Appends the listed rows of `from`, in `columns`, to `to`, which may be `from` emptied. Rows are ascending. */
void chunk_gather(Chunk *to, const Chunk *from, const int32_t *rows, size_t count, uint32_t columns);
