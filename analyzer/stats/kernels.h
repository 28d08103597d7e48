/* kernels.h: how a GPU kernel was launched, and whether it uses Tensor Cores. */
#pragma once

#include "analyzer/base/arena.h"
#include "analyzer/model/trace.h"

enum { KERNEL_UNKNOWN = -1 };

typedef struct {
    const char *op_name;
    char grid[64], block[64]; /* "x,y,z", or "" if impossible. */
    int64_t registers, static_shared_bytes, dynamic_shared_bytes;
    double occupancy_pct;
    bool uses_tensor_core, op_tensor_core_eligible;
    bool had_impossible_field;
} KernelLaunch;

/* `type` is of TYPE_KERNEL_RUN. */
bool kernel_describe(Arena *arena, const EventType *type, const char *device_name, KernelLaunch *launch, Error *err);
