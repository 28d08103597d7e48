/* util.h: one-line helpers that every module uses. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define ALWAYS_INLINE inline __attribute__((always_inline))
#define NEVER_INLINE __attribute__((noinline))

/* Borrowed bytes. */
typedef struct {
    const uint8_t *data;
    size_t size;
} Bytes;

/* A stretch of time. `end_ps` is less than `start_ps` only in SPAN_NONE, which any span replaces in span_join. */
typedef struct {
    int64_t start_ps, end_ps;
} Span;
#define SPAN_NONE ((Span){INT64_MAX, INT64_MIN})
#define SPAN_ALL ((Span){INT64_MIN, INT64_MAX})

static inline int64_t min_i64(int64_t a, int64_t b) { return a < b ? a : b; }
static inline int64_t max_i64(int64_t a, int64_t b) { return a > b ? a : b; }
static inline size_t min_size(size_t a, size_t b) { return a < b ? a : b; }
static inline size_t max_size(size_t a, size_t b) { return a > b ? a : b; }

static inline bool span_exists(Span span) { return span.start_ps <= span.end_ps; }
static inline int64_t span_length(Span span) { return span_exists(span) ? span.end_ps - span.start_ps : 0; }
static inline Span span_join(Span a, Span b) {
    return (Span){min_i64(a.start_ps, b.start_ps), max_i64(a.end_ps, b.end_ps)};
}
/* Both count their end points in, as the trace formats do. */
static inline bool span_touches(Span a, Span b) { return a.start_ps <= b.end_ps && b.start_ps <= a.end_ps; }
static inline bool span_contains(Span outer, Span inner) {
    return outer.start_ps <= inner.start_ps && inner.end_ps <= outer.end_ps;
}

/* Sets `at` to the first index below `count` at which `reached` holds, else to `count`. `reached` is an expression in
 * `at` that holds for every index after one for which it does. */
#define FIND_FIRST(at, count, reached) FIND_BETWEEN(at, 0, count, reached)
#define FIND_BETWEEN(at, from, to, reached) \
    do {                                    \
        size_t low_ = (from), high_ = (to); \
        while (low_ < high_) {              \
            (at) = (low_ + high_) / 2;      \
            if (reached)                    \
                high_ = (at);               \
            else                            \
                low_ = (at) + 1;            \
        }                                   \
        (at) = low_;                        \
    } while (0)

/* The same, where `at` starts as a guess up to `count`. It costs the logarithm of the distance from there. */
#define FIND_NEAR(at, count, reached)                                                               \
    do {                                                                                            \
        size_t from_ = (at), to_ = (at), guess_ = (at);                                             \
        for (size_t leap_ = 1; to_ < (count) && ((at) = to_, !(reached)); leap_ *= 2) {             \
            from_ = to_ + 1;                                                                        \
            to_ = min_size(to_ + leap_, count);                                                     \
        }                                                                                           \
        for (size_t leap_ = 1; to_ <= guess_ && from_ && ((at) = from_ - 1, reached); leap_ *= 2) { \
            to_ = from_ - 1;                                                                        \
            from_ -= min_size(leap_, from_);                                                        \
        }                                                                                           \
        FIND_BETWEEN(at, from_, to_, reached);                                                      \
    } while (0)

/* How many bits `value` needs; 0 for 0. */
static inline int bit_length(uint64_t value) { return value ? 64 - __builtin_clzll(value) : 0; }
