/* pieces.h: boils events down to what the step breakdown needs: stretches of time, each of one class and step. */
#pragma once

#include "analyzer/base/parallel.h"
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
    PieceList streams; /* Of GPU streams, in a step or not. */
    PieceList others;  /* Of the other tracks, in a step. */
    ARRAY(PieceRun) other_runs;
    PieceList waits; /* The host's waits for input, in a step or not. */
} Pieces;

typedef struct {
    const TraceBuilder *builder;
    uint8_t *classes;                  /* By type. */
    bool can_wait;                     /* Some type is a wait for input. */
    Pieces held[PARALLEL_MAX_THREADS]; /* By worker, until it hands them over. */
    pthread_mutex_t lock;
    Pieces all;
} Cutter;

/* cutter_free is due even after a failure. */
bool cutter_init(Cutter *cutter, const TraceBuilder *builder, Error *err);
void cutter_free(Cutter *cutter);

/* `chunk` has PIECE_COLUMNS, and COLUMN_OP_COVERED too on TRACK_OPS. Values are read only on that and on TRACK_STEPS.
 */
bool cutter_add_chunk(Cutter *cutter, uint32_t track, uint64_t first_row, const Chunk *chunk, int worker, Error *err);
/* Makes `all` whole, after the last chunk. */
bool cutter_finish(Cutter *cutter, Error *err);
