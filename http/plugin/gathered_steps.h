/* gathered_steps.h: the core steps of a request's hosts, with what names them. There can be millions, which would take
 * a database longer to copy and order than the trace took to index. */
#pragma once

#include "analyzer/base/arena.h"
#include "analyzer/stats/step_merge.h"
#include "analyzer/store/index.h"

/* A process, as the core of a step. */
typedef struct {
    int64_t id; /* A TPU core's own number; otherwise 1. */
    int64_t ordinal;
    bool is_sparse, is_placed;
} StepCore;

typedef struct {
    int32_t step;
    const char *text;
} StepName;

typedef struct {
    const char *hostname;
    DeviceType device_type;
    bool lacks_plane;
    size_t first_step, end_step, first_core, first_name, end_name; /* In the lists below. */
    size_t offered_count;
} StepHost;

/* Zeroed to begin with. */
typedef struct {
    ARRAY(StepHost) hosts; /* By host_no. */
    CoreSteps core_steps;
    ARRAY(StepCore) cores;
    ARRAY(StepName) names;
    Arena text;
    ARRAY(HostSteps) aligned; /* These two are xprof_steps_align's, and have only the hosts that count. */
    ARRAY(size_t) aligned_hosts;
} GatheredSteps;

bool gathered_steps_add(GatheredSteps *all, Index *base, Error *err);
/* The name that the user gave a step of a host without a device, or "". */
const char *gathered_steps_name(const GatheredSteps *all, size_t host_no, int32_t step);
void gathered_steps_free(GatheredSteps *all);
