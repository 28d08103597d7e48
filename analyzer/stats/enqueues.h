/* enqueues.h: how much of their time the threads that feed a TPU spend in TensorFlow's InfeedEnqueue ops. */
#pragma once

#include "analyzer/model/builder.h"

/* Both are added up over the threads, and run from a thread's first enqueue to the start of its last. */
typedef struct {
    double busy_ps, span_ps;
} Enqueues;

bool enqueues_measure(const TraceBuilder *builder, Enqueues *enqueues, Error *err);
