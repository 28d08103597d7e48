/* xspace_decode.h: the bulk decoder, which walks events in place and allocates only for a type it has not seen.
 * The values of stats that no analysis uses are stepped over unread. */
#pragma once

#include "analyzer/ingest/xspace_types.h"
#include "analyzer/model/track_writer.h"

typedef struct {
    uint64_t hash; /* Odd, or 0 in an empty slot. */
    TypeInfo info;
} RecentType;

enum { RECENT_TYPES = 1024 };

/* One thread's state. Zeroed to begin with. */
typedef struct {
    Map type_by_hash;
    ARRAY(TypeInfo) types;
    RecentType *recent; /* By name, which is known long before the hash is. */
    StatSet stats;
    int64_t bad_times, bad_steps;
} Decoder;

/* Whole fields of one line, followed by WIRE_SLACK readable bytes. */
typedef struct {
    Bytes rest;
    uint64_t end_offset; /* In the file. */
    uint64_t file_size;
} EventFields;

/* Takes `count` events off `fields`, which has at least so many, and steps over other fields among them. */
bool xspace_decode(Decoder *decoder, const LineContext *line, EventFields *fields, RawEvent *events, size_t count,
                   Error *err);
void decoder_free(Decoder *decoder);
