/* gap_causes.h: why a device was idle at a moment. docs/slow-steps.md has the rules. */
#pragma once

#include "analyzer/answers/stretches.h"

typedef enum {
    CAUSE_INPUT,
    CAUSE_COMPILE,
    CAUSE_SYNC,
    CAUSE_LAUNCH,
    CAUSE_HOST,
    CAUSE_QUEUED,
    CAUSE_UNKNOWN,
    CAUSE_COUNT,
} Cause;

/* The word of the SQL tables. */
const char *cause_name(Cause cause);

/* A part of a gap with one cause. */
typedef struct {
    Span span;
    Cause cause;
    uint32_t track; /* Whose events show it, or NO_TRACK. */
} Blame;

/* Judges the gaps of one device, in order of time. */
typedef struct {
    const Stretches *found;
    uint32_t ops, modules; /* A TPU core's tracks, or NO_TRACK. */
    size_t *places;        /* In each track's stretches, and then in the stalls. */
    size_t launch_place;

    /* Of the gap in hand. */
    uint32_t thread;   /* It launched the work that ends the gap; or NO_TRACK. */
    int64_t queued_ps; /* From here on that work was with the device. */
} Judge;

/* Free it even after a failure. */
bool judge_init(Judge *judge, const Stretches *found, uint32_t process, Error *err);
void judge_free(Judge *judge);

/* `next` is the work that ends the gap, or NULL. */
void judge_open_gap(Judge *judge, int64_t start_ps, const Stretch *next);
/* Whether the host was waiting for the device when it ran out of work. Ask it before judge_blame. */
bool judge_follows_sync(Judge *judge, int64_t start_ps);
/* The first part of what is left of the gap. */
Blame judge_blame(Judge *judge, Span rest);
