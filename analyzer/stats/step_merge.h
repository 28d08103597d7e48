/* step_merge.h: the steps of a job, from the steps of its hosts.
 *
 * Steps are lined up by the user's numbers where every host has them, and otherwise by the shift of positions under
 * which they overlap most. Only steps that all hosts have are counted, and each takes as long as its slowest host. */
#pragma once

#include "analyzer/base/array.h"
#include "analyzer/model/step_part.h"

typedef struct {
    int64_t id; /* The caller's name for it, which is left alone, while step_merge may renumber the steps. */
    int64_t number, start_ps, dur_ps;
    int64_t part_ps[PART_COUNT];
    bool user_numbered;
} HostStep;

typedef struct {
    const char *name;
    ARRAY(HostStep) steps;
    double input_pct; /* Set by step_merge, over the steps that were counted. */
} HostSteps;

typedef struct {
    size_t count;
    size_t unmatched_count; /* The most steps that any host has beyond those. */
    bool is_by_number;      /* The user's numbers lined them up. */
    double mean_ps, deviation_ps;
    int64_t min_ps, max_ps;
    double part_pct[PART_COUNT]; /* Of the step time of all hosts together. */
} StepSummary;

/* Every host has at least one step. Those that are not counted are removed, and the others put in the same order on
 * all hosts. */
bool step_merge(HostSteps *hosts, size_t host_count, StepSummary *summary, Error *err);
