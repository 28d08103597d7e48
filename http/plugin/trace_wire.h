/* trace_wire.h: appends fields in the protobuf wire format, and sends a message as a zstd frame. */
#pragma once

#include "analyzer/base/array.h"
#include "http/server/reply.h"

/* A number without a tag, for a packed field. */
bool trace_wire_varint(ByteArray *out, uint64_t value, Error *err);
bool trace_wire_number(ByteArray *out, uint32_t field, uint64_t value, Error *err);
/* The same, but leaves out a 0, as proto3 does where a field has no presence. */
bool trace_wire_plain_number(ByteArray *out, uint32_t field, uint64_t value, Error *err);
bool trace_wire_double(ByteArray *out, uint32_t field, double value, Error *err);
bool trace_wire_bytes(ByteArray *out, uint32_t field, Bytes bytes, Error *err);
/* Appends `part` as a message or a packed field, and empties it. */
bool trace_wire_take(ByteArray *out, uint32_t field, ByteArray *part, Error *err);

bool trace_wire_send(const ByteArray *message, Reply *reply, Error *err);
