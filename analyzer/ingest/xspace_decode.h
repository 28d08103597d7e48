/* xspace_decode.h: the bulk decoder, which walks events in place and allocates only for a type it has not seen.
 * The values of stats that no analysis uses are stepped over unread. */
#pragma once

#include "analyzer/ingest/xspace_types.h"
#include "analyzer/model/track_writer.h"

/* One thread's state. Zeroed to begin with. */
typedef struct {
    Map type_by_hash;
    ARRAY(TypeInfo) types;
    StatSet stats;
    int64_t bad_times, bad_steps;
} Decoder;

/* `fields` are whole fields of one line, found at `offset` in the file and followed by WIRE_SLACK readable bytes.
 * Fills one of `events` for each that is an event. */
bool xspace_decode(Decoder *decoder, const LineContext *line, Bytes fields, uint64_t offset, uint64_t file_size,
                   RawEvent *events, Error *err);
void decoder_free(Decoder *decoder);
