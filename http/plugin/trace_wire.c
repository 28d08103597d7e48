#include "http/plugin/trace_wire.h"

#include <zstd.h>

#include "analyzer/base/wire.h"

enum { MOST_VARINT_BYTES = 10, MOST_MESSAGE_BYTES = INT32_MAX, ZSTD_LEVEL = 1 };

bool trace_wire_varint(ByteArray *out, uint64_t value, Error *err) {
    if (!array_reserve(out, out->count + MOST_VARINT_BYTES, err))
        return false;
    for (; value >= 0x80; value >>= 7)
        out->items[out->count++] = (uint8_t)(value | 0x80);
    out->items[out->count++] = (uint8_t)value;
    return true;
}

bool trace_wire_number(ByteArray *out, uint32_t field, uint64_t value, Error *err) {
    return trace_wire_varint(out, WIRE_TAG(field, WIRE_VARINT), err) && trace_wire_varint(out, value, err);
}

bool trace_wire_plain_number(ByteArray *out, uint32_t field, uint64_t value, Error *err) {
    return !value || trace_wire_number(out, field, value, err);
}

bool trace_wire_double(ByteArray *out, uint32_t field, double value, Error *err) {
    uint8_t bytes[sizeof value];
    memcpy(bytes, &value, sizeof value);
    return trace_wire_varint(out, WIRE_TAG(field, WIRE_FIXED64), err) && array_append(out, bytes, sizeof bytes, err);
}

bool trace_wire_bytes(ByteArray *out, uint32_t field, Bytes bytes, Error *err) {
    if (out->count + WIRE_MOST_HEADER + bytes.size > MOST_MESSAGE_BYTES) /* No reader of protobuf takes more. */
        return error_set(err, ERROR_LIMIT, "the limit for format=pb is 2 GiB before compression; ask for less");
    return trace_wire_varint(out, WIRE_TAG(field, WIRE_BYTES), err) && trace_wire_varint(out, bytes.size, err) &&
           (!bytes.size || array_append(out, bytes.data, bytes.size, err));
}

bool trace_wire_take(ByteArray *out, uint32_t field, ByteArray *part, Error *err) {
    Bytes bytes = {part->items, part->count};
    part->count = 0;
    return trace_wire_bytes(out, field, bytes, err);
}

/* Given all its input in the first call, zstd writes the content size into the frame. */
static bool compress(ZSTD_CCtx *context, ZSTD_inBuffer input, Reply *reply, Error *err) {
    size_t left = ZSTD_CCtx_setParameter(context, ZSTD_c_compressionLevel, ZSTD_LEVEL);
    while (!ZSTD_isError(left)) {
        char block[16 << 10];
        ZSTD_outBuffer output = {block, sizeof block, 0};
        left = ZSTD_compressStream2(context, &output, &input, ZSTD_e_end);
        buffer_append(reply_body(reply), block, output.pos);
        if (!reply_flush(reply, err))
            return false;
        if (!left)
            return true;
    }
    return error_set(err, ERROR_IO, "cannot compress the answer: %s", ZSTD_getErrorName(left));
}

bool trace_wire_send(const ByteArray *message, Reply *reply, Error *err) {
    ZSTD_CCtx *context = ZSTD_createCCtx();
    if (!context)
        return error_memory(err);
    reply_set_type(reply, "application/octet-stream");
    bool ok = compress(context, (ZSTD_inBuffer){message->items, message->count, 0}, reply, err);
    ZSTD_freeCCtx(context);
    return ok;
}
