#include "analyzer/stats/tpu_steps.h"

#include <math.h>
#include <stdlib.h>

bool tpu_steps_init(TpuSteps *tpu, const TraceBuilder *builder, const PieceList *all, Error *err) {
    *tpu = (TpuSteps){.cores = calloc(builder->trace.processes.count + 1, sizeof(TpuCore)),
                      .count = builder->trace.processes.count};
    if (!tpu->cores)
        return error_memory(err);
    for (size_t i = 0; i < all->count; i++)
        tpu->cores[all->items[i].process].has_steps |= all->items[i].step_class == PIECE_DEVICE_MARKER;
    for (size_t i = 0; i < builder->trace.types.count; i++) {
        const EventType *type = &builder->trace.types.items[i];
        tpu->has_infeed |= builder->trace.processes.items[type->process].kind == PROCESS_TPU &&
                           (type->step_class == CLASS_INPUT_WAIT || type->step_class == CLASS_SPARSE_IN);
    }
    return true;
}

void tpu_steps_free(TpuSteps *tpu) { free(tpu->cores); }

/* The cores run in lockstep, so the one that waits longest sets the pace: waits are the most of any core, and compute
 * the least. `idle_to_input` is the share of each core's idle time that counts as waiting for input. */
static void combine_cores(const TpuSteps *tpu, double span_ps, double idle_to_input, double parts_ps[PART_COUNT]) {
    double cores = 0;
    memset(parts_ps, 0, PART_COUNT * sizeof *parts_ps);
    parts_ps[PART_COMPUTE] = span_ps;
    for (const TpuCore *core = tpu->cores; core < tpu->cores + tpu->count; core++) {
        if (!core->has_steps)
            continue;
        const double *self_ps = core->self_ps;
        double idle_ps = span_ps, wait_ps = fmax(0, self_ps[CLASS_SPARSE_IN] - self_ps[CLASS_SPARSE_OUT]);
        for (int step_class = 0; step_class < CLASS_COUNT; step_class++)
            idle_ps = fmax(0, idle_ps - self_ps[step_class]);
        double stalled_ps =
            self_ps[CLASS_INPUT_WAIT] + self_ps[CLASS_FROM_DEVICE] + self_ps[CLASS_DEVICE_COPY] + idle_ps + wait_ps;
        parts_ps[PART_COMPUTE] = fmin(parts_ps[PART_COMPUTE], fmax(0, span_ps - stalled_ps));
        parts_ps[PART_INPUT] = fmax(parts_ps[PART_INPUT], self_ps[CLASS_INPUT_WAIT] + idle_to_input * idle_ps);
        parts_ps[PART_COLLECTIVE] = fmax(parts_ps[PART_COLLECTIVE], self_ps[CLASS_COLLECTIVE]);
        parts_ps[PART_COPY] = fmax(parts_ps[PART_COPY], self_ps[CLASS_DEVICE_COPY]);
        parts_ps[PART_WAIT] = fmax(parts_ps[PART_WAIT], wait_ps);
        parts_ps[PART_OUTPUT] += self_ps[CLASS_FROM_DEVICE];
        cores++;
    }
    parts_ps[PART_OUTPUT] /= fmax(cores, 1);
    parts_ps[PART_OTHER] = fmax(0, span_ps - parts_ps[PART_COMPUTE] - parts_ps[PART_WAIT] - parts_ps[PART_INPUT] -
                                       parts_ps[PART_OUTPUT] - parts_ps[PART_COLLECTIVE]);
}

/* Figures from different cores need not add up to the step. All-reduce is a part of compute, and is taken out of it. */
static void fit_parts(double parts_ps[PART_COUNT], Step *step) {
    static const StepPart order[] = {PART_INPUT, PART_COLLECTIVE, PART_COMPUTE, PART_OUTPUT, PART_WAIT, PART_COPY};
    int64_t left_ps = step->dur_ps;
    parts_ps[PART_COLLECTIVE] = fmin(parts_ps[PART_COLLECTIVE], parts_ps[PART_COMPUTE]);
    parts_ps[PART_COMPUTE] -= parts_ps[PART_COLLECTIVE];
    for (size_t i = 0; i < COUNT_OF(order); i++) {
        step->parts_ps[order[i]] = min_i64(left_ps, llround(fmin(parts_ps[order[i]], (double)left_ps)));
        left_ps -= step->parts_ps[order[i]];
    }
    step->parts_ps[PART_OTHER] = left_ps;
}

void tpu_steps_measure(TpuSteps *tpu, const Piece *pieces, size_t count, Step *step) {
    Span longest = SPAN_NONE;
    double host_wait_ps = 0, parts_ps[PART_COUNT];
    for (size_t i = 0; i < tpu->count; i++)
        tpu->cores[i] = (TpuCore){.has_steps = tpu->cores[i].has_steps};
    for (const Piece *piece = pieces; piece < pieces + count; piece++) {
        TpuCore *core = &tpu->cores[piece->process];
        if (piece->step_class == PIECE_DEVICE_MARKER) {
            core->has_marker = true;
            longest = span_length(piece->span) > span_length(longest) ? piece->span : longest;
        } else if (piece->on_device) {
            core->has_ops = true;
            core->self_ps[piece->step_class] += (double)span_length(piece->span);
        } else if (piece->step_class == CLASS_INPUT_WAIT || piece->step_class == CLASS_TO_DEVICE) {
            host_wait_ps += (double)span_length(piece->span);
        }
    }
    for (const TpuCore *core = tpu->cores; core < tpu->cores + tpu->count; core++)
        if (core->has_steps && !(core->has_marker && core->has_ops))
            return;
    if (!span_exists(longest))
        return;
    step->start_ps = longest.start_ps;
    step->dur_ps = step->device_dur_ps = span_length(longest);
    combine_cores(tpu, (double)step->dur_ps, 0, parts_ps);
    if (!tpu->has_infeed && parts_ps[PART_OTHER] > 0)
        combine_cores(tpu, (double)step->dur_ps, fmin(1, host_wait_ps / parts_ps[PART_OTHER]), parts_ps);
    fit_parts(parts_ps, step);
}
