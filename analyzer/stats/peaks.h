/* peaks.h: the most FLOPs a second that a GPU can reach on one kind of work. docs/xla.md has the rules. */
#pragma once

#include "analyzer/hlo/cost.h"

typedef struct {
    const char *name;   /* "bf16 matrix", "f32 vector"; NULL where the device has one rate for everything. */
    double gflop_per_s; /* 0 if unknown. */
} ComputeRoof;

/* `family` and `peaks` are as a Process has them. The trace's one rate gives the scale, and stands in for a GPU that
 * the table lacks. */
ComputeRoof peaks_roof(const char *family, const DevicePeaks *peaks, const HloCost *cost);
/* Of its main memory, in GB a second; 0 if unknown. */
double peaks_bandwidth(const char *family, const DevicePeaks *peaks);
