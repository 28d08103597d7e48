#include "analyzer/stats/ops.h"

#include "analyzer/model/derived_ids.h"

static int64_t add_capped(int64_t a, int64_t b) {
    int64_t sum;
    return __builtin_add_overflow(a, b, &sum) ? INT64_MAX : sum;
}

TypeTotals type_totals(const KeyTotals *sums) {
    uint64_t total_ps = (uint64_t)sums->sum[SUM_DUR], op_total_ps = total_ps + (uint64_t)sums->sum[SUM_OP_EXTRA];
    TypeTotals totals = {.count = sums->count,
                         .total_ps = (int64_t)total_ps,
                         .self_ps = (int64_t)(total_ps - (uint64_t)sums->sum[SUM_COVERED]),
                         .min_ps = sums->min,
                         .max_ps = sums->max,
                         .op_total_ps = (int64_t)op_total_ps,
                         .op_self_ps = (int64_t)(op_total_ps - (uint64_t)sums->sum[SUM_OP_COVERED])};
    totals.capped = totals_may_wrap(sums);
    if (totals.capped)
        totals.total_ps = totals.self_ps = totals.op_total_ps = totals.op_self_ps = INT64_MAX;
    return totals;
}

/* The stretch of time that a track adds to its device's. */
static Span device_span(const Track *track, const TrackData *data, ProcessKind kind) {
    if (kind == PROCESS_GPU)
        return track->role == TRACK_STREAM ? track->span : SPAN_NONE;
    if (track->hidden)
        return SPAN_NONE;
    return track->view_id == DERIVED_FRAMEWORK_OPS ? track->span : data->op_span;
}

static void measure_device(const TraceBuilder *builder, uint32_t process, Activity *activity) {
    ProcessKind kind = builder->trace.processes.items[process].kind;
    Span span = SPAN_NONE;
    for (size_t i = 0; i < builder->trace.tracks.count; i++) {
        const Track *track = &builder->trace.tracks.items[i];
        const TrackData *data = &builder->data.items[i];
        if (track->process != process)
            continue;
        span = span_join(span, device_span(track, data, kind));
        if (track->role == TRACK_OPS)
            activity->busy_ps = add_capped(activity->busy_ps, data->op_busy_ps);
    }
    activity->span_ps = span_length(span);
}

/* In one pass: devices are few, but a JSON trace can have any number of processes. */
static void measure_hosts(const TraceBuilder *builder, Activity *activity) {
    for (size_t i = 0; i < builder->trace.tracks.count; i++) {
        uint32_t process = builder->trace.tracks.items[i].process;
        if (builder->trace.processes.items[process].kind == PROCESS_HOST)
            activity[process].span_ps =
                add_capped(activity[process].span_ps, span_length(builder->data.items[i].op_span));
    }
}

void ops_measure_activity(const TraceBuilder *builder, const Totals *totals, const int64_t *gpu_busy_ps,
                          Activity *activity) {
    for (size_t i = 0; i < totals->count; i++) {
        const EventType *type = &builder->trace.types.items[i];
        if (type->flags & TYPE_OP)
            activity[type->process].op_ps =
                add_capped(activity[type->process].op_ps, type_totals(&totals->items[i]).op_self_ps);
    }
    measure_hosts(builder, activity);
    for (uint32_t process = 0; process < builder->trace.processes.count; process++) {
        ProcessKind kind = builder->trace.processes.items[process].kind;
        Activity *own = &activity[process];
        own->counted = kind == PROCESS_HOST || kind == PROCESS_GPU || kind == PROCESS_TPU;
        own->busy_ps = kind == PROCESS_HOST ? own->op_ps : gpu_busy_ps[process];
        if (own->counted && kind != PROCESS_HOST)
            measure_device(builder, process, own);
        if (own->counted)
            own->span_ps = max_i64(own->span_ps, own->op_ps);
    }
}
