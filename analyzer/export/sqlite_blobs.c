#include "analyzer/export/sqlite_blobs.h"

#include <string.h>

static bool put(BlobStore *store, const void *data, size_t size, int64_t *id, Error *err) {
    HeldBlobs *blobs = (HeldBlobs *)store;
    pthread_mutex_lock(&blobs->lock);
    bool ok = array_append(&blobs->bytes, (const uint8_t *)data, size, err) &&
              array_push(&blobs->ends, blobs->bytes.count, err);
    *id = (int64_t)blobs->ends.count;
    pthread_mutex_unlock(&blobs->lock);
    return ok;
}

static bool get(BlobStore *store, int64_t id, ByteArray *out, Error *err) {
    HeldBlobs *blobs = (HeldBlobs *)store;
    pthread_mutex_lock(&blobs->lock);
    size_t begin = id > 1 ? blobs->ends.items[id - 2] : 0, size = blobs->ends.items[id - 1] - begin;
    out->count = 0;
    bool ok = array_reserve(out, size + BLOB_SLACK, err) && array_append(out, blobs->bytes.items + begin, size, err);
    pthread_mutex_unlock(&blobs->lock);
    if (ok)
        memset(out->items + size, 0, BLOB_SLACK);
    return ok;
}

static bool clear(BlobStore *store, Error *err) {
    HeldBlobs *blobs = (HeldBlobs *)store;
    (void)err;
    pthread_mutex_lock(&blobs->lock);
    blobs->bytes.count = blobs->ends.count = 0;
    pthread_mutex_unlock(&blobs->lock);
    return true;
}

void held_blobs_init(HeldBlobs *blobs) {
    *blobs = (HeldBlobs){.store = {put, get, clear}};
    pthread_mutex_init(&blobs->lock, NULL);
}

void held_blobs_free(HeldBlobs *blobs) {
    array_free(&blobs->bytes);
    array_free(&blobs->ends);
    pthread_mutex_destroy(&blobs->lock);
}
