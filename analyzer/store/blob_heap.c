#include "analyzer/store/blob_heap.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "analyzer/base/hash.h"

enum { SEGMENT_BYTES = 256 << 10, CHECKSUM_BYTES = sizeof(uint64_t) };
#define UNUSED_SEGMENT UINT64_MAX

/* Bytes of the file that are not written yet. Threads fill it without the lock, and the last one writes it. */
struct Segment {
    Segment *next;
    uint64_t offset;
    atomic_size_t filled;
    uint8_t bytes[SEGMENT_BYTES];
};

static bool damaged(Error *err, const char *what) {
    return error_set(err, ERROR_BAD_INDEX, "the index is damaged: %s", what);
}

/* With the lock held. */
static Segment *find_segment(const BlobHeap *heap, uint64_t offset) {
    Segment *segment = heap->segments;
    while (segment && segment->offset != offset)
        segment = segment->next;
    return segment;
}

/* The first segment starts before the heap does. */
static size_t foreign_bytes(const BlobHeap *heap, uint64_t offset) {
    return heap->begin - min_size(offset, heap->begin);
}

static Segment *hold_segment(BlobHeap *heap, uint64_t offset) {
    pthread_mutex_lock(&heap->lock);
    Segment *segment = find_segment(heap, offset);
    if (!segment) {
        segment = find_segment(heap, UNUSED_SEGMENT);
        if (!segment && (segment = malloc(sizeof *segment))) {
            segment->next = heap->segments;
            heap->segments = segment;
        }
        if (segment) {
            segment->offset = offset;
            segment->filled = foreign_bytes(heap, offset);
        }
    }
    pthread_mutex_unlock(&heap->lock);
    return segment;
}

/* One that cannot be written stays, so that other threads can still read it until they learn of the failure. */
static bool write_segment(BlobHeap *heap, Segment *segment, Error *err) {
    size_t skipped = foreign_bytes(heap, segment->offset);
    if (!file_write_at(heap->file.fd, segment->offset + skipped, segment->bytes + skipped, segment->filled - skipped))
        return error_errno(err, ERROR_WRITE, "cannot write the index");
    pthread_mutex_lock(&heap->lock);
    segment->offset = UNUSED_SEGMENT;
    pthread_mutex_unlock(&heap->lock);
    return true;
}

static bool write_bytes(BlobHeap *heap, uint64_t offset, const uint8_t *data, size_t size, Error *err) {
    for (size_t taken; size; offset += taken, data += taken, size -= taken) {
        size_t inside = offset % SEGMENT_BYTES;
        Segment *segment = hold_segment(heap, offset - inside);
        if (!segment)
            return error_memory(err);
        taken = min_size(size, SEGMENT_BYTES - inside);
        memcpy(segment->bytes + inside, data, taken);
        if (atomic_fetch_add(&segment->filled, taken) + taken == SEGMENT_BYTES && !write_segment(heap, segment, err))
            return false;
    }
    return true;
}

static bool write_blob(BlobHeap *heap, uint64_t offset, const void *data, size_t size, Error *err) {
    uint64_t checksum = hash_bytes(data, size);
    return write_bytes(heap, offset, data, size, err) &&
           write_bytes(heap, offset + size, (const uint8_t *)&checksum, CHECKSUM_BYTES, err);
}

static bool put(BlobStore *store, const void *data, size_t size, int64_t *id, Error *err) {
    BlobHeap *heap = (BlobHeap *)store;
    pthread_mutex_lock(&heap->lock);
    uint64_t offset = *array_last(&heap->bounds);
    *id = (int64_t)heap->bounds.count;
    bool ok = array_push(&heap->bounds, offset + size + CHECKSUM_BYTES, err);
    pthread_mutex_unlock(&heap->lock);
    return ok && write_blob(heap, offset, data, size, err);
}

static bool read_file(const BlobHeap *heap, uint64_t offset, uint8_t *out, size_t size, Error *err) {
    if (file_read(&heap->file, offset, out, size, err))
        return true;
    return err->kind == ERROR_CHANGED ? damaged(err, "it is cut short") : error_context(err, "the index");
}

/* What was written a moment ago is not checked again. */
static bool get_while_growing(BlobStore *store, int64_t id, ByteArray *out, Error *err) {
    BlobHeap *heap = (BlobHeap *)store;
    pthread_mutex_lock(&heap->lock);
    uint64_t begin = heap->bounds.items[id - 1], end = heap->bounds.items[id] - CHECKSUM_BYTES;
    pthread_mutex_unlock(&heap->lock);
    out->count = end - begin;
    if (!array_reserve(out, out->count + BLOB_SLACK, err))
        return false;
    memset(out->items + out->count, 0, BLOB_SLACK);
    for (uint64_t at = begin, taken; at < end; at += taken) {
        size_t inside = at % SEGMENT_BYTES;
        taken = min_size(end - at, SEGMENT_BYTES - inside);
        pthread_mutex_lock(&heap->lock);
        const Segment *segment = find_segment(heap, at - inside);
        if (segment)
            memcpy(out->items + (at - begin), segment->bytes + inside, taken);
        pthread_mutex_unlock(&heap->lock);
        if (!segment && !read_file(heap, at, out->items + (at - begin), taken, err))
            return false;
    }
    return true;
}

static bool clear(BlobStore *store, Error *err) {
    BlobHeap *heap = (BlobHeap *)store;
    heap->bounds.count = 0;
    for (Segment *segment = heap->segments; segment; segment = segment->next)
        segment->offset = UNUSED_SEGMENT;
    return array_push(&heap->bounds, heap->begin, err);
}

bool blob_heap_create(BlobHeap *heap, const char *path, uint64_t begin, Error *err) {
    heap->store = (BlobStore){put, get_while_growing, clear};
    heap->begin = begin;
    heap->file.fd = open(path, O_RDWR | O_CLOEXEC);
    return heap->file.fd >= 0 ? clear(&heap->store, err) : error_errno(err, ERROR_WRITE, "cannot write the index");
}

bool blob_heap_finish(BlobHeap *heap, HeapPlace *place, Error *err) {
    size_t size = heap->bounds.count * sizeof *heap->bounds.items;
    place->last_blob = *array_last(&heap->bounds);
    place->end = place->last_blob + size + CHECKSUM_BYTES;
    if (!write_blob(heap, place->last_blob, heap->bounds.items, size, err))
        return false;
    Segment *last = find_segment(heap, place->end / SEGMENT_BYTES * SEGMENT_BYTES);
    return !last || write_segment(heap, last, err);
}

static bool read_blob(const BlobHeap *heap, uint64_t begin, uint64_t end, ByteArray *out, Error *err) {
    uint64_t checksum;
    if (end > heap->file.size || begin > end || end - begin < CHECKSUM_BYTES)
        return damaged(err, "a blob is out of place");
    out->count = end - begin - CHECKSUM_BYTES;
    if (!array_reserve(out, out->count + BLOB_SLACK, err) || !read_file(heap, begin, out->items, end - begin, err))
        return false;
    memcpy(&checksum, out->items + out->count, CHECKSUM_BYTES);
    memset(out->items + out->count, 0, BLOB_SLACK);
    return checksum == hash_bytes(out->items, out->count) || damaged(err, "a checksum does not match");
}

static bool get(BlobStore *store, int64_t id, ByteArray *out, Error *err) {
    const BlobHeap *heap = (BlobHeap *)store;
    return id > 0 && (size_t)id < heap->bounds.count
               ? read_blob(heap, heap->bounds.items[id - 1], heap->bounds.items[id], out, err)
               : damaged(err, "a blob is missing");
}

bool blob_heap_open(BlobHeap *heap, const char *path, HeapPlace place, Error *err) {
    ByteArray bytes = {0};
    heap->store = (BlobStore){.get = get};
    if (!file_open(path, &heap->file, err))
        return error_context(err, "the index");
    heap->file.path = NULL;
    bool ok = read_blob(heap, place.last_blob, place.end, &bytes, err);
    array_adopt(&heap->bounds, &bytes);
    return ok;
}

void blob_heap_close(BlobHeap *heap) {
    for (Segment *next; heap->segments; heap->segments = next) {
        next = heap->segments->next;
        free(heap->segments);
    }
    array_free(&heap->bounds);
    file_close(&heap->file);
}
