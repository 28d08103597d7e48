/* op_sums_part.h: the part `op_sums`: figures of the devices' ops that take a pass over their events.
 *
 *   op_sums    by program_id and name: the time had a TPU's clock kept its nominal rate, in which each event counts
 *              whole picoseconds; and the energy that its events recorded
 *   host_sums  one row: the self time of all the ops, normalized likewise
 *   step_work  by step_id, two rows for each TensorCore: the time and the work of the step, with and without infeed
 *              and outfeed. The bytes of an op without a breakdown go to no memory. */
#pragma once

#include "analyzer/store/part.h"

extern const PartKind op_sums_part;
