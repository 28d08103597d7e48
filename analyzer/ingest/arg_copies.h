/* arg_copies.h: the arguments of a trace that is no XSpace, kept in its index as compressed JSON.
 * Gzip has no random access and the protos are read whole, so all such formats take this one way. An event's source
 * is the id of a blob and a place in its text, and so grows with its place in the file. */
#pragma once

#include <zstd.h>

#include "analyzer/base/arena.h"
#include "analyzer/base/buffer.h"
#include "analyzer/model/event.h"

enum { COPY_PLACE_BITS = 28 };

/* Appends a JSON object to a blob's text, and returns its place, which is never 0. */
static inline uint32_t copies_add(Buffer *text, Bytes object) {
    uint32_t size = (uint32_t)object.size;
    buffer_append(text, &size, sizeof size);
    size_t place = text->size;
    buffer_append(text, object.data, object.size);
    return (uint32_t)place;
}

static inline uint64_t copies_source(int64_t blob, uint64_t place) {
    return place ? (uint64_t)blob << COPY_PLACE_BITS | place : 0;
}

/* Zeroed, it is ready for use. */
typedef struct {
    ZSTD_CCtx *context;
    ByteArray blob; /* What copies_pack last made, fit for BlobStore.put. Empty if there was no text. */
} CopyPacker;

bool copies_pack(CopyPacker *packer, const Buffer *text, Error *err);
void copy_packer_free(CopyPacker *packer);

/* Keeps the last few blobs that it read. */
typedef struct CopyReader CopyReader;

CopyReader *copy_reader_new(BlobStore *blobs, Error *err);
void copy_reader_free(CopyReader *reader);

typedef bool ArgVisitor(void *context, Arg arg, Error *err);
/* Shows each argument in turn. Lists and objects are JSON text, and null is none. All text is in `arena`. */
bool copies_read(CopyReader *reader, uint64_t source, Arena *arena, ArgVisitor *visit, void *context, Error *err);
