/* wire.h: the protobuf wire format, read in place. */
#pragma once

#include <string.h>

#include "analyzer/base/util.h"

/* Every buffer handed to these has this many readable bytes past its end, so a field needs one bounds check. */
enum { WIRE_SLACK = 32 };
/* No tag and length, or tag and number, is longer. */
enum { WIRE_MOST_HEADER = 20 };

typedef enum { WIRE_VARINT = 0, WIRE_FIXED64 = 1, WIRE_BYTES = 2, WIRE_FIXED32 = 5 } WireType;
#define WIRE_TAG(number, type) ((number) << 3 | (type))

/* Returns the byte after the varint, which is at most 10 bytes long. */
static ALWAYS_INLINE const uint8_t *wire_varint(const uint8_t *at, uint64_t *value) {
    if (at[0] < 0x80) {
        *value = at[0];
        return at + 1;
    }
    /* Lengths vary from one event to the next, so gather eight bytes' worth without a branch for each. */
    uint64_t word;
    memcpy(&word, at, sizeof word);
    uint64_t stops = ~word & 0x8080808080808080U, bits = word & (stops ^ (stops - 1)) & 0x7f7f7f7f7f7f7f7fU;
    bits = (bits & 0x007f007f007f007fU) | (bits & 0x7f007f007f007f00U) >> 1;
    bits = (bits & 0x00003fff00003fffU) | (bits & 0x3fff00003fff0000U) >> 2;
    bits = (bits & 0x000000000fffffffU) | (bits & 0x0fffffff00000000U) >> 4;
    if (LIKELY(stops)) {
        *value = bits;
        return at + (__builtin_ctzll(stops) >> 3) + 1;
    }
    bool ten = at[8] >= 0x80;
    *value = bits | (uint64_t)(at[8] & 0x7f) << 56 | (ten ? (uint64_t)at[9] << 63 : 0);
    return at + 9 + ten;
}

typedef struct {
    uint64_t tag;
    uint64_t value;      /* A number's bits, or the size of the bytes. */
    const uint8_t *data; /* Past the header: the bytes, or else the next field. */
} WireField;

/* Reads a tag and the number or length after it, but checks no bounds. False if there can be no such tag. */
static ALWAYS_INLINE bool wire_header(const uint8_t *at, WireField *field) {
    field->data = at = wire_varint(at, &field->tag);
    field->value = 0;
    if (field->tag < 8 || field->tag > UINT32_MAX)
        return false;
    switch (field->tag & 7) {
    case WIRE_VARINT:
    case WIRE_BYTES:
        field->data = wire_varint(at, &field->value);
        return true;
    case WIRE_FIXED64:
        memcpy(&field->value, at, 8);
        field->data += 8;
        return true;
    case WIRE_FIXED32:
        memcpy(&field->value, at, 4);
        field->data += 4;
        return true;
    default:
        return false;
    }
}

static inline uint64_t wire_payload_size(const WireField *field) {
    return (field->tag & 7) == WIRE_BYTES ? field->value : 0;
}
static inline Bytes wire_bytes(const WireField *field) { return (Bytes){field->data, (size_t)field->value}; }

/* Takes the first field off `message`, which is not empty. False if the field is impossible or runs past the end. */
static ALWAYS_INLINE bool wire_next(Bytes *message, WireField *field) {
    if (!wire_header(message->data, field))
        return false;
    size_t header = (size_t)(field->data - message->data);
    if (header > message->size || wire_payload_size(field) > message->size - header)
        return false;
    size_t size = header + (size_t)wire_payload_size(field);
    *message = (Bytes){message->data + size, message->size - size};
    return true;
}
