/* Every kernel set against the scalar one, on seeded input that lies beside guard pages.
 * Usage: [CONTRAIL_TEST_SEED=N] test_kernels [SET], where SET must be the one that this CPU picks.
 * It needs only libc, so that it can be cross-compiled and run under qemu. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "analyzer/simd/kernels.h"

enum {
    EVERY_LENGTH_TO = 2 * PACK_BLOCK + 17,
    MAX_ROWS = 4099,
    AREA_SIZE = 1 << 17, /* A multiple of every page size, and room for MAX_ROWS spans. */
    AREA_COUNT = 8,
    /* Buffers end at a guard page; or begin 0 to 7 elements after one, which gives every alignment. */
    AGAINST_END = 8,
    FILLER = 0xa5,
    KEY_COUNT = 300,
};

/* One call of a kernel. */
typedef struct {
    const Kernels *set;
    size_t count;
    int placement;
    size_t areas_used;
    struct {
        uint8_t *begin, *end;
    } buffers[AREA_COUNT];
} Trial;

static uint8_t *areas[AREA_COUNT];
static uint64_t random_state;

#define CHECK(trial, condition) ((condition) ? (void)0 : fail(trial, __func__, #condition))

static _Noreturn void fail(const Trial *trial, const char *test, const char *condition) {
    fprintf(stderr, "FAILED %s: %s, %zu rows, placement %d: %s\n", test, trial->set->name, trial->count,
            trial->placement, condition);
    exit(1);
}

static uint64_t random_bits(void) {
    random_state = random_state * 6364136223846793005u + 1442695040888963407u;
    uint64_t bits = (random_state ^ random_state >> 32) * 0xd6e8feb86659fd93u;
    return bits ^ bits >> 32;
}
static uint64_t random_below(uint64_t limit) { return random_bits() % limit; }
static uint64_t random_of_width(uint64_t bits) { return bits ? random_bits() >> (64 - bits) : 0; }

static int64_t extreme64(void) {
    static const int64_t values[] = {INT64_MIN, INT64_MIN + 1, INT32_MIN,     -1,       0, 1,
                                     INT32_MAX, UINT32_MAX,    INT64_MAX - 1, INT64_MAX};
    return values[random_below(COUNT_OF(values))];
}
static int32_t extreme32(void) {
    static const int32_t values[] = {INT32_MIN, INT32_MIN + 1, -1, 0, 1, INT32_MAX - 1, INT32_MAX};
    return values[random_below(COUNT_OF(values))];
}

static bool map_areas(void) {
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    for (size_t i = 0; i < AREA_COUNT; i++) {
        uint8_t *pages = mmap(NULL, AREA_SIZE + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (pages == MAP_FAILED || mprotect(pages + page, AREA_SIZE, PROT_READ | PROT_WRITE) != 0)
            return false;
        areas[i] = pages + page;
    }
    return true;
}

/* A buffer with a guard page on one side, and on the other a margin that check_margins() looks at. */
enum { MARGIN = 64 };
static void *guarded(Trial *trial, size_t count, size_t element_size) {
    size_t size = count * element_size, area = trial->areas_used++;
    CHECK(trial, area < AREA_COUNT && size + 2 * (size_t)MARGIN <= AREA_SIZE);
    bool at_end = trial->placement == AGAINST_END;
    uint8_t *begin = areas[area] + (at_end ? AREA_SIZE - size : (size_t)trial->placement * min_size(element_size, 8));
    memset(at_end ? begin - MARGIN : begin, FILLER, size + MARGIN);
    trial->buffers[area].begin = begin;
    trial->buffers[area].end = begin + size;
    return begin;
}

static void check_margins(const Trial *trial) {
    for (size_t area = 0; area < trial->areas_used; area++) {
        const uint8_t *margin =
            trial->placement == AGAINST_END ? trial->buffers[area].begin - MARGIN : trial->buffers[area].end;
        for (size_t i = 0; i < MARGIN; i++)
            CHECK(trial, margin[i] == FILLER);
    }
}

/* Each block has its own base and spread, so every width comes up. With `rising`, its differences have. */
static int64_t *random_column64(Trial *trial, bool rising) {
    int64_t *values = guarded(trial, trial->count, sizeof *values);
    uint64_t base = 0, bits = 0, value = 0;
    for (size_t row = 0; row < trial->count; row++) {
        if (row % PACK_BLOCK == 0) {
            base = random_below(4) ? random_of_width(random_below(65)) : (uint64_t)extreme64();
            bits = random_below(3) ? random_below(65) : 8 * random_below(9);
        }
        value = (rising ? value : 0) + base + random_of_width(bits);
        values[row] = (int64_t)value;
    }
    for (uint64_t outliers = random_below(2) * random_below(4); trial->count && outliers; outliers--)
        values[random_below(trial->count)] = extreme64();
    return values;
}

static int32_t *random_column32(Trial *trial) {
    int32_t *values = guarded(trial, trial->count, sizeof *values);
    uint64_t base = 0, bits = 0;
    for (size_t row = 0; row < trial->count; row++) {
        if (row % PACK_BLOCK == 0) {
            base = random_below(4) ? random_of_width(random_below(33)) : (uint64_t)extreme32();
            bits = random_below(3) ? random_below(33) : 8 * random_below(5);
        }
        values[row] = (int32_t)(base + random_of_width(bits));
    }
    for (uint64_t outliers = random_below(2) * random_below(4); trial->count && outliers; outliers--)
        values[random_below(trial->count)] = extreme32();
    return values;
}

typedef struct {
    int64_t *start, *dur;
} Slices;

/* Sorted by start, and close enough to nest, touch and tie. A few end before they start, or wrap around. */
static Slices sorted_slices(Trial *trial) {
    Slices slices = {guarded(trial, trial->count, sizeof(int64_t)), guarded(trial, trial->count, sizeof(int64_t))};
    const int64_t origins[] = {0, -100, INT64_MIN, INT64_MAX - 8 * (int64_t)trial->count, UINT32_MAX - 100};
    int64_t now = origins[random_below(COUNT_OF(origins))];
    uint64_t gap = 1 + random_below(8), length = 1 + random_below(12);
    for (size_t row = 0; row < trial->count; row++) {
        slices.start[row] = now += (int64_t)random_below(gap);
        slices.dur[row] = (int64_t)random_below(random_below(16) ? length : 10 * length);
    }
    if (trial->count && random_below(3) == 0)
        slices.dur[random_below(trial->count)] = random_below(2) ? extreme64() : -(int64_t)random_below(100);
    return slices;
}

static Slices any_slices(Trial *trial) {
    if (random_below(2))
        return sorted_slices(trial);
    int64_t *start = random_column64(trial, false);
    return (Slices){start, random_column64(trial, false)};
}

/* The two widths of packed column behind one signature. */
typedef struct {
    size_t value_size;
    bool delta;
} Packing;

static size_t pack(const Kernels *set, Packing how, const void *values, size_t count, uint8_t *out) {
    return how.value_size == 8 ? set->pack64(values, count, how.delta, out) : set->pack32(values, count, out);
}
static size_t unpack(const Kernels *set, Packing how, Bytes in, size_t count, void *values) {
    return how.value_size == 8 ? set->unpack64(in.data, in.size, count, how.delta, values)
                               : set->unpack32(in.data, in.size, count, values);
}
static void *random_column(Trial *trial, Packing how) {
    return how.value_size == 8 ? (void *)random_column64(trial, how.delta) : (void *)random_column32(trial);
}
static Bytes pack_plainly(Packing how, const void *values, size_t count) {
    static uint8_t packed[PACK_BOUND(MAX_ROWS, 8) + PACK_SLACK];
    return (Bytes){packed, pack(&kernels_scalar, how, values, count, packed)};
}

static void check_round_trip(Trial *trial, Packing how) {
    const void *values = random_column(trial, how);
    Bytes expected = pack_plainly(how, values, trial->count);
    CHECK(trial, expected.size <= PACK_BOUND(trial->count, how.value_size));
    uint8_t *packed = guarded(trial, expected.size + PACK_SLACK, 1);
    CHECK(trial, pack(trial->set, how, values, trial->count, packed) == expected.size);
    CHECK(trial, memcmp(packed, expected.data, expected.size) == 0);
    void *unpacked = guarded(trial, trial->count, how.value_size);
    CHECK(trial, unpack(trial->set, how, (Bytes){packed, expected.size}, trial->count, unpacked) == expected.size);
    CHECK(trial, memcmp(unpacked, values, trial->count * how.value_size) == 0);
}

static void plain_64_bit_columns_round_trip(Trial *trial) { check_round_trip(trial, (Packing){8, false}); }
static void delta_64_bit_columns_round_trip(Trial *trial) { check_round_trip(trial, (Packing){8, true}); }
static void plain_32_bit_columns_round_trip(Trial *trial) { check_round_trip(trial, (Packing){4, false}); }

static Packing random_packing(void) {
    static const Packing packings[] = {{8, false}, {8, true}, {4, false}};
    return packings[random_below(COUNT_OF(packings))];
}

static void cut_columns_are_refused(Trial *trial) {
    Packing how = random_packing();
    Bytes whole = pack_plainly(how, random_column(trial, how), trial->count);
    if (whole.size == 0)
        return;
    size_t size = random_below(2) ? whole.size - 1 : random_below(whole.size);
    Bytes cut = {memcpy(guarded(trial, size + PACK_SLACK, 1), whole.data, size), size};
    void *values = guarded(trial, trial->count, how.value_size);
    CHECK(trial, unpack(trial->set, how, cut, trial->count, values) == UNPACK_DAMAGED);
}

static void wrong_widths_are_read_as_scalar_reads_them(Trial *trial) {
    Packing how = random_packing();
    Bytes whole = pack_plainly(how, random_column(trial, how), trial->count);
    /* Spare bytes at the end let some impossible widths fit, so that only the check of the width refuses them. */
    size_t size = whole.size + random_below(2) * 10 * PACK_BLOCK, at = 0;
    uint8_t *damaged = memcpy(guarded(trial, size + PACK_SLACK, 1), whole.data, whole.size);
    for (uint64_t blocks = trial->count ? random_below(trial->count) / PACK_BLOCK : 0; blocks; blocks--)
        at += 1 + how.value_size + (size_t)PACK_BLOCK * damaged[at];
    damaged[at] = (uint8_t)random_below(random_below(4) ? how.value_size + 2 : 256);

    void *expected = guarded(trial, trial->count, how.value_size), *got = guarded(trial, trial->count, how.value_size);
    size_t used = unpack(&kernels_scalar, how, (Bytes){damaged, size}, trial->count, expected);
    CHECK(trial, trial->count == 0 || damaged[at] <= how.value_size || used == UNPACK_DAMAGED);
    CHECK(trial, unpack(trial->set, how, (Bytes){damaged, size}, trial->count, got) == used);
    CHECK(trial, used == UNPACK_DAMAGED || memcmp(got, expected, trial->count * how.value_size) == 0);
}

static void sums_by_key_match(Trial *trial) {
    size_t key_count = 1 + random_below(random_below(2) ? 4 : KEY_COUNT);
    uint64_t run_length = 1 + random_of_width(random_below(7));
    int32_t *keys = guarded(trial, trial->count, sizeof *keys);
    int64_t *first = random_column64(trial, false);
    for (size_t row = 0; row < trial->count; row++) {
        keys[row] = row && random_below(run_length) ? keys[row - 1] : (int32_t)random_below(key_count);
        first[row] &= INT64_MAX;
    }
    const int64_t *columns[4] = {first};
    for (size_t i = 1; i < 4; i++)
        columns[i] = random_column64(trial, false);
    KeyTotals *expected = guarded(trial, key_count, sizeof *expected), *got = guarded(trial, key_count, sizeof *got);
    for (size_t key = 0; key < key_count; key++)
        expected[key] = got[key] = (KeyTotals){.min = INT64_MAX};
    /* The second call adds to totals that are in use. */
    for (size_t count = trial->count / 3, call = 0; call < 2; call++, count = trial->count) {
        kernels_scalar.sum_by_key(keys, columns, count, expected);
        trial->set->sum_by_key(keys, columns, count, got);
        CHECK(trial, memcmp(got, expected, key_count * sizeof *got) == 0);
    }
}

static void spans_match(Trial *trial) {
    Slices slices = any_slices(trial);
    Span expected = kernels_scalar.span_of(slices.start, slices.dur, trial->count);
    Span got = trial->set->span_of(slices.start, slices.dur, trial->count);
    CHECK(trial, got.start_ps == expected.start_ps && got.end_ps == expected.end_ps);
}

/* Bounds are mostly values of the column, since a comparison goes wrong at equality first. */
static int32_t random_least(const int32_t *values, size_t count) {
    return count && random_below(4) ? values[random_below(count)] : extreme32();
}
static int64_t random_time(Slices slices, size_t count) {
    if (count == 0 || random_below(8) == 0)
        return extreme64();
    size_t row = random_below(count);
    return (int64_t)((uint64_t)slices.start[row] + random_below(2) * (uint64_t)slices.dur[row]);
}

static void selections_by_value_match(Trial *trial) {
    const int32_t *values = random_column32(trial);
    int32_t least = random_least(values, trial->count);
    int32_t *expected = guarded(trial, trial->count + 8, 4), *got = guarded(trial, trial->count + 8, 4);
    size_t found = kernels_scalar.select_at_least(values, trial->count, least, expected);
    CHECK(trial, trial->set->select_at_least(values, trial->count, least, got) == found);
    CHECK(trial, memcmp(got, expected, found * sizeof *got) == 0);
}

static void selections_by_window_match(Trial *trial) {
    Slices slices = any_slices(trial);
    const int32_t *values = random_column32(trial);
    int32_t least = random_below(2) ? INT32_MIN : random_least(values, trial->count);
    int64_t a = random_time(slices, trial->count), b = random_time(slices, trial->count);
    Span window = random_below(8) ? (Span){min_i64(a, b), max_i64(a, b)} : (Span){a, b};
    int32_t *expected = guarded(trial, trial->count + 8, 4), *got = guarded(trial, trial->count + 8, 4);
    size_t found =
        kernels_scalar.select_in_window(slices.start, slices.dur, values, trial->count, window, least, expected);
    CHECK(trial,
          trial->set->select_in_window(slices.start, slices.dur, values, trial->count, window, least, got) == found);
    CHECK(trial, memcmp(got, expected, found * sizeof *got) == 0);
}

static void unions_match(Trial *trial) {
    Slices slices = sorted_slices(trial);
    Span *expected = guarded(trial, trial->count, sizeof(Span)), *got = guarded(trial, trial->count, sizeof(Span));
    size_t found = kernels_scalar.union_spans(slices.start, slices.dur, trial->count, expected);
    CHECK(trial, trial->set->union_spans(slices.start, slices.dur, trial->count, got) == found);
    CHECK(trial, memcmp(got, expected, found * sizeof *got) == 0);
}

/* The comparisons above trust the scalar set; these answers are worked out from kernels.h. */
/* Against the words of kernels.h, so that the scalar one is checked too. */
static void json_marks_match(Trial *trial) {
    size_t size = trial->count / MARK_BLOCK * MARK_BLOCK;
    uint8_t *text = guarded(trial, size, 1), *stops = guarded(trial, size / 8, 1),
            *solids = guarded(trial, size / 8, 1);
    for (size_t at = 0; at < size; at++)
        text[at] = (uint8_t)random_bits();
    trial->set->mark_json(text, size, stops, solids);
    for (size_t at = 0; at < size; at++) {
        CHECK(trial, (stops[at / 8] >> at % 8 & 1) == (text[at] < 0x20 || text[at] > 0x7f || strchr("\"\\", text[at])));
        CHECK(trial, (solids[at / 8] >> at % 8 & 1) == !(text[at] >= 0x01 && text[at] <= 0x20));
    }
}

static void known_answers_hold(const Kernels *set) {
    const Trial *trial = &(Trial){.set = set, .count = 5};
    const int64_t start[] = {10, 12, 20, 31, 300}, dur[] = {10, 3, 5, 0, 7};
    const int32_t values[] = {1, 0, 1, 2, 0};
    uint8_t packed[PACK_BOUND(5, 8) + PACK_SLACK];
    const uint8_t deltas[] = {2, 2, 0, 0, 0, 0, 0, 0, 0, 8, 0, 0, 0, 6, 0, 9, 0, 11, 1};
    CHECK(trial, set->pack64(start, 5, true, packed) == sizeof deltas && !memcmp(packed, deltas, sizeof deltas));
    const uint8_t small[] = {1, 0, 0, 0, 0, 1, 0, 1, 2, 0};
    CHECK(trial, set->pack32(values, 5, packed) == sizeof small && !memcmp(packed, small, sizeof small));

    KeyTotals totals[3] = {{.min = INT64_MAX}, {.min = INT64_MAX}, {.min = INT64_MAX}};
    set->sum_by_key(values, (const int64_t *const[]){dur, start, dur, start}, 5, totals);
    CHECK(trial, !memcmp(&totals[1], &(KeyTotals){{15, 30, 15, 30}, .count = 2, .min = 5, .max = 10}, sizeof *totals));

    Span all = set->span_of(start, dur, 5), spans[5];
    CHECK(trial, all.start_ps == 10 && all.end_ps == 307 && !span_exists(set->span_of(start, dur, 0)));
    const Span joined[] = {{10, 25}, {31, 31}, {300, 307}};
    CHECK(trial, set->union_spans(start, dur, 5, spans) == 3 && !memcmp(spans, joined, sizeof joined));

    int32_t rows[5 + 8];
    CHECK(trial, set->select_at_least(values, 5, 1, rows) == 3 && rows[0] == 0 && rows[1] == 2 && rows[2] == 3);
    CHECK(trial, set->select_in_window(start, dur, values, 5, (Span){25, 31}, 1, rows) == 2);
    CHECK(trial, rows[0] == 2 && rows[1] == 3);
}

static void (*const properties[])(Trial *) = {
    plain_64_bit_columns_round_trip,
    delta_64_bit_columns_round_trip,
    plain_32_bit_columns_round_trip,
    cut_columns_are_refused,
    wrong_widths_are_read_as_scalar_reads_them,
    sums_by_key_match,
    spans_match,
    selections_by_value_match,
    selections_by_window_match,
    unions_match,
    json_marks_match,
};

static size_t try_length(const Kernels *set, size_t count) {
    size_t trials = 0;
    for (int placement = 0; placement <= AGAINST_END; placement++) {
        for (size_t i = 0; i < COUNT_OF(properties); i++, trials++) {
            Trial trial = {.set = set, .count = count, .placement = placement};
            properties[i](&trial);
            check_margins(&trial);
        }
    }
    return trials;
}

static void try_set(const Kernels *set) {
    known_answers_hold(set);
    size_t trials = 0;
    for (size_t count = 0; count <= EVERY_LENGTH_TO; count++)
        trials += try_length(set, count);
    for (size_t count = MAX_ROWS - 8; count <= MAX_ROWS; count++)
        trials += try_length(set, count);
    for (int i = 0; i < 20; i++)
        trials += try_length(set, random_below(MAX_ROWS));
    printf("%s: %zu trials passed\n", set->name, trials);
}

int main(int argc, char **argv) {
    const char *seed = getenv("CONTRAIL_TEST_SEED");
    random_state = seed ? strtoull(seed, NULL, 0) : 1;
    setvbuf(stdout, NULL, _IOLBF, 0);
    printf("CONTRAIL_TEST_SEED=%" PRIu64 "; this CPU picks %s\n", random_state, kernels()->name);
    if (argc > 1 && strcmp(argv[1], kernels()->name) != 0) {
        fprintf(stderr, "FAILED: it should pick %s\n", argv[1]);
        return 1;
    }
    if (!map_areas()) {
        perror("mapping guard pages");
        return 1;
    }
    for (const Kernels *const *set = kernel_sets; *set; set++) {
        if ((*set)->supported())
            try_set(*set);
        else
            printf("%s: NOT RUN, this CPU lacks it\n", (*set)->name);
    }
    return 0;
}
