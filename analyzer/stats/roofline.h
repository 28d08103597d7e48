/* roofline.h: the rates that an op reached, and which of its device's peaks it came closest to. */
#pragma once

#include "analyzer/model/trace.h"

typedef struct {
    double gflop_per_s, model_gflop_per_s;
    double gib_per_s, path_gib_per_s[MEMORY_PATHS];
    double flops_per_byte;
    const char *bound_by; /* "Compute", "HBM", "VMEM Read"; "Unknown" without work or without peaks. */
} Roofline;

/* `work` was done in `total_ps`, which includes the time of the ops inside. */
Roofline roofline_measure(const OpWork *work, double total_ps, const DevicePeaks *peaks);

/* 0 where there is nothing to divide by. */
static inline double ratio(double part, double whole) { return whole > 1e-10 ? part / whole : 0; }
