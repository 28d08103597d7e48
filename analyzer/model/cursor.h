/* cursor.h: reads back the events that a builder has stored, from one track or from several in order of time. */
#pragma once

#include "analyzer/model/builder.h"

/* Loads `columns` of a track's chunk. Its steps are the ones the builder has now. */
bool builder_load_chunk(const TraceBuilder *builder, uint32_t track, size_t number, uint32_t columns,
                        ChunkBuffer *buffer, Error *err);

/* A place in a track: the event is row `at` of `chunk`. */
typedef struct {
    const Chunk *chunk;
    size_t at;
    uint32_t track, row, row_count;
    Span span;
    ChunkBuffer *buffer;
} Place;

static inline int32_t place_step(const Place *place) { return place->chunk->step[place->at] - 1; }
static inline uint32_t place_type(const Place *place) { return (uint32_t)place->chunk->type[place->at]; }

/* Holds a chunk of each track. Initialise the first three members and zero the rest. */
typedef struct {
    const TraceBuilder *builder;
    uint32_t columns;      /* Besides the times. */
    const uint8_t *wanted; /* NULL, or by type: events with a 0 are stepped over. It needs COLUMN_TYPE. */
    ARRAY(Place) heap;
    bool started;
} Cursor;

/* Before the first cursor_next. */
bool cursor_add_track(Cursor *cursor, uint32_t track, Error *err);
/* Sets `*place` to the next event, valid until the next call, or to NULL at the end. Ties go to the earlier track. */
bool cursor_next(Cursor *cursor, const Place **place, Error *err);
void cursor_free(Cursor *cursor);

/* An event, copied out of its chunk. */
typedef struct {
    Span span;
    uint32_t type;
    int32_t step;
    int64_t value; /* Its first. */
} Sighting;

enum { SIGHTING_COLUMNS = 1 << COLUMN_TYPE | 1 << COLUMN_STEP | 1 << COLUMN_VALUE };
typedef bool SightingVisitor(void *context, const Sighting *event, Error *err);

/* Visits every event by start, but the shorter first on ties, so that an instant comes before what it set off.
 * The cursor has SIGHTING_COLUMNS. */
bool cursor_visit_shorter_first(Cursor *cursor, SightingVisitor *visit, void *context, Error *err);
