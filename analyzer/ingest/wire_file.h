/* wire_file.h: walks the fields of a protobuf file of any size through a small window, skipping what is not wanted. */
#pragma once

#include "analyzer/base/array.h"
#include "analyzer/base/file.h"
#include "analyzer/base/wire.h"

/* The most that is read of one event, name or table entry. */
enum { MOST_FIELD_BYTES = 64 << 20 };

/* Set `file` and zero the rest. */
typedef struct {
    const File *file;
    ByteArray window;
    uint64_t window_offset;
} WireFile;

/* Bytes [begin, end) of the file. */
typedef struct {
    uint64_t begin, end;
} Extent;

typedef struct {
    uint64_t tag, value;
    uint64_t offset; /* Of the tag. */
    Extent payload;  /* Empty for a number; its end is the field's. */
} FileField;

/* Places a header that was read at `offset` in `message`. A field that runs past the end of the file is
 * ERROR_TRUNCATED, and `field` then has its tag and as much of its payload as there is. */
bool wire_place(const uint8_t *at, uint64_t offset, uint64_t message_end, uint64_t file_size, FileField *field,
                Error *err);

/* Takes the first field off `message`, which is not empty. */
bool wire_file_next(WireFile *reader, Extent *message, FileField *field, Error *err);
/* Lends the bytes, with WIRE_SLACK after them, until the next call. Refuses more than MOST_FIELD_BYTES. */
bool wire_file_read(WireFile *reader, Extent extent, Bytes *bytes, Error *err);
bool wire_check_size(Extent extent, Error *err);
void wire_file_free(WireFile *reader);
