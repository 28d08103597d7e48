/* framework_ops.h: time by TensorFlow or JAX op, as XProf rolls it up. */
#pragma once

#include "http/plugin/gather.h"

/* From xprof_ops, xprof_kernels and xprof_activity, makes two tables.
 * `rolled` has side, is_idle, type, operation, is_eager, occurrences, total_ps, self, flops, model_flops and bytes.
 * `ranked` has each side's 500 longest in order, the device's first, and adds place, is_eligible, tensor_core_share.
 * A job trains if one of those is in the scope of a gradient. */
bool framework_ops_rank(Gathered *gathered, Arena *arena, bool *is_training, Error *err);
