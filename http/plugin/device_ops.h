/* device_ops.h: the ops of a request's devices, added up over hosts and held in memory, with what the devices can do.
 */
#pragma once

#include "http/plugin/xprof_model.h"
#include "http/plugin/xprof_ops.h"

typedef struct DeviceOp DeviceOp;
struct DeviceOp {
    const char *program_id, *category, *name, *expression, *origin, *source, *stack;
    const char *program;           /* "jit_f(7)"; "" if the trace does not name it. */
    const char *deduplicated_name; /* Of the instruction that this one repeats, or "". */
    double dma_stall_ps, energy_j;
    double normalized_ps; /* The total time, had the clock kept its nominal rate. 0 on a GPU. */
    bool has_breakdown;   /* The trace says which memories its bytes went to. */
    bool is_sparse;       /* It ran on a SparseCore, for the op that it is inside. */
    OpSums sums;
    /* What is inside it on the first host that has anything, by self time; and the next in that list. */
    const DeviceOp *inner, *next;
};

typedef struct {
    Gathered gathered;
    ARRAY(DeviceOp) ops; /* By self time, the longest first. */
    DevicePeaks peaks;
    SideTime time;
    double time_scale; /* The normalized time of all the ops over their real time. */
    DeviceModel model;
} DeviceOps;

/* Each tool gets only what it shows, since the rest can cost a part. */
typedef enum {
    FOR_HLO_STATS,  /* Energies and SparseCore ops. In a trace without a device, XLA's ops on the CPU. */
    FOR_OP_PROFILE, /* Normalized times and all inner ops. */
    FOR_ROOFLINE,   /* Normalized times; the tables of xprof_steps.h, and `step_work` of store/op_sums_part.h. */
} OpsUse;

/* The text lives in the request's arena. device_ops_close is due even after a failure. */
bool device_ops_open(DeviceOps *all, const Request *request, const Selection *selection, OpsUse use, Progress progress,
                     Error *err);
void device_ops_close(DeviceOps *all);
