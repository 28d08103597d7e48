/* clock.h: the system's clocks, as integers. */
#pragma once

#include <stdint.h>
#include <time.h>

static inline int64_t clock_ns(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

/* For deadlines and intervals: it never jumps. */
static inline int64_t clock_steady_ms(void) { return clock_ns(CLOCK_MONOTONIC) / 1000000; }
