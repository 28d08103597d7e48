/* kineto_names.h: the categories and names that PyTorch's profiler writes, in its old schemas and its new one. */
#pragma once

#include "analyzer/base/text.h"
#include "analyzer/ingest/pile.h"

#define KINETO_MEMORY "[memory]"

typedef enum {
    CATEGORY_OTHER,
    CATEGORY_OP, /* In old files, annotations too. */
    CATEGORY_ANNOTATION,
    CATEGORY_PYTHON,
    CATEGORY_RUNTIME,
    CATEGORY_KERNEL,
    CATEGORY_COPY,
    CATEGORY_GPU_RANGE,
    CATEGORY_GPU_WAIT,
    CATEGORY_PROFILER, /* Its window, and its own cost. */
} KinetoCategory;

static inline KinetoCategory kineto_category(Bytes name) {
    if (text_is(name, "cpu_op") || text_is(name, "Operator") || text_is(name, "Python"))
        return CATEGORY_OP;
    if (text_is(name, "cuda_runtime") || text_is(name, "cuda_driver") || text_is(name, "Runtime"))
        return CATEGORY_RUNTIME;
    if (text_is(name, "kernel") || text_is(name, "Kernel"))
        return CATEGORY_KERNEL;
    if (text_is(name, "python_function"))
        return CATEGORY_PYTHON;
    if (text_is(name, "gpu_memcpy") || text_is(name, "gpu_memset") || text_is(name, "Memcpy") ||
        text_is(name, "Memset"))
        return CATEGORY_COPY;
    if (text_is(name, "user_annotation"))
        return CATEGORY_ANNOTATION;
    if (text_is(name, "gpu_user_annotation"))
        return CATEGORY_GPU_RANGE;
    if (text_is(name, "cuda_sync"))
        return CATEGORY_GPU_WAIT;
    return text_is(name, "Trace") || text_is(name, "overhead") ? CATEGORY_PROFILER : CATEGORY_OTHER;
}

/* A device's number is its pid, and Python's calls can have the pid 0 too, so only the category tells them apart. */
static inline PileLane kineto_lane(KinetoCategory category) {
    if (category == CATEGORY_KERNEL || category == CATEGORY_COPY)
        return LANE_GPU_WORK;
    return category == CATEGORY_GPU_RANGE  ? LANE_GPU_RANGES
           : category == CATEGORY_GPU_WAIT ? LANE_GPU_WAITS
                                           : LANE_THREAD;
}

/* These flows, up to a third of a file's events, only repeat what the correlation ids say. */
static inline bool kineto_is_launch_flow(Bytes category, Bytes name) {
    return text_is(category, "ac2g") || text_is(category, "async_cpu_to_gpu") || text_is(category, "async_gpu") ||
           (text_is(category, "async") && text_is(name, "launch"));
}
