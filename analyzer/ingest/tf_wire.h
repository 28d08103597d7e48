/* tf_wire.h: what the readers of TensorFlow's protobuf files need besides wire_file.h. */
#pragma once

#include "analyzer/base/wire.h"

#define BYTES_FIELD(number) WIRE_TAG(number, WIRE_BYTES)
#define NUMBER_FIELD(number) WIRE_TAG(number, WIRE_VARINT)

/* As wire_next, for the first bytes of a message: a field that runs past them is cut to fit. False at their end. */
static inline bool wire_peek(Bytes *head, WireField *field) {
    if (!head->size || !wire_header(head->data, field) || (size_t)(field->data - head->data) > head->size)
        return false;
    size_t left = head->size - (size_t)(field->data - head->data), size = min_size(wire_payload_size(field), left);
    if ((field->tag & 7) == WIRE_BYTES)
        field->value = size;
    *head = (Bytes){field->data + size, left - size};
    return true;
}

/* The first field with this tag, or nothing. */
static inline Bytes wire_peek_bytes(Bytes head, uint64_t tag) {
    for (WireField field; wire_peek(&head, &field);)
        if (field.tag == tag)
            return wire_bytes(&field);
    return (Bytes){head.data, 0};
}
