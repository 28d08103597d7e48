/* xprof_ops.h: a host's kernels and ops as XProf's table tools count them, for gather_open. */
#pragma once

#include "http/plugin/data_table.h"
#include "http/plugin/gather.h"

/* `kernels` has the launches of a kernel in whole nanoseconds, and is never merged over hosts. */
extern const IndexTable xprof_kernels;
/* The rows of `kernels` that XProf keeps, in its order. */
#define RANKED_KERNELS                                                                      \
    "(SELECT * FROM kernels ORDER BY total_ns DESC, name, " BY_SIZES("grid") ", " BY_SIZES( \
        "block") ", registers,"                                                             \
                 " static_bytes, dynamic_bytes, uses_tensor_core, is_eligible, op_name LIMIT 1000)"
/* "x,y,z" as numbers: a cast reads the leading digits, and ltrim steps over them. */
#define BY_SIZES(list) LEADING(list) ", " LEADING(REST(list)) ", " LEADING(REST(REST(list)))
#define LEADING(list) "CAST(" list " AS INTEGER)"
#define REST(list) "substr(ltrim(" list ", '0123456789'), 2)"

/* `ops` has a row for each kernel of a TensorFlow op on a GPU, named "op/kernel". `activity` has the time that each
 * side spent in all, and in ops. `devices` is the SQL table of that name. */
extern const IndexTable xprof_ops, xprof_activity, xprof_devices;

/* An op's numbers, as the cells that OP_SUMS gives after its count of occurrences. */
typedef struct {
    double occurrences, total_ps, self_ps;
    OpWork work;
} OpSums;
#define OP_SUMS "total(total_ps), total(self_ps) AS self, total(flops), total(model_flops), total(bytes)"
OpSums xprof_read_sums(Cells *cells);

/* The peaks of the first device, which stand for all. */
bool xprof_read_peaks(Gathered *gathered, DevicePeaks *peaks, Error *err);

typedef struct {
    double span_ps, op_ps;
} SideTime;
bool xprof_read_time(Gathered *gathered, Side side, SideTime *time, Error *err);

/* Five cells: the occurrences, then the total and the self time in microseconds, each with its average. */
void xprof_write_times(DataTable *table, const OpSums *sums);

/* The cell `source_info`, which the frontend shows as HTML with the stack as its tooltip. It is built in `out`. */
const char *xprof_source_markup(Buffer *out, const char *source, const char *stack);
