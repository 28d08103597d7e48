/* What one process remembers between acquisitions. tests/cli/test_cache.py covers the cache on disk. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "analyzer/store/cache.h"

#define ONE_EMPTY_PLANE "\x0a\x0b\x12\x09/host:CPU"

typedef struct {
    char folder[PATH_MAX], path[PATH_MAX + 32];
    HostFile file;
    Cache *cache;
    atomic_int builds;
} Fixture;

static int set_up(void **state) {
    Error err;
    Fixture *fixture = *state = calloc(1, sizeof *fixture);
    if (!fixture)
        return -1;
    snprintf(fixture->folder, sizeof fixture->folder, "%s/contrail-test-XXXXXX", file_temp_folder());
    if (!mkdtemp(fixture->folder))
        return -1;
    snprintf(fixture->path, sizeof fixture->path, "%s/host.xplane.pb", fixture->folder);
    fixture->file = (HostFile){.name = "host", .path = fixture->path, .format = "xspace"};
    fixture->cache = cache_open(fixture->folder, NULL, NULL, &err);
    return fixture->cache ? 0 : -1;
}

static int tear_down(void **state) {
    Fixture *fixture = *state;
    cache_close(fixture->cache);
    unlink(fixture->path);
    cache_folder_remove(fixture->folder);
    free(fixture);
    return 0;
}

static void write_source(const Fixture *fixture, const char *contents) {
    FILE *file = fopen(fixture->path, "w");
    assert_non_null(file);
    fputs(contents, file);
    assert_int_equal(fclose(file), 0);
}

static bool count_build(void *context, uint64_t bytes) {
    ((Fixture *)context)->builds += bytes == 0;
    return true;
}

static bool cancel(void *context, uint64_t bytes) {
    (void)context, (void)bytes;
    return false;
}

static Lease *acquire(Fixture *fixture, Error *err) {
    return cache_acquire(fixture->cache, &fixture->file, (Progress){count_build, fixture}, err);
}

static void *acquire_on_thread(void *fixture) {
    Error err;
    return acquire(fixture, &err);
}

static void threads_share_one_build(void **state) {
    Fixture *fixture = *state;
    pthread_t threads[8];
    void *leases[COUNT_OF(threads)];
    write_source(fixture, ONE_EMPTY_PLANE);
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        assert_int_equal(pthread_create(&threads[i], NULL, acquire_on_thread, fixture), 0);
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        assert_int_equal(pthread_join(threads[i], &leases[i]), 0);
    for (size_t i = 0; i < COUNT_OF(threads); i++) {
        assert_non_null(leases[i]);
        assert_ptr_equal(leases[i], leases[0]);
        cache_release(fixture->cache, leases[i]);
    }
    assert_int_equal(fixture->builds, 1);
}

static void a_bad_file_is_parsed_again_only_once_it_changes(void **state) {
    Fixture *fixture = *state;
    Error first, second;
    write_source(fixture, "\xff\xff\xff");
    assert_null(acquire(fixture, &first));
    assert_null(acquire(fixture, &second));
    assert_string_equal(first.message, second.message);
    assert_int_equal(fixture->builds, 1);
    write_source(fixture, ONE_EMPTY_PLANE);
    Lease *lease = acquire(fixture, &first);
    assert_non_null(lease);
    cache_release(fixture->cache, lease);
}

static void a_cancelled_build_is_not_held_against_the_file(void **state) {
    Fixture *fixture = *state;
    Error err;
    write_source(fixture, ONE_EMPTY_PLANE);
    assert_null(cache_acquire(fixture->cache, &fixture->file, (Progress){cancel, NULL}, &err));
    Lease *lease = acquire(fixture, &err);
    assert_non_null(lease);
    cache_release(fixture->cache, lease);
}

static void an_earlier_index_is_lent_again_or_not_at_all(void **state) {
    Fixture *fixture = *state;
    Error err;
    write_source(fixture, ONE_EMPTY_PLANE);
    Lease *lease = acquire(fixture, &err);
    assert_non_null(lease);
    uint64_t fingerprint = lease ? lease->fingerprint : 0;
    cache_release(fixture->cache, lease);
    write_source(fixture, ONE_EMPTY_PLANE ONE_EMPTY_PLANE);
    lease = cache_acquire_again(fixture->cache, &fixture->file, fingerprint, &err);
    assert_non_null(lease);
    cache_discard(fixture->cache, lease);
    cache_release(fixture->cache, lease);
    assert_null(cache_acquire_again(fixture->cache, &fixture->file, fingerprint, &err));
    assert_int_equal(err.kind, ERROR_CHANGED);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(threads_share_one_build, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_bad_file_is_parsed_again_only_once_it_changes, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_cancelled_build_is_not_held_against_the_file, set_up, tear_down),
        cmocka_unit_test_setup_teardown(an_earlier_index_is_lent_again_or_not_at_all, set_up, tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
