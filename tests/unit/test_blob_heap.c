#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "analyzer/base/hash.h"
#include "analyzer/base/parallel.h"
#include "analyzer/store/blob_heap.h"
#include "tests/unit/support.h"

enum { BLOBS = 300, BEGIN = 4096, MOST_BYTES = 700000 };

static char path[PATH_MAX];

typedef struct {
    BlobHeap heap;
    HeapPlace place;
    int64_t ids[BLOBS];
} Shared;

/* Some are empty, most are small, and some span several segments. */
static size_t size_of(size_t blob) { return blob % 50 ? hash_mix(1, blob) % (blob % 7 ? 9000 : MOST_BYTES) : 0; }
static uint8_t byte_of(size_t blob, size_t at) { return (uint8_t)(blob + at + at / 251); }

static bool reads_back(Shared *shared, size_t blob, Error *err) {
    ByteArray bytes = {0};
    bool ok = shared->heap.store.get(&shared->heap.store, shared->ids[blob], &bytes, err);
    bool is_same = bytes.count == size_of(blob);
    for (size_t at = 0; ok && is_same && at < bytes.count; at++)
        is_same = bytes.items[at] == byte_of(blob, at);
    array_free(&bytes);
    return ok && (is_same || error_set(err, ERROR_IO, "blob %zu has changed", blob));
}

static bool put_and_get(void *context, size_t blob, int worker, Error *err) {
    Shared *shared = context;
    ByteArray bytes = {0};
    (void)worker;
    bool ok = array_resize(&bytes, size_of(blob), err);
    for (size_t at = 0; ok && at < bytes.count; at++)
        bytes.items[at] = byte_of(blob, at);
    ok = ok && blobs_put_array(&shared->heap.store, &bytes, &shared->ids[blob], err) && reads_back(shared, blob, err);
    array_free(&bytes);
    return ok;
}

static void write_heap(Shared *shared) {
    Error err;
    snprintf(path, sizeof path, "%s/contrail-heap-XXXXXX", file_temp_folder());
    close(mkstemp(path));
    shared->heap = BLOB_HEAP_CLOSED;
    parallel_set_threads(4);
    assert_true(blob_heap_create(&shared->heap, path, BEGIN, &err));
    assert_true(parallel_for(BLOBS, put_and_get, shared, &err));
    assert_true(shared->heap.store.clear(&shared->heap.store, &err));
    assert_true(parallel_for(BLOBS, put_and_get, shared, &err));
    assert_true(blob_heap_finish(&shared->heap, &shared->place, &err));
    blob_heap_close(&shared->heap);
    shared->heap = BLOB_HEAP_CLOSED;
}

static size_t count_damaged(Shared *shared) {
    Error err;
    size_t count = 0;
    for (size_t blob = 0; blob < BLOBS; blob++) {
        bool is_whole = reads_back(shared, blob, &err);
        assert_true(is_whole || err.kind == ERROR_BAD_INDEX);
        count += !is_whole;
    }
    return count;
}

static void what_threads_put_comes_back_and_damage_is_noticed(void **state) {
    static Shared shared;
    Error err;
    ByteArray bytes = {0};
    (void)state;
    write_heap(&shared);
    assert_true(blob_heap_open(&shared.heap, path, shared.place, &err));
    int fd = open(path, O_WRONLY);
    unlink(path);
    assert_int_equal(count_damaged(&shared), 0);
    assert_false(shared.heap.store.get(&shared.heap.store, BLOBS + 1, &bytes, &err));
    assert_false(shared.heap.store.get(&shared.heap.store, 0, &bytes, &err));
    assert_true(file_write_at(fd, BEGIN, "rot!", 4));
    assert_int_equal(count_damaged(&shared), 1);
    assert_int_equal(ftruncate(fd, BEGIN), 0);
    assert_int_equal(count_damaged(&shared), BLOBS);
    close(fd);
    blob_heap_close(&shared.heap);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(what_threads_put_comes_back_and_damage_is_noticed)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
