/* tpu_steps.h: a step's breakdown on TPUs, from each TensorCore's op time by class. */
#pragma once

#include "analyzer/stats/steps.h"

typedef struct {
    bool has_steps, has_marker, has_ops;
    double self_ps[CLASS_COUNT];
} TpuCore;

typedef struct {
    TpuCore *cores; /* By process. */
    size_t count;
    bool has_infeed; /* Some op waits for input, so the host's waits need not stand in for it. */
} TpuSteps;

bool tpu_steps_init(TpuSteps *tpu, const TraceBuilder *builder, const PieceList *all, Error *err);
void tpu_steps_free(TpuSteps *tpu);

/* Leaves the step at 0 unless every core that has steps has a marker and ops in this one. */
void tpu_steps_measure(TpuSteps *tpu, const Piece *pieces, size_t count, Step *step);
