#include "analyzer/stats/duty.h"

#include <stdlib.h>

#include "analyzer/base/parallel.h"
#include "analyzer/base/text.h"
#include "analyzer/model/core_step.h"
#include "analyzer/model/cursor.h"

typedef enum { OFF_DUTY, MAYBE_BUSY, SURELY_BUSY } Effort;

typedef struct {
    const TraceBuilder *builder;
    uint8_t *efforts; /* By type. */
    Duty *chips;      /* By the chip's first process. */
} Measuring;

static Effort effort_of(const EventType *type) {
    if (class_is_off_duty(type->step_class))
        return OFF_DUTY;
    bool has_flops = type->details && (type->details->work.flops > 0 || type->details->work.model_flops > 0);
    return !has_flops && *type->op.name && text_equal(type->op.type, "custom-call") ? MAYBE_BUSY : SURELY_BUSY;
}

static bool is_core(const Process *process) {
    return process->kind == PROCESS_TPU || process->kind == PROCESS_SPARSE_CORE;
}

/* A core that does not say where it is counts as a chip of its own. */
static bool share_chip(const Process *a, const Process *b) {
    return is_core(a) && is_core(b) &&
           (a == b || (a->core.is_known && b->core.is_known && a->core.chip == b->core.chip));
}

typedef struct {
    int64_t until_ps, length_ps;
} Covered;

static void cover(Covered *covered, Span span) {
    covered->length_ps += max_i64(0, span.end_ps - max_i64(span.start_ps, covered->until_ps));
    covered->until_ps = max_i64(covered->until_ps, span.end_ps);
}

static bool measure_chip(void *context, size_t first, int worker, Error *err) {
    (void)worker;
    const Measuring *measuring = context;
    const Trace *trace = &measuring->builder->trace;
    const Process *processes = trace->processes.items;
    for (size_t i = 0; i < first; i++)
        if (share_chip(&processes[i], &processes[first]))
            return true;
    Cursor cursor = {.builder = measuring->builder, .columns = COLUMN_BIT(COLUMN_TYPE)};
    Span span = SPAN_NONE;
    bool ok = true;
    for (uint32_t i = 0; ok && i < trace->tracks.count; i++) {
        const Track *track = &trace->tracks.items[i];
        if (!share_chip(&processes[track->process], &processes[first]) ||
            (track->role != TRACK_OPS && track->role != TRACK_MODULES))
            continue;
        span = span_join(span, track->span);
        ok = track->role != TRACK_OPS || cursor_add_track(&cursor, i, err);
    }
    Covered busy = {INT64_MIN, 0}, surely_busy = busy;
    for (const Place *place; ok && (ok = cursor_next(&cursor, &place, err)) && place;) {
        Effort effort = measuring->efforts[place_type(place)];
        if (effort >= MAYBE_BUSY)
            cover(&busy, place->span);
        if (effort == SURELY_BUSY)
            cover(&surely_busy, place->span);
    }
    cursor_free(&cursor);
    measuring->chips[first] = (Duty){(double)span_length(span), (double)busy.length_ps, (double)surely_busy.length_ps};
    return ok;
}

bool duty_measure(const TraceBuilder *builder, Duty *duty, Error *err) {
    const Trace *trace = &builder->trace;
    *duty = (Duty){0};
    if (builder->info.device_type != DEVICE_TPU)
        return true;
    Measuring measuring = {builder, malloc(trace->types.count + 1), calloc(trace->processes.count + 1, sizeof(Duty))};
    bool ok = (measuring.efforts && measuring.chips) || error_memory(err);
    for (size_t i = 0; ok && i < trace->types.count; i++)
        measuring.efforts[i] = (uint8_t)effort_of(&trace->types.items[i]);
    ok = ok && parallel_for(trace->processes.count, measure_chip, &measuring, err);
    for (size_t i = 0; ok && i < trace->processes.count; i++) {
        duty->span_ps += measuring.chips[i].span_ps;
        duty->busy_ps += measuring.chips[i].busy_ps;
        duty->surely_busy_ps += measuring.chips[i].surely_busy_ps;
    }
    free(measuring.efforts);
    free(measuring.chips);
    return ok;
}
