/* step_advice.h: the verdicts on a job's steps, at XProf's thresholds and under its words for programs. */
#pragma once

#include "http/plugin/step_figures.h"

typedef struct {
    const char *level;     /* "no", "moderate" or "high". */
    const char *statement; /* "" for "no". */
} Finding;

typedef struct {
    const char *bottleneck; /* "host", "both", "device" or "unknown". */
    const char *statement;  /* About input. XProf's frontend colours it by the words HIGHLY and MODERATELY. */
    const char *next_step;
    Finding output;             /* On a TPU. */
    Finding collectives, other; /* Elsewhere. */
} Advice;

/* The text lives in `arena`. */
bool step_advice_find(const JobFigures *job, bool has_input_ops, Arena *arena, Advice *advice, Error *err);
