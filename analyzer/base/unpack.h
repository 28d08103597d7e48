/* unpack.h: protobuf-c, for small messages, with its memory in an arena. */
#pragma once

#include <protobuf-c/protobuf-c.h>

#include "analyzer/base/arena.h"
#include "analyzer/base/util.h"

/* NULL on failure, which is ERROR_MALFORMED at `offset` or ERROR_MEMORY. */
void *unpack_message(Arena *arena, const ProtobufCMessageDescriptor *descriptor, Bytes bytes, uint64_t offset,
                     Error *err);

static inline Bytes unpack_bytes(ProtobufCBinaryData data) { return (Bytes){data.data, data.len}; }
