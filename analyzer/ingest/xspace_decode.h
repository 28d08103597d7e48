/* xspace_decode.h: the bulk decoder, which walks events in place and allocates only for a type it has not seen.
 * The values of stats that no analysis uses are stepped over unread. */
#pragma once

#include "analyzer/ingest/xspace_types.h"
#include "analyzer/model/track_writer.h"

typedef struct {
    uint64_t hash; /* Odd, or 0 in an empty slot. */
    TypeInfo info;
} RecentType;

/* All that an event without stats takes from its name. Most events are such. */
typedef struct {
    uint64_t key; /* Of the line's kind and the name's id. Odd, or 0 in an empty slot. */
    uint32_t type, flags;
} BareType;

enum { RECENT_TYPES = 1024 };

/* By name, which is known long before a type's hash is. */
typedef struct {
    RecentType any[RECENT_TYPES];
    BareType bare[RECENT_TYPES];
} RecentTypes;

/* One thread's state. Zeroed to begin with. */
typedef struct {
    Map type_by_hash;
    ARRAY(TypeInfo) types;
    RecentTypes *recent;
    StatSet stats;
    int64_t bad_times, bad_steps;
} Decoder;

/* Whole fields of one line, followed by WIRE_SLACK readable bytes. */
typedef struct {
    Bytes rest;
    uint64_t end_offset; /* In the file. */
    uint64_t file_size;
    bool is_unsorted; /* Set once the events of one call are out of order. */
} EventFields;

/* Takes `count` events off `fields`, which has at least so many, and steps over other fields among them. */
bool xspace_decode(Decoder *decoder, const LineContext *line, EventFields *fields, RawEvent *events, size_t count,
                   Error *err);
void decoder_free(Decoder *decoder);
