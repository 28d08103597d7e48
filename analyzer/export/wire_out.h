/* wire_out.h: appends protobuf fields to a buffer, for bulk events and for messages too large to hold. */
#pragma once

#include "analyzer/base/buffer.h"
#include "analyzer/base/wire.h"

static inline size_t wire_varint_size(uint64_t value) { return ((size_t)bit_length(value | 1) + 6) / 7; }

static inline void wire_put_varint(Buffer *out, uint64_t value) {
    uint8_t bytes[10];
    size_t size = 0;
    for (; value >= 0x80; value >>= 7)
        bytes[size++] = (uint8_t)(value | 0x80);
    bytes[size++] = (uint8_t)value;
    buffer_append(out, bytes, size);
}

static inline void wire_put_number(Buffer *out, unsigned field, uint64_t value) {
    wire_put_varint(out, WIRE_TAG(field, WIRE_VARINT));
    wire_put_varint(out, value);
}

/* The caller appends `size` bytes after it. */
static inline void wire_put_header(Buffer *out, unsigned field, uint64_t size) {
    wire_put_varint(out, WIRE_TAG(field, WIRE_BYTES));
    wire_put_varint(out, size);
}

static inline void wire_put_bytes(Buffer *out, unsigned field, Bytes bytes) {
    wire_put_header(out, field, bytes.size);
    buffer_append(out, bytes.data, bytes.size);
}

/* Moves a message that was built apart into `out`, and leaves it empty. */
static inline void wire_put_message(Buffer *out, unsigned field, Buffer *message) {
    wire_put_bytes(out, field, buffer_bytes(message));
    out->failed |= message->failed;
    message->size = 0;
}
