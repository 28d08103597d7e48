/* step_figures.h: the numbers that the overview and the input pipeline tool show for each step of a job. */
#pragma once

#include "http/plugin/gather.h"

/* Milliseconds, but for the three percentages. */
typedef enum {
    FIGURE_STEP,
    FIGURE_COMPUTE,
    FIGURE_INPUT,
    FIGURE_OUTPUT,
    FIGURE_OTHER, /* On a TPU, idle. */
    FIGURE_NEVER, /* What XProf has a column for and never measures. */
    /* CPU and GPU, as means over the hosts. */
    FIGURE_DEVICE_COPY,
    FIGURE_COLLECTIVE,
    FIGURE_HOST,
    FIGURE_TO_DEVICE, /* A part of the input. */
    /* TensorCores. */
    FIGURE_SPARSE_WAIT,
    FIGURE_HOST_TRANSFER,
    FIGURE_ACTIVE,
    FIGURE_MEAN_INPUT_PCT,
    FIGURE_LEAST_INPUT_PCT,
    FIGURE_MOST_INPUT_PCT,
    /* SparseCores. */
    FIGURE_SC_STEP,
    FIGURE_SC_COMPUTE,
    FIGURE_SC_INPUT,
    FIGURE_SC_OUTPUT,
    FIGURE_SC_IDLE,
    FIGURE_SC_ACTIVE,
    FIGURE_EITHER_ACTIVE, /* The larger of the two kinds'. */
    FIGURE_COUNT,
} Figure;

typedef struct {
    int64_t number;
    const char *name;
    const char *hungriest_core; /* The TPU core that waited longest for input: "host:ordinal" or "unknown". */
    double value[FIGURE_COUNT];
} StepFigures;

typedef struct {
    DeviceType device;
    bool has_sparse_cores;
    ARRAY(StepFigures) steps;
} JobFigures;

/* Needs xprof_hosts and xprof_steps_gather. Text lives in `arena`. Free `steps` even after a failure. */
bool step_figures_read(Gathered *gathered, Arena *arena, JobFigures *job, Error *err);

/* Over the steps; all 0 without any. The deviation is that of a sample. */
typedef struct {
    double total, mean, deviation, least, most;
} Spread;
Spread step_figures_spread(const JobFigures *job, Figure figure);
