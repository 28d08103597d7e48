/* Times each kernel beside its scalar twin, on columns shaped like a thread's events, and prints a Markdown table.
 * The columns are several chunks long: they stay in the cache, as a chunk in use does, but are too long for the
 * branch predictor to learn. The two sets take turns, and the best round of each counts. */
#include <stdio.h>
#include <time.h>

#include "analyzer/simd/kernels.h"

enum { CHUNK = 4096, CHUNKS = 16, ROWS = CHUNK * CHUNKS, KEY_COUNT = 300, ROUNDS = 300, MAX_DEPTH = 8 };

typedef struct {
    uint8_t data[PACK_BOUND(CHUNK, 8) + PACK_SLACK];
    size_t size;
} Packed;

static struct {
    int64_t start[ROWS], dur[ROWS], self[ROWS]; /* Nested slices. */
    int64_t flat_start[ROWS], flat_dur[ROWS];   /* Slices that never touch, as on a GPU stream. */
    int32_t keys[ROWS], run_keys[ROWS], percentile[ROWS];
    Packed packed_start[CHUNKS], packed_dur[CHUNKS], packed_keys[CHUNKS];
    uint8_t json[ROWS];
} in;

static struct {
    Packed packed;
    int64_t values64[CHUNK];
    int32_t values32[CHUNK + 8];
    Span spans[CHUNK];
    KeyTotals totals[KEY_COUNT];
    uint8_t stops[CHUNK / 8], solids[CHUNK / 8];
} out;

static int64_t random_below(int64_t limit) {
    static uint64_t state = 1;
    state = state * 6364136223846793005u + 1442695040888963407u;
    return (int64_t)(state >> 16) % limit;
}

/* From 0.1 us to about 50 us, evenly over the powers of two. */
static int64_t random_time_ps(void) { return 100000 + random_below((int64_t)100000 << random_below(10)); }

static void make_nested_slices(void) {
    size_t open[MAX_DEPTH], depth = 0;
    int64_t now_ps = 0;
    for (size_t row = 0; row < ROWS || depth; now_ps += random_time_ps()) {
        if (row < ROWS && depth < MAX_DEPTH && (depth == 0 || random_below(5) < 2)) {
            in.start[row] = now_ps;
            open[depth++] = row++;
            continue;
        }
        size_t closed = open[--depth];
        in.dur[closed] = now_ps - in.start[closed];
        in.self[closed] += in.dur[closed];
        if (depth)
            in.self[open[depth - 1]] -= in.dur[closed];
    }
}

static void make_input(void) {
    make_nested_slices();
    for (size_t row = 0; row < ROWS; row++) {
        in.flat_start[row] = row ? in.flat_start[row - 1] + in.flat_dur[row - 1] + random_time_ps() : 0;
        in.flat_dur[row] = random_time_ps();
        /* A few names make up most events. */
        in.keys[row] = (int32_t)random_below(random_below(4) ? 12 : KEY_COUNT);
        in.run_keys[row] = row && random_below(32) ? in.run_keys[row - 1] : (int32_t)random_below(KEY_COUNT);
        in.percentile[row] = (int32_t)random_below(100);
        in.json[row] = (uint8_t) "\"name\": 12.5, "[random_below(14)];
    }
    for (size_t chunk = 0, row = 0; chunk < CHUNKS; chunk++, row += CHUNK) {
        in.packed_start[chunk].size = kernels_scalar.pack64(in.start + row, CHUNK, true, in.packed_start[chunk].data);
        in.packed_dur[chunk].size = kernels_scalar.pack64(in.dur + row, CHUNK, false, in.packed_dur[chunk].data);
        in.packed_keys[chunk].size = kernels_scalar.pack32(in.keys + row, CHUNK, in.packed_keys[chunk].data);
    }
    for (size_t key = 0; key < KEY_COUNT; key++)
        out.totals[key].min = INT64_MAX;
}

/* Each runs one kernel over the chunk that begins at `row`. */
static void pack_start(const Kernels *set, size_t row) { set->pack64(in.start + row, CHUNK, true, out.packed.data); }
static void pack_dur(const Kernels *set, size_t row) { set->pack64(in.dur + row, CHUNK, false, out.packed.data); }
static void pack_keys(const Kernels *set, size_t row) { set->pack32(in.keys + row, CHUNK, out.packed.data); }
static void unpack_start(const Kernels *set, size_t row) {
    const Packed *packed = &in.packed_start[row / CHUNK];
    set->unpack64(packed->data, packed->size, CHUNK, true, out.values64);
}
static void unpack_dur(const Kernels *set, size_t row) {
    const Packed *packed = &in.packed_dur[row / CHUNK];
    set->unpack64(packed->data, packed->size, CHUNK, false, out.values64);
}
static void unpack_keys(const Kernels *set, size_t row) {
    const Packed *packed = &in.packed_keys[row / CHUNK];
    set->unpack32(packed->data, packed->size, CHUNK, out.values32);
}
static void sum(const Kernels *set, const int32_t *keys, size_t row) {
    const int64_t *const columns[4] = {in.dur + row, in.self + row, in.flat_dur + row, in.start + row};
    set->sum_by_key(keys + row, columns, CHUNK, out.totals);
}
static void sum_mixed(const Kernels *set, size_t row) { sum(set, in.keys, row); }
static void sum_runs(const Kernels *set, size_t row) { sum(set, in.run_keys, row); }
static void span(const Kernels *set, size_t row) { set->span_of(in.start + row, in.dur + row, CHUNK); }
static void select_few(const Kernels *set, size_t row) {
    set->select_at_least(in.percentile + row, CHUNK, 95, out.values32);
}
static void select_all(const Kernels *set, size_t row) {
    set->select_at_least(in.percentile + row, CHUNK, 0, out.values32);
}
static void window_few(const Kernels *set, size_t row) {
    Span half = {in.start[row + CHUNK / 4], in.start[row + CHUNK * 3 / 4]};
    set->select_in_window(in.start + row, in.dur + row, in.percentile + row, CHUNK, half, 90, out.values32);
}
static void window_all(const Kernels *set, size_t row) {
    set->select_in_window(in.start + row, in.dur + row, in.percentile + row, CHUNK, SPAN_ALL, 0, out.values32);
}
static void union_nested(const Kernels *set, size_t row) {
    set->union_spans(in.start + row, in.dur + row, CHUNK, out.spans);
}
static void union_flat(const Kernels *set, size_t row) {
    set->union_spans(in.flat_start + row, in.flat_dur + row, CHUNK, out.spans);
}

static void mark(const Kernels *set, size_t row) { set->mark_json(in.json + row, CHUNK, out.stops, out.solids); }

typedef struct {
    const char *kernel, *input;
    void (*run)(const Kernels *set, size_t row);
} Case;

static const Case cases[] = {
    {"pack64", "starts, as differences", pack_start},
    {"pack64", "durations", pack_dur},
    {"pack32", "name ids", pack_keys},
    {"unpack64", "starts, as differences", unpack_start},
    {"unpack64", "durations", unpack_dur},
    {"unpack32", "name ids", unpack_keys},
    {"sum_by_key", "300 names, 12 of them common", sum_mixed},
    {"sum_by_key", "300 names, in runs of about 32", sum_runs},
    {"span_of", "nested slices", span},
    {"select_at_least", "5% kept", select_few},
    {"select_at_least", "all kept", select_all},
    {"select_in_window", "5% kept", window_few},
    {"select_in_window", "all kept", window_all},
    {"union_spans", "nested slices", union_nested},
    {"union_spans", "disjoint slices", union_flat},
    {"mark_json", "text; a row is a byte", mark},
};

static int64_t now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

static int64_t time_round_ns(const Case *test, const Kernels *set) {
    int64_t began_ns = now_ns();
    for (size_t row = 0; row < ROWS; row += CHUNK)
        test->run(set, row);
    return now_ns() - began_ns;
}

int main(void) {
    const Kernels *set = kernels();
    if (set == &kernels_scalar) {
        puts("Only the scalar kernels run here, so there is nothing to compare.");
        return 0;
    }
    make_input();
    printf("| Kernel | Input | scalar, ns a row | %s, ns a row | Speed-up |\n|---|---|---:|---:|---:|\n", set->name);
    for (const Case *test = cases; test < cases + COUNT_OF(cases); test++) {
        int64_t scalar_ns = INT64_MAX, vector_ns = INT64_MAX;
        for (int round = 0; round < ROUNDS; round++) {
            scalar_ns = min_i64(scalar_ns, time_round_ns(test, &kernels_scalar));
            vector_ns = min_i64(vector_ns, time_round_ns(test, set));
        }
        printf("| `%s` | %s | %.2f | %.2f | %.1f |\n", test->kernel, test->input, (double)scalar_ns / ROWS,
               (double)vector_ns / ROWS, (double)scalar_ns / (double)vector_ns);
    }
    return 0;
}
