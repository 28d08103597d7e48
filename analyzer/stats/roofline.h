/* roofline.h: the rates that an op reached, and which of its device's peaks it came closest to. */
#pragma once

#include "analyzer/model/trace.h"

#define GB_PER_GIB ((1 << 30) / 1e9)

typedef struct {
    double gflop_per_s, model_gflop_per_s;
    double gib_per_s, path_gib_per_s[MEMORY_PATHS];
    double flops_per_byte;
    const char *bound_by; /* "Compute", "HBM", "VMEM Read"; "Unknown" without work or without peaks. */
} Roofline;

/* `work` was done in `total_ps`, which includes the time of the ops inside. */
Roofline roofline_measure(const OpWork *work, double total_ps, const DevicePeaks *peaks);

/* The bytes of an op without a breakdown go to no memory's sum. */
void op_work_add(OpWork *sum, const OpWork *work, bool has_breakdown);

/* Infeed and outfeed, which a roofline can leave out. */
bool category_is_feed(const char *category);
/* A loop or a call, whose costs repeat those of the ops inside. */
bool category_holds_ops(const char *category);

/* 0 where there is nothing to divide by. */
static inline double ratio(double part, double whole) { return whole > 1e-10 ? part / whole : 0; }
