/* zoom.h: what a track looks like at a coarse scale, at a cost that follows pixels rather than events.
 *
 * Level n stands for slots of 2^(n-1) ps, aligned to that size. An event is shown at level n if it is at least a slot
 * long, or if it is the first of its siblings to start in its slot and their parent, if any, is a slot long. Shown at
 * one level means shown at all finer ones, so an event stores just its highest level (0 if it is hidden), and a
 * thinned view is `WHERE level >= n`.
 *
 * Over a track's chunks stands a tree of summaries. Each has the ZOOM_ROWS events of the highest levels below it, and
 * knows the level down to which it is complete. A query reads the highest summaries that are complete for it. */
#pragma once

#include "analyzer/model/chunk.h"

enum { ZOOM_ROWS = 256, ZOOM_FANOUT = CHUNK_ROWS / ZOOM_ROWS, ZOOM_MOST_TIERS = 8 };
enum {
    ZOOM_COLUMNS = COLUMNS_TIME | COLUMNS_VALUES | 1 << COLUMN_FLOW_ID | 1 << COLUMN_TYPE | 1 << COLUMN_DEPTH |
                   1 << COLUMN_LEVEL | 1 << COLUMN_LINK | 1 << COLUMN_STEP,
};

/* How a track's nodes are laid out. Tier 0 is its chunks, tier 1 a summary of each, and every further tier a summary
 * of each ZOOM_FANOUT nodes of the one below. A track of one chunk has tier 0 alone. */
typedef struct {
    size_t tier_count, node_count;
    struct {
        size_t first, count;
        size_t chunks_each;
    } tiers[ZOOM_MOST_TIERS];
} ZoomShape;

ZoomShape zoom_shape(uint64_t row_count);

/* The level whose slots are the widest that are no wider than `slot_ps`. */
static inline int32_t zoom_level(int64_t slot_ps) { return bit_length((uint64_t)slot_ps | 1); }
/* The width of that level's slots. */
static inline int64_t zoom_slot_ps(int64_t slot_ps) {
    return (int64_t)1 << (63 - __builtin_clzll((uint64_t)slot_ps | 1));
}

/* Fills COLUMN_HIDDEN from a whole chunk's levels. */
void zoom_count_hidden(Chunk *chunk);

/* `nodes` are those of one track. Makes the tier 1 summary of its chunk `number`, which `buffer` holds with
 * ZOOM_COLUMNS, and which this overwrites. */
bool zoom_summarize_chunk(Node *nodes, const ZoomShape *shape, size_t number, ChunkBuffer *buffer, bool has_hidden,
                          BlobStore *blobs, Error *err);
/* Makes the tiers above that. */
bool zoom_summarize_track(Node *nodes, const ZoomShape *shape, BlobStore *blobs, Error *err);
