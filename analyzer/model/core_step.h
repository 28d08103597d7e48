/* core_step.h: one step as one processor saw it. The table tools break steps down from these.
 *
 * A TPU has one for each core. A host's GPUs together have one, of the work on their streams within the step's longest
 * unbroken run, and so do the threads of a host without a device. */
#pragma once

#include "analyzer/model/trace.h"

typedef struct {
    int32_t step;
    uint32_t process; /* On a TPU. */
    Span span;
    int64_t class_ps[CLASS_COUNT]; /* CLASS_NONE has what the others leave of the span. */
} CoreStep;
typedef ARRAY(CoreStep) CoreSteps;

/* A TPU core runs such an op, but only waits or moves data for the host meanwhile. */
static inline bool class_is_off_duty(StepClass step_class) {
    return step_class == CLASS_INPUT_WAIT || step_class == CLASS_FROM_DEVICE || step_class == CLASS_HOST_SEND ||
           step_class == CLASS_HOST_RECV || step_class == CLASS_PEER_WAIT;
}

/* How long a TensorCore waited for the first kind of SparseCore: the receiving beyond the sending. */
static inline int64_t core_step_sparse_wait_ps(const CoreStep *core) {
    return max_i64(0, core->class_ps[CLASS_SPARSE_IN] - core->class_ps[CLASS_SPARSE_OUT]);
}
