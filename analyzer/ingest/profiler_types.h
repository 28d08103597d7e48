/* profiler_types.h: what the events of TensorFlow's and JAX's profiler are, in whichever format it wrote them. */
#pragma once

#include "analyzer/model/op_name.h"

/* The kernel details of a kernel whose launch was not recorded. */
#define PROFILER_UNKNOWN_LAUNCH "grid:? block:?"

/* What an event's stats or arguments say. Absent text is "". */
typedef struct {
    const char *hlo_op, *tf_op;
    bool correlated; /* It has a correlation id. */

    const char *stage_category; /* On the host: of a stage of an input pipeline, and otherwise NULL. */
    bool marks_no_step;         /* On the host: its producer says so, whatever its name suggests. */

    const char *jax_op, *shapes; /* The rest is read on a GPU. */
    bool is_copy, is_graph_run, is_instant;
} EventFacts;

/* These fill in the kind, op, class and flags of a type that has its name, step name, kernel details and TYPE_HIDDEN,
 * and "" for an op. What they point it to lives in `arena` or is borrowed. `family` is what the name alone makes of the
 * event. */
bool profiler_describe_host(Arena *arena, const EventFacts *facts, EventType *type, OpFamily *family, Error *err);
bool profiler_describe_stream(Arena *arena, const EventFacts *facts, EventType *type, Error *err);

/* Whether events of this name are TYPE_HIDDEN. */
bool profiler_is_bookkeeping(const char *name);
/* Of an event on a GPU, by its name. */
StepClass profiler_stream_class(const char *name);
static inline bool profiler_is_copy(StepClass step_class) {
    return step_class == CLASS_TO_DEVICE || step_class == CLASS_FROM_DEVICE || step_class == CLASS_DEVICE_COPY;
}
/* Of an op on a TPU, by its HLO category. */
StepClass profiler_tpu_class(const char *category, bool all_reduce);
