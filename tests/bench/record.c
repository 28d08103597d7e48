/* Times the recorder beside what its targets are stated in, and prints a Markdown table. Each round is a session of its
 * own, so the cost of fresh memory is counted. The cases take turns, and each one's median round counts. */
#include <contrail/record.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "analyzer/base/util.h"

enum { TURNS = 400000, ROUNDS = 31 };

/* The compiler may move nothing across it, as it could not across the work inside a real scope. */
#define WORK() __asm__ volatile("" ::: "memory")
/* Unrolled, so that the loop's own branch does not hide what is timed. */
#define TWICE(...)   \
    { __VA_ARGS__; } \
    { __VA_ARGS__; }
#define CASE(name, ...)                                             \
    __attribute__((noinline, aligned(64))) static void name(void) { \
        for (int64_t turn = 0; turn < TURNS; turn += 8) {           \
            TWICE(TWICE(TWICE(__VA_ARGS__)))                        \
        }                                                           \
    }

static volatile int never;

static int64_t now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

CASE(two_clock_reads, now_ns(); WORK(); now_ns())
CASE(one_branch, if (UNLIKELY(never)) abort(); WORK())
CASE(scope, CONTRAIL_SCOPE("decode_image_batch"); WORK())
CASE(scope_with_arguments, CONTRAIL_SCOPED timed = contrail_begin("decode_image_batch");
     contrail_arg_int(timed, "index", turn); contrail_arg_string(timed, "split", "train"); WORK())
CASE(counter, contrail_counter("queue_length", (double)turn))

typedef struct {
    const char *name;
    void (*run)(void);
    bool is_recorded;
    size_t baseline; /* The case that it is compared with. */
    double target;   /* The most that the ratio may be, or 0. */
    int64_t rounds_ns[ROUNDS];
} Case;

static int64_t time_round_ns(const Case *test) {
    contrail_trace *trace = NULL;
    if (test->is_recorded && contrail_start(NULL) != CONTRAIL_OK)
        abort();
    int64_t start_ns = now_ns();
    test->run();
    int64_t length_ns = now_ns() - start_ns;
    if (test->is_recorded && (contrail_stop(&trace) != CONTRAIL_OK || contrail_trace_dropped(trace)))
        abort();
    contrail_trace_free(trace);
    return length_ns;
}

static int compare(const void *left, const void *right) {
    return (*(const int64_t *)left > *(const int64_t *)right) - (*(const int64_t *)left < *(const int64_t *)right);
}

static double median_ns(const Case *test) {
    int64_t round_ns = test->rounds_ns[ROUNDS / 2];
    return (double)round_ns / TURNS;
}

int main(void) {
    static Case cases[] = {
        {.name = "Two clock reads", .run = two_clock_reads},
        {.name = "A scope", .run = scope, .is_recorded = true, .target = 2},
        {.name = "A scope with an integer and a string", .run = scope_with_arguments, .is_recorded = true},
        {.name = "A counter's sample", .run = counter, .is_recorded = true},
        {.name = "One predictable branch", .run = one_branch, .baseline = 4},
        {.name = "A scope, not profiling", .run = scope, .baseline = 4, .target = 2},
        {.name = "A scope with both arguments, not profiling", .run = scope_with_arguments, .baseline = 4},
    };
    bool is_met = true;
    for (int round = 0; round < ROUNDS; round++)
        for (Case *test = cases; test < cases + COUNT_OF(cases); test++)
            test->rounds_ns[round] = time_round_ns(test);
    puts("| Recorder | ns | Ratio | To | Target |\n|---|---:|---:|---|---|");
    for (Case *test = cases; test < cases + COUNT_OF(cases); test++) {
        qsort(test->rounds_ns, ROUNDS, sizeof *test->rounds_ns, compare);
        double ratio = median_ns(test) / median_ns(&cases[test->baseline]);
        printf("| %s | %.2f | %.2f | %s | ", test->name, median_ns(test), ratio, cases[test->baseline].name);
        if (test->target)
            printf("%g: %s ", test->target, ratio <= test->target ? "met" : "MISSED");
        puts("|");
        is_met &= !test->target || ratio <= test->target;
    }
    return !is_met;
}
