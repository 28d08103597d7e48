/* tfrecord.h: the records of a TFRecord file, each a length, its checksum, a payload and its checksum.
 * Going from one to the next reads little of a large one. A reader holds at most 256 KiB. */
#pragma once

#include "analyzer/ingest/wire_file.h"

enum { RECORD_HEADER_BYTES = 12, RECORD_FOOTER_BYTES = 4, RECORD_HEAD_BYTES = 4096 };

/* Set `file`, and `offset` to that of a record or 0. Zero the rest. */
typedef struct {
    const File *file;
    uint64_t offset; /* Of the next record. */
    ByteArray window;
    uint64_t window_offset;
    bool is_hopping; /* The last record was large. */
} RecordReader;

typedef enum {
    RECORD_WHOLE,
    RECORD_CUT,     /* The file ends inside it. */
    RECORD_DAMAGED, /* Its length fails the checksum. The next record is the next place where one passes. */
} RecordState;

typedef struct {
    RecordState state;
    uint64_t offset;
    Extent payload; /* Of a whole record. */
    Bytes head;     /* The payload's first RECORD_HEAD_BYTES or fewer, and WIRE_SLACK; valid until the next call. */
} Record;

/* `header` has RECORD_HEADER_BYTES. */
bool record_header_is_sound(const uint8_t *header);

static inline bool records_remain(const RecordReader *reader) { return reader->offset < reader->file->size; }
bool records_next(RecordReader *reader, Record *record, Error *err);
/* Reads a whole record's payload, and sets `*is_sound` if it passes its checksum. */
bool records_verify(RecordReader *reader, const Record *record, bool *is_sound, Error *err);
void records_free(RecordReader *reader);
