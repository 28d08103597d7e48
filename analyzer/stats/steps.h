/* steps.h: how long each step took, and where that time went. docs/analysis.md has the rules. */
#pragma once

#include "analyzer/model/core_step.h"
#include "analyzer/model/step_part.h"
#include "analyzer/stats/pieces.h"

typedef struct {
    int32_t id;
    int64_t start_ps, dur_ps, device_dur_ps;
    int64_t parts_ps[PART_COUNT]; /* They add up to dur_ps. */
} Step;

typedef struct {
    ARRAY(Step) list; /* Those that have a length and some work, ascending by id. */
    CoreSteps by_core;
    double compute_16_ps, compute_32_ps; /* Of the GPUs, in all steps. A moment with both counts as 16-bit. */
} Steps;

/* What the same pieces say of the trace as a whole. */
typedef struct {
    int64_t *gpu_busy_ps; /* By process, and zeroed: the time for which each GPU ran anything. */
    int64_t input_ps;     /* The time for which some thread waited for input and no GPU computed; 0 with TPUs. */
} WholeTrace;

/* `steps` is zeroed. Uses up the pieces. */
bool steps_break_down(TraceBuilder *builder, Pieces *pieces, Steps *steps, WholeTrace *whole, Error *err);
void steps_free(Steps *steps);
