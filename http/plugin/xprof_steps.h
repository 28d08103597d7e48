/* xprof_steps.h: a job's steps as XProf counts them: by core, and on a GPU of device work only.
 *
 * The steps of several hosts are lined up by their overlap in time, kept if all hosts have them, and numbered from 0. A
 * single host's keep their ids. Only hosts with the best kind of device count, and of those one that lacks a plane
 * only if all do. */
#pragma once

#include "analyzer/model/core_step.h"
#include "http/plugin/gather.h"

/* For gather_open. `hosts` has host_no, device_type, the columns of `host_facts`, has_sparse_cores, lacks_plane, and
 * the step_ps and input_ps of all its steps as Contrail measures them. */
extern const IndexTable xprof_hosts;
/* For gather_open_with_parts: a visitor, and a list of parts that has only that. */
bool xprof_steps_gather(Gathered *gathered, Index *base, Error *err);
extern const GatheredPart xprof_steps_alone[];

/* Chooses the steps that count, and makes the table step_hosts(host_no, step_count, aligned_count) of how many each
 * host offered and kept. With `trim`, a CPU or GPU host that has more than five loses its first and its last, which a
 * capture is likely to have cut. */
bool xprof_steps_align(Gathered *gathered, bool trim, Error *err);
/* Makes the table places(host_no, step_id, number) of the aligned steps. */
bool xprof_steps_write_places(Gathered *gathered, Error *err);

typedef struct {
    CoreStep step;
    int64_t id; /* 1000 times its host's number, plus 1 for a CPU or the GPUs, or a TPU core's own number. */
    bool is_sparse, is_placed; /* A TPU core is placed if the trace gives its ordinal. */
    int64_t ordinal;
    const char *hostname;
} XprofCore;

typedef struct {
    int64_t number;
    const char *name;
    const XprofCore *cores; /* At least one. */
    size_t core_count;
} XprofStep;

/* The step lives until the visitor returns. */
typedef bool StepVisitor(void *context, const XprofStep *step, Error *err);
/* Visits the aligned steps in order. */
bool xprof_steps_visit(Gathered *gathered, StepVisitor *visit, void *context, Error *err);
