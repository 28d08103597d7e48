#include "tests/unit/support.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "analyzer/ingest/xspace.h"

static uint64_t random_state;

void random_start(void) {
    const char *seed = getenv("CONTRAIL_TEST_SEED");
    random_state = seed ? strtoull(seed, NULL, 0) : 20240229;
    print_message("CONTRAIL_TEST_SEED=%" PRIu64 "\n", random_state);
}

uint64_t random_bits(void) { return hash_mix(hash_mix(1, ++random_state), 2); }
uint64_t random_below(uint64_t bound) { return random_bits() % bound; }
int64_t random_size(int most_bits) {
    return (int64_t)random_below((uint64_t)1 << random_below((uint64_t)most_bits + 1));
}

static bool put_blob(BlobStore *store, const void *data, size_t size, int64_t *id, Error *err) {
    MemoryTrace *trace = (MemoryTrace *)store;
    ByteArray copy = {0};
    pthread_mutex_lock(&trace->lock);
    bool ok = array_append(&copy, (const uint8_t *)data, size, err) && array_push(&trace->blobs, copy, err);
    *id = (int64_t)trace->blobs.count;
    pthread_mutex_unlock(&trace->lock);
    return ok;
}

static bool get_blob(BlobStore *store, int64_t id, ByteArray *out, Error *err) {
    MemoryTrace *trace = (MemoryTrace *)store;
    pthread_mutex_lock(&trace->lock);
    const ByteArray *blob = &trace->blobs.items[id - 1];
    out->count = 0;
    trace->reads++;
    bool ok = array_reserve(out, blob->count + BLOB_SLACK, err) && array_append(out, blob->items, blob->count, err);
    pthread_mutex_unlock(&trace->lock);
    return ok;
}

static bool clear_blobs(BlobStore *store, Error *err) {
    MemoryTrace *trace = (MemoryTrace *)store;
    (void)err;
    for (size_t i = 0; i < trace->blobs.count; i++)
        array_free(&trace->blobs.items[i]);
    array_free(&trace->blobs);
    return true;
}

MemoryTrace *memory_trace_new(void) {
    MemoryTrace *trace = calloc(1, sizeof *trace);
    if (!trace)
        abort();
    trace->store = (BlobStore){put_blob, get_blob, clear_blobs};
    pthread_mutex_init(&trace->lock, NULL);
    builder_init(&trace->builder, &trace->store);
    return trace;
}

void memory_trace_free(MemoryTrace *trace) {
    if (!trace)
        return;
    analysis_free(&trace->analysis);
    builder_free(&trace->builder);
    clear_blobs(&trace->store, NULL);
    pthread_mutex_destroy(&trace->lock);
    free(trace);
}

MemoryTrace *memory_trace_of_thread(const RawEvent *events, size_t count) {
    MemoryTrace *trace = memory_trace_new();
    TraceBuilder *builder = &trace->builder;
    Error err;
    uint32_t process, track, type;
    assert_ok(builder_add_process(builder, (Process){.name = "host", .view_id = 1}, &process, &err));
    assert_ok(builder_add_track(builder, (Track){.name = "thread", .process = process}, &track, &err));
    /* Without a marker, inferred steps would replace the events' own. */
    EventType work = {.name = "work", .process = process, .flags = TYPE_STEP_MARKER};
    assert_ok(builder_add_type(builder, 0, &work, &type, &err));
    TrackWriter *writer = track_writer_new(builder, track, &err);
    assert_ok(writer);
    for (size_t done = 0, taken; done < count; done += taken) {
        taken = min_size(count - done, 1 + (size_t)random_size(13));
        assert_ok(track_writer_write(writer, events + done, taken, done + taken == count, &err));
    }
    track_writer_free(writer);
    assert_ok(analysis_run(builder, &trace->analysis, &err));
    return trace;
}

File memory_file(Bytes contents) {
    File file = {.fd = memfd_create("trace", MFD_CLOEXEC), .size = contents.size};
    assert_true(file.fd >= 0 && file_write_all(file.fd, contents.data, contents.size));
    return file;
}

MemoryTrace *memory_trace_of_xspace(Bytes xspace, Error *err) {
    MemoryTrace *trace = memory_trace_new();
    File file = memory_file(xspace);
    bool ok =
        xspace_read(&file, &trace->builder, (Progress){0}, err) && analysis_run(&trace->builder, &trace->analysis, err);
    file_close(&file);
    if (!ok)
        memory_trace_free(trace);
    return ok ? trace : NULL;
}

static int compare_events(const void *a, const void *b) {
    return span_before(raw_span(a), raw_span(b)) ? -1 : span_before(raw_span(b), raw_span(a));
}

RawEvent *random_thread(size_t count) {
    RawEvent *events = calloc(count, sizeof *events);
    if (!events)
        abort();
    int64_t now_ps = -random_size(20);
    for (size_t i = 0; i < count; i++) {
        now_ps += random_below(4) ? random_size(random_below(200) ? 12 : 26) : 0;
        events[i].start_ps = now_ps;
        events[i].dur_ps = random_size(random_below(300) ? 14 : 34);
        events[i].source_offset = i + 1;
        events[i].flags =
            (random_below(3) ? 0 : RAW_OP) | (random_below(50) ? 0 : RAW_ASYNC) | (random_below(20) ? 0 : RAW_HIDDEN);
    }
    qsort(events, count, sizeof *events, compare_events);
    return events;
}
