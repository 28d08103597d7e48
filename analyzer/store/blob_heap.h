/* blob_heap.h: an index's blobs, end to end in one stretch of its file, each followed by a checksum.
 *
 * Threads put and get them side by side, which rows of SQLite would not allow. Writes are gathered into aligned
 * segments, because the kernel takes those in at half the cost. The last blob says where the others end. */
#pragma once

#include <pthread.h>

#include "analyzer/base/file.h"
#include "analyzer/model/trace.h"

typedef struct Segment Segment;

typedef struct {
    BlobStore store;
    File file;
    uint64_t begin;
    pthread_mutex_t lock;   /* Guards the rest while it grows. */
    ARRAY(uint64_t) bounds; /* Blob n lies from bounds[n - 1] to bounds[n]. */
    Segment *segments;
} BlobHeap;

/* Where a finished heap is. */
typedef struct {
    uint64_t last_blob, end;
} HeapPlace;

/* A heap must start as this, and blob_heap_close is due even after a failure. */
#define BLOB_HEAP_CLOSED ((BlobHeap){.file.fd = -1, .lock = PTHREAD_MUTEX_INITIALIZER})

/* Starts a heap at byte `begin` of an existing file. */
bool blob_heap_create(BlobHeap *heap, const char *path, uint64_t begin, Error *err);
/* Writes what is left. No blob may be put or got afterwards. */
bool blob_heap_finish(BlobHeap *heap, HeapPlace *place, Error *err);

bool blob_heap_open(BlobHeap *heap, const char *path, HeapPlace place, Error *err);
void blob_heap_close(BlobHeap *heap);
