#include "analyzer/report/view_memory.h"

#define NO_LABELS "'' AS region, '' AS data_type, '' AS shape"

/* The two made-up rows bring an allocator's total to its peak, and one whose peak is 0 still has a row. */
static const char blocks[] =
    "SELECT host, allocator, op_name, region, data_type, shape, requested_bytes, size_bytes, occurrences, total_bytes,"
    " 100.0 * total_bytes / peak_bytes AS share_pct, peak_bytes, peak_time_ps, capacity_bytes FROM ("
    "SELECT * FROM memory_at_peak UNION ALL"
    " SELECT host, allocator, '(allocated before the trace)', " NO_LABELS ", NULL, NULL, NULL, untraced_bytes"
    " FROM memory_allocators WHERE untraced_bytes != 0 OR peak_bytes = 0 UNION ALL"
    " SELECT host, allocator, '(reserved)', " NO_LABELS ", NULL, NULL, NULL, reserved_bytes"
    " FROM memory_allocators WHERE reserved_bytes != 0"
    ") JOIN memory_allocators USING (host, allocator)"
    " ORDER BY total_bytes DESC, host, allocator, op_name, region, data_type, shape, size_bytes, requested_bytes";

static const char peaks[] =
    "SELECT host, allocator, peak_bytes, capacity_bytes, 100.0 * peak_bytes / capacity_bytes AS used_pct,"
    " 100 * fragmentation AS fragmentation_pct, lifetime_peak_bytes, peak_time_ps"
    " FROM memory_allocators ORDER BY peak_bytes DESC, host, allocator";

static const char why_empty[] =
    "The trace has no allocator events. The GPU allocators of TensorFlow and JAX report them at a host tracer level "
    "of 2 or more: capture with ProfilerOptions(host_tracer_level=2), or with jax.profiler.trace(logdir), while the "
    "job allocates. On a CPU, JAX reports none, and TensorFlow only with TF_CPU_ALLOCATOR_USE_BFC=true.";

static bool build(const ViewRequest *request, Report *report, Error *err) {
    enum { MOST_PEAKS = 16 };
    static const char *const shown_blocks[] = {"host",      "allocator", "total_bytes", "share_pct", "occurrences",
                                               "data_type", "shape",     "op_name",     NULL};
    static const char *const shown_peaks[] = {"host",     "allocator",         "peak_bytes",          "capacity_bytes",
                                              "used_pct", "fragmentation_pct", "lifetime_peak_bytes", "peak_time_ps",
                                              NULL};
    if (request->steps)
        return error_set(err, ERROR_USAGE,
                         "the view memory covers the whole trace, so it takes no --steps; the SQL table "
                         "memory_events has the step of each allocation");
    /* The name of a single host is already above the tables. */
    bool one_host = request->run->hosts.count == 1;
    size_t left_out = 0;
    if (!view_table(request, blocks, shown_blocks + one_host, why_empty, report, err) ||
        (request->is_for_people &&
         !view_select(request, peaks, request->top ? MOST_PEAKS : 0, &report->side_table, &left_out, err)))
        return false;
    report->side_table.shown = shown_peaks + one_host;
    if (left_out)
        text_list_add(&report->notes, "%zu more allocator%s; --top 0 shows all.", left_out, left_out == 1 ? "" : "s");
    return true;
}

const View view_memory = {"memory", build};
