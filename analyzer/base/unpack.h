/* unpack.h: protobuf-c, for small messages, with its memory in an arena. */
#pragma once

#include <protobuf-c/protobuf-c.h>

#include "analyzer/base/arena.h"
#include "analyzer/base/util.h"

/* NULL on failure, which is ERROR_MALFORMED at `offset` or ERROR_MEMORY. */
void *unpack_message(Arena *arena, const ProtobufCMessageDescriptor *descriptor, Bytes bytes, uint64_t offset,
                     Error *err);

/* The same for a stranger's message, whose many empty fields could each take far more memory than bytes. Needing more
 * than `most_bytes` is ERROR_LIMIT. */
void *unpack_message_within(Arena *arena, const ProtobufCMessageDescriptor *descriptor, Bytes bytes, size_t most_bytes,
                            Error *err);

static inline Bytes unpack_bytes(ProtobufCBinaryData data) { return (Bytes){data.data, data.len}; }
