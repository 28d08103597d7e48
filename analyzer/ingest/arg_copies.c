#include "analyzer/ingest/arg_copies.h"

#include <stdlib.h>

#include "analyzer/base/decimal.h"
#include "analyzer/base/text.h"
#include "analyzer/ingest/json_scan.h"

/* A thread's events come from a few places in the file at once: PyTorch writes ops, Python calls and launches apart. */
enum { KEPT_BLOBS = 8, PACK_LEVEL = -1 };

bool copies_pack(CopyPacker *packer, const Buffer *text, Error *err) {
    size_t room = ZSTD_compressBound(text->size);
    packer->blob.count = 0;
    if (!text->size && !text->failed)
        return true;
    packer->context = packer->context ? packer->context : ZSTD_createCCtx();
    if (text->failed || !packer->context)
        return error_memory(err);
    if (!array_reserve(&packer->blob, room, err))
        return false;
    size_t size = ZSTD_compressCCtx(packer->context, packer->blob.items, room, text->data, text->size, PACK_LEVEL);
    packer->blob.count = ZSTD_isError(size) ? 0 : size;
    return packer->blob.count || error_memory(err);
}

void copy_packer_free(CopyPacker *packer) {
    ZSTD_freeCCtx(packer->context);
    array_free(&packer->blob);
}

typedef struct {
    int64_t blob; /* 0 if the slot is empty. */
    uint64_t last_use;
    ByteArray text;
} Unpacked;

struct CopyReader {
    BlobStore *blobs;
    ZSTD_DCtx *context;
    uint64_t uses;
    Unpacked kept[KEPT_BLOBS];
    ByteArray packed, object, marks;
    Buffer decoded;
};

CopyReader *copy_reader_new(BlobStore *blobs, Error *err) {
    CopyReader *reader = calloc(1, sizeof *reader);
    if (reader && (reader->context = ZSTD_createDCtx())) {
        reader->blobs = blobs;
        return reader;
    }
    free(reader);
    error_memory(err);
    return NULL;
}

void copy_reader_free(CopyReader *reader) {
    if (!reader)
        return;
    ZSTD_freeDCtx(reader->context);
    for (size_t i = 0; i < KEPT_BLOBS; i++)
        array_free(&reader->kept[i].text);
    array_free(&reader->packed);
    array_free(&reader->object);
    array_free(&reader->marks);
    buffer_free(&reader->decoded);
    free(reader);
}

static bool damaged(Error *err) {
    return error_set(err, ERROR_BAD_INDEX, "the index is damaged: an event's arguments cannot be read");
}

static bool unpack(CopyReader *reader, int64_t blob, Unpacked *slot, Error *err) {
    slot->blob = 0;
    if (!reader->blobs->get(reader->blobs, blob, &reader->packed, err))
        return false;
    unsigned long long size = ZSTD_getFrameContentSize(reader->packed.items, reader->packed.count);
    if (size >> COPY_PLACE_BITS)
        return damaged(err);
    if (!array_resize(&slot->text, (size_t)size, err))
        return false;
    if (ZSTD_decompressDCtx(reader->context, slot->text.items, size, reader->packed.items, reader->packed.count) !=
        size)
        return damaged(err);
    slot->blob = blob;
    return true;
}

static bool fetch_object(CopyReader *reader, uint64_t source, Error *err) {
    int64_t blob = (int64_t)(source >> COPY_PLACE_BITS);
    size_t place = source & ((1 << COPY_PLACE_BITS) - 1);
    Unpacked *slot = reader->kept;
    for (Unpacked *other = slot + 1; other < reader->kept + KEPT_BLOBS && slot->blob != blob; other++)
        slot = other->blob == blob || other->last_use < slot->last_use ? other : slot;
    if (slot->blob != blob && !unpack(reader, blob, slot, err))
        return false;
    slot->last_use = ++reader->uses;
    uint32_t size;
    if (place < sizeof size || place > slot->text.count)
        return damaged(err);
    memcpy(&size, slot->text.items + place - sizeof size, sizeof size);
    reader->object.count = 0;
    return size <= slot->text.count - place ? array_append(&reader->object, slot->text.items + place, size, err)
                                            : damaged(err);
}

static const char *text_of(CopyReader *reader, const JsonScan *scan, JsonValue value, Arena *arena) {
    Buffer *decoded = &reader->decoded;
    decoded->size = 0;
    json_decode(scan, value, decoded);
    const char *text = buffer_text(decoded);
    return decoded->failed ? NULL : text_clean_copy(arena, (Bytes){(const uint8_t *)text, decoded->size});
}

static bool is_whole(Bytes number) {
    for (size_t i = 0; i < number.size; i++)
        if (number.data[i] == '.' || number.data[i] > '9')
            return false;
    return true;
}

static Arg arg_of(CopyReader *reader, const JsonScan *scan, JsonValue key, JsonValue value, Arena *arena) {
    Arg arg = {.key = text_of(reader, scan, key, arena)};
    Bytes text = json_bytes(scan, value);
    if (value.kind == JSON_NUMBER && is_whole(text) && decimal_integer(text, &arg.natural)) {
        arg.kind = text.data[0] == '-' || arg.natural <= INT64_MAX ? ARG_INT : ARG_UINT;
    } else if (value.kind == JSON_NUMBER && !is_whole(text) && decimal_real(text, &arg.real)) {
        arg.kind = ARG_DOUBLE;
    } else {
        arg.kind = ARG_TEXT;
        arg.text = text_of(reader, scan, value, arena);
    }
    return arg;
}

bool copies_read(CopyReader *reader, uint64_t source, Arena *arena, ArgVisitor *visit, void *context, Error *err) {
    JsonScan scan;
    JsonValue key, value;
    if (!fetch_object(reader, source, err) || !json_scan_start(&scan, &reader->object, &reader->marks, true, err))
        return false;
    json_scan_rewind(&scan, 0, !json_value(&scan, &value) || scan.at != scan.size);
    bool more, readable = json_enter(&scan, '}', &more);
    while (readable && more && json_key(&scan, &key) && json_value(&scan, &value)) {
        bool is_null = value.kind == JSON_WORD && (!value.size || text_is(json_bytes(&scan, value), "null"));
        if (!is_null && !visit(context, arg_of(reader, &scan, key, value, arena), err))
            return false;
        readable = json_advance(&scan, '}', &more);
    }
    return true;
}
