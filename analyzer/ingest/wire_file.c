#include "analyzer/ingest/wire_file.h"

#include <inttypes.h>

enum { WINDOW_BYTES = 32 << 10 };

bool wire_place(const uint8_t *at, uint64_t offset, uint64_t message_end, uint64_t file_size, FileField *field,
                Error *err) {
    WireField header;
    bool possible = wire_header(at, &header);
    uint64_t begin = offset + (uint64_t)(header.data - at), size = wire_payload_size(&header);
    ErrorKind overrun = message_end >= file_size ? ERROR_TRUNCATED : ERROR_MALFORMED;
    *field = (FileField){header.tag, header.value, offset, {begin < message_end ? begin : message_end, message_end}};
    if (begin > message_end)
        return error_at(err, overrun, offset, "a field's header is incomplete");
    if (!possible)
        return error_at(err, ERROR_MALFORMED, offset, "no field can start with the byte 0x%02x here", at[0]);
    if (size > message_end - begin)
        return error_at(err, overrun, offset, "a field declares %" PRIu64 " bytes, and %" PRIu64 " remain", size,
                        message_end - begin);
    field->payload.end = begin + size;
    return true;
}

bool wire_check_size(Extent extent, Error *err) {
    return extent.end - extent.begin <= MOST_FIELD_BYTES ||
           error_at(err, ERROR_LIMIT, extent.begin,
                    "the size limit of one name or event is %d MiB, and this has %" PRIu64 " bytes",
                    MOST_FIELD_BYTES >> 20, extent.end - extent.begin);
}

bool wire_file_read(WireFile *reader, Extent extent, Bytes *bytes, Error *err) {
    if (!reader->window.count || extent.begin < reader->window_offset ||
        extent.end > reader->window_offset + reader->window.count) {
        if (!wire_check_size(extent, err))
            return false;
        if (extent.end > reader->file->size)
            return error_at(err, ERROR_TRUNCATED, extent.begin, "the file ends before this field does");
        size_t size = min_size(max_size(extent.end - extent.begin, WINDOW_BYTES), reader->file->size - extent.begin);
        reader->window.count = 0;
        if (!array_reserve(&reader->window, size + WIRE_SLACK, err) ||
            !file_read(reader->file, extent.begin, reader->window.items, size, err))
            return false;
        memset(reader->window.items + size, 0, WIRE_SLACK);
        reader->window.count = size;
        reader->window_offset = extent.begin;
    }
    *bytes = (Bytes){reader->window.items + (extent.begin - reader->window_offset), extent.end - extent.begin};
    return true;
}

bool wire_file_next(WireFile *reader, Extent *message, FileField *field, Error *err) {
    Bytes header;
    Extent wanted = {message->begin, min_size(message->begin + WIRE_MOST_HEADER, message->end)};
    *field = (FileField){0};
    if (!wire_file_read(reader, wanted, &header, err) ||
        !wire_place(header.data, message->begin, message->end, reader->file->size, field, err))
        return false;
    message->begin = field->payload.end;
    return true;
}

void wire_file_free(WireFile *reader) { array_free(&reader->window); }
