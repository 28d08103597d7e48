#include "analyzer/ingest/tfrecord.h"

#include <isa-l/crc.h>

enum { WINDOW_BYTES = 256 << 10, LARGE_RECORD_BYTES = 16 << 10, LENGTH_BYTES = 8 };

static uint32_t extend_crc(uint32_t crc, const uint8_t *data, size_t size) {
    return crc32_iscsi((unsigned char *)data, (int)size, crc);
}

static bool crc_matches(uint32_t crc, const uint8_t *stored) {
    uint32_t masked;
    memcpy(&masked, stored, sizeof masked);
    crc = ~crc;
    return masked == (crc >> 15 | crc << 17) + 0xa282ead8U;
}

static uint64_t length_at(const uint8_t *header) {
    uint64_t length;
    memcpy(&length, header, sizeof length);
    return length;
}

bool record_header_is_sound(const uint8_t *header) {
    return crc_matches(extend_crc(UINT32_MAX, header, LENGTH_BYTES), header + LENGTH_BYTES);
}

/* Lends the bytes from `offset` on: at least `size` of them, unless the file ends first. */
static bool look(RecordReader *reader, uint64_t offset, size_t size, Bytes *bytes, Error *err) {
    size_t left = reader->file->size - offset;
    size = min_size(size, left);
    if (offset < reader->window_offset || offset + size > reader->window_offset + reader->window.count) {
        size = reader->is_hopping ? size : min_size(WINDOW_BYTES, left);
        reader->window.count = 0;
        if (!array_reserve(&reader->window, size + WIRE_SLACK, err) ||
            !file_read(reader->file, offset, reader->window.items, size, err))
            return false;
        memset(reader->window.items + size, 0, WIRE_SLACK);
        reader->window.count = size;
        reader->window_offset = offset;
    }
    size_t skipped = offset - reader->window_offset;
    *bytes = (Bytes){reader->window.items + skipped, reader->window.count - skipped};
    return true;
}

static bool find_header(RecordReader *reader, Error *err) {
    reader->is_hopping = false;
    for (Bytes bytes; ++reader->offset + RECORD_HEADER_BYTES <= reader->file->size;) {
        if (!look(reader, reader->offset, RECORD_HEADER_BYTES, &bytes, err))
            return false;
        uint64_t length = length_at(bytes.data);
        if (length && length <= INT32_MAX && record_header_is_sound(bytes.data))
            return true;
    }
    reader->offset = reader->file->size;
    return true;
}

bool records_next(RecordReader *reader, Record *record, Error *err) {
    Bytes bytes;
    uint64_t begin = reader->offset + RECORD_HEADER_BYTES, end = reader->file->size;
    *record = (Record){.state = RECORD_CUT, .offset = reader->offset};
    if (!look(reader, reader->offset, RECORD_HEADER_BYTES + RECORD_HEAD_BYTES, &bytes, err))
        return false;
    if (begin <= end && !record_header_is_sound(bytes.data)) {
        record->state = RECORD_DAMAGED;
        return find_header(reader, err);
    }
    reader->offset = end;
    if (begin > end)
        return true;
    uint64_t length = length_at(bytes.data);
    record->head =
        (Bytes){bytes.data + RECORD_HEADER_BYTES, min_size(min_size(length, RECORD_HEAD_BYTES), end - begin)};
    if (length > end - begin || end - begin - length < RECORD_FOOTER_BYTES)
        return true;
    record->state = RECORD_WHOLE;
    record->payload = (Extent){begin, begin + length};
    reader->offset = record->payload.end + RECORD_FOOTER_BYTES;
    reader->is_hopping = length >= LARGE_RECORD_BYTES;
    return true;
}

bool records_verify(RecordReader *reader, const Record *record, bool *is_sound, Error *err) {
    Bytes bytes;
    uint32_t crc = UINT32_MAX;
    reader->is_hopping = false;
    for (uint64_t at = record->payload.begin, size; at < record->payload.end; at += size) {
        if (!look(reader, at, 1, &bytes, err))
            return false;
        size = min_size(bytes.size, record->payload.end - at);
        crc = extend_crc(crc, bytes.data, size);
    }
    if (!look(reader, record->payload.end, RECORD_FOOTER_BYTES, &bytes, err))
        return false;
    *is_sound = crc_matches(crc, bytes.data);
    return true;
}

void records_free(RecordReader *reader) { array_free(&reader->window); }
