/* tpu_steps.h: a step's breakdown on TPUs, from each core's op time by class. */
#pragma once

#include "analyzer/stats/steps.h"

/* A step over several TensorCores. They run in lockstep, so the one that waits longest sets the pace: waits are the
 * most of any core, and compute the least. Start with it zeroed. */
typedef struct {
    int64_t core_count, least_span_ps;
    int64_t compute_ps; /* Collectives included. */
    int64_t collective_ps, infeed_ps, host_transfer_ps, sparse_wait_ps;
    double all_outfeed_ps;
} TpuPace;

void tpu_pace_add(TpuPace *pace, const CoreStep *core);
/* The mean of the cores. */
int64_t tpu_pace_outfeed_ps(const TpuPace *pace);
/* What is left of the step. Host transfers are a part of it. */
double tpu_pace_idle_ms(const TpuPace *pace);

typedef struct {
    bool is_sparse, has_steps;
    bool has_marker, has_ops; /* In the step at hand, like the rest. */
    CoreStep step;
} TpuCore;

typedef struct {
    TpuCore *cores; /* By process. */
    size_t count;
    bool has_infeed; /* Some op waits for input, so the host's waits need not stand in for it. */
} TpuSteps;

bool tpu_steps_init(TpuSteps *tpu, const TraceBuilder *builder, const PieceList *all, Error *err);
/* For another thread. */
bool tpu_steps_copy(TpuSteps *to, const TpuSteps *from, Error *err);
void tpu_steps_free(TpuSteps *tpu);

/* Leaves the step at 0, and adds no cores, unless every TensorCore that has steps has a marker and ops in this one. */
bool tpu_steps_measure(TpuSteps *tpu, const Piece *pieces, size_t count, Step *step, CoreSteps *cores, Error *err);
/* For an inferred step, which has a span in place of markers. */
void tpu_steps_measure_span(TpuSteps *tpu, const Piece *pieces, size_t count, Span span, Step *step);
