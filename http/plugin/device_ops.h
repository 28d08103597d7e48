/* device_ops.h: the ops of a request's devices, added up over hosts and held in memory, with what the devices can do.
 */
#pragma once

#include "http/plugin/xprof_model.h"
#include "http/plugin/xprof_ops.h"

typedef struct {
    const char *program_id, *category, *name, *expression, *origin, *source, *stack;
    const char *program;           /* "jit_f(7)"; "" if the trace does not name it. */
    const char *deduplicated_name; /* Of the instruction that this one repeats, or "". */
    double dma_stall_ps;
    double normalized_ps; /* The total time, had the clock kept its nominal rate. 0 on a GPU. */
    bool has_breakdown;   /* The trace says which memories its bytes went to. */
    OpSums sums;
} DeviceOp;

typedef struct {
    Gathered gathered;
    ARRAY(DeviceOp) ops; /* By self time, the longest first. */
    DevicePeaks peaks;
    SideTime time;
    DeviceModel model;
} DeviceOps;

/* The text lives in the request's arena. device_ops_close is due even after a failure. */
bool device_ops_open(DeviceOps *all, const Request *request, const Selection *selection, Progress progress, Error *err);
void device_ops_close(DeviceOps *all);

/* The normalized time of all the ops over their real time. */
double device_ops_time_scale(const DeviceOps *all);

/* The bytes of an op without a breakdown go to no memory's sum. */
void device_op_add_work(const DeviceOp *op, OpWork *sum);
