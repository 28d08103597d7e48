/* pieces.h: boils events down to what the step breakdown needs: stretches of time, each of one class and step. */
#pragma once

#include "analyzer/model/builder.h"

/* Besides the StepClasses. */
enum { PIECE_HOST_MARKER = CLASS_COUNT, PIECE_DEVICE_MARKER };

typedef struct {
    Span span; /* On a TPU only its length counts, which is on the device's own clock. */
    int32_t step;
    unsigned process : 24;
    unsigned step_class : 7;
    unsigned on_device : 1;
} Piece;
typedef ARRAY(Piece) PieceList;

/* Pieces that follow each other in a list, and are of one track and step. */
typedef struct {
    int32_t step;
    uint32_t count;
    uint64_t chunk_id; /* The id of their chunk's first event. */
    size_t first;
} PieceRun;

enum { PIECE_COLUMNS = COLUMNS_TIME | COLUMNS_VALUES | 1 << COLUMN_TYPE | 1 << COLUMN_STEP };

typedef struct {
    const TraceBuilder *builder;
    uint8_t *classes; /* By type. */
    pthread_mutex_t lock;
    PieceList streams; /* Of GPU streams, in a step or not. */
    PieceList others;  /* Of the other tracks, in a step. */
    ARRAY(PieceRun) other_runs;
    PieceList waits; /* The host's waits for input, in a step or not. */
    bool can_wait;   /* Some type is such a wait. */
} Pieces;

bool pieces_init(Pieces *pieces, const TraceBuilder *builder, Error *err);
void pieces_free(Pieces *pieces);

/* `chunk` has PIECE_COLUMNS, and COLUMN_OP_COVERED too on TRACK_OPS. Values are read only on that and on TRACK_STEPS.
 * `scratch` is the calling thread's own. */
bool pieces_add_chunk(Pieces *pieces, uint32_t track, uint64_t first_row, const Chunk *chunk, PieceList *scratch,
                      Error *err);
