#include "analyzer/stats/tpu_steps.h"

#include <math.h>
#include <stdlib.h>

void tpu_pace_add(TpuPace *pace, const CoreStep *core) {
    const int64_t *class_ps = core->class_ps;
    int64_t span_ps = span_length(core->span), compute_ps = span_ps;
    int64_t wait_ps = core_step_sparse_wait_ps(core);
    int64_t transfer_ps = class_ps[CLASS_HOST_SEND] + class_ps[CLASS_HOST_RECV];
    compute_ps -= class_ps[CLASS_INPUT_WAIT] + class_ps[CLASS_FROM_DEVICE] + class_ps[CLASS_NONE];
    compute_ps = max_i64(0, compute_ps - transfer_ps - wait_ps);
    pace->least_span_ps = pace->core_count ? min_i64(pace->least_span_ps, span_ps) : span_ps;
    pace->compute_ps = pace->core_count ? min_i64(pace->compute_ps, compute_ps) : compute_ps;
    pace->collective_ps = max_i64(pace->collective_ps, class_ps[CLASS_COLLECTIVE] + class_ps[CLASS_OTHER_COLLECTIVE]);
    pace->infeed_ps = max_i64(pace->infeed_ps, class_ps[CLASS_INPUT_WAIT]);
    pace->host_transfer_ps = max_i64(pace->host_transfer_ps, transfer_ps);
    pace->sparse_wait_ps = max_i64(pace->sparse_wait_ps, wait_ps);
    pace->all_outfeed_ps += (double)class_ps[CLASS_FROM_DEVICE];
    pace->core_count++;
}

int64_t tpu_pace_outfeed_ps(const TpuPace *pace) {
    return (int64_t)(pace->all_outfeed_ps / (double)max_i64(pace->core_count, 1));
}

double tpu_pace_idle_ms(const TpuPace *pace) {
    double busy_ms = (double)pace->compute_ps / 1e9 + (double)pace->sparse_wait_ps / 1e9 +
                     (double)pace->infeed_ps / 1e9 + (double)tpu_pace_outfeed_ps(pace) / 1e9;
    return fmax(0, (double)pace->least_span_ps / 1e9 - busy_ms);
}

bool tpu_steps_init(TpuSteps *tpu, const TraceBuilder *builder, const PieceList *all, Error *err) {
    const Trace *trace = &builder->trace;
    *tpu = (TpuSteps){.cores = calloc(trace->processes.count + 1, sizeof(TpuCore)), .count = trace->processes.count};
    if (!tpu->cores)
        return error_memory(err);
    for (size_t i = 0; i < all->count; i++) {
        const Piece *piece = &all->items[i];
        tpu->cores[piece->process].has_marker |= piece->step_class == PIECE_DEVICE_MARKER;
        tpu->cores[piece->process].has_ops |= piece->step_class != PIECE_DEVICE_MARKER && piece->on_device;
    }
    for (size_t i = 0; i < tpu->count; i++) {
        tpu->cores[i].is_sparse = trace->processes.items[i].kind == PROCESS_SPARSE_CORE;
        tpu->cores[i].has_steps = tpu->cores[i].has_marker && tpu->cores[i].has_ops;
    }
    for (size_t i = 0; i < trace->types.count; i++) {
        const EventType *type = &trace->types.items[i];
        tpu->has_infeed |= trace->processes.items[type->process].kind == PROCESS_TPU &&
                           (type->step_class == CLASS_INPUT_WAIT || type->step_class == CLASS_SPARSE_IN);
    }
    return true;
}

bool tpu_steps_copy(TpuSteps *to, const TpuSteps *from, Error *err) {
    *to = *from;
    to->cores = calloc(from->count + 1, sizeof(TpuCore));
    if (to->cores)
        memcpy(to->cores, from->cores, from->count * sizeof(TpuCore));
    return to->cores || error_memory(err);
}

void tpu_steps_free(TpuSteps *tpu) { free(tpu->cores); }

/* Figures from different cores need not add up to the step. Collectives are taken out of compute. */
static void fit_parts(const TpuPace *pace, Step *step) {
    int64_t collective_ps = min_i64(pace->collective_ps, pace->compute_ps), left_ps = step->dur_ps;
    const struct {
        StepPart part;
        int64_t time_ps;
    } claims[] = {{PART_INPUT, pace->infeed_ps},
                  {PART_COLLECTIVE, collective_ps},
                  {PART_COMPUTE, pace->compute_ps - collective_ps},
                  {PART_OUTPUT, tpu_pace_outfeed_ps(pace)},
                  {PART_WAIT, pace->sparse_wait_ps},
                  {PART_COPY, pace->host_transfer_ps}};
    for (size_t i = 0; i < COUNT_OF(claims); i++) {
        step->parts_ps[claims[i].part] = min_i64(left_ps, claims[i].time_ps);
        left_ps -= step->parts_ps[claims[i].part];
    }
    step->parts_ps[PART_OTHER] = left_ps;
}

static bool is_in_step(const TpuCore *core) { return core->has_marker && core->has_ops; }

/* Returns how long the host waited for input. A class's time is capped, so that sums of them cannot overflow. */
static double sort_into_cores(TpuSteps *tpu, const Piece *pieces, size_t count, int32_t step) {
    const int64_t most_ps = INT64_MAX / CLASS_COUNT / 2;
    double host_wait_ps = 0;
    for (uint32_t i = 0; i < tpu->count; i++) {
        tpu->cores[i].has_marker = tpu->cores[i].has_ops = false;
        tpu->cores[i].step = (CoreStep){.step = step, .process = i, .span = SPAN_NONE};
    }
    for (const Piece *piece = pieces; piece < pieces + count; piece++) {
        TpuCore *core = &tpu->cores[piece->process];
        int64_t length_ps = span_length(piece->span);
        if (piece->step_class == PIECE_DEVICE_MARKER) {
            core->has_marker = true;
            core->step.span = length_ps > span_length(core->step.span) ? piece->span : core->step.span;
        } else if (piece->on_device) {
            int64_t *class_ps = &core->step.class_ps[piece->step_class];
            core->has_ops = true;
            *class_ps += min_i64(length_ps, most_ps - *class_ps);
        } else if (piece->step_class == CLASS_INPUT_WAIT || piece->step_class == CLASS_TO_DEVICE) {
            host_wait_ps += (double)length_ps;
        }
    }
    return host_wait_ps;
}

/* SPAN_NONE if a TensorCore lacks the step. */
static Span longest_marker(const TpuSteps *tpu) {
    Span longest = SPAN_NONE;
    bool on_tensor_core = false;
    for (const TpuCore *core = tpu->cores; core < tpu->cores + tpu->count; core++) {
        if (core->has_steps && !core->is_sparse && !is_in_step(core))
            return SPAN_NONE;
        on_tensor_core |= is_in_step(core) && !core->is_sparse;
        if (is_in_step(core) && span_length(core->step.span) > span_length(longest))
            longest = core->step.span;
    }
    return on_tensor_core ? longest : SPAN_NONE;
}

/* A TensorCore is measured against the whole step, and a SparseCore against its own marker. */
static void find_idle_time(TpuCore *core, Span whole) {
    int64_t *class_ps = core->step.class_ps;
    core->step.span = core->is_sparse && span_exists(core->step.span) ? core->step.span : whole;
    class_ps[CLASS_NONE] = span_length(core->step.span);
    for (int step_class = CLASS_NONE + 1; step_class < CLASS_COUNT; step_class++)
        class_ps[CLASS_NONE] = max_i64(0, class_ps[CLASS_NONE] - class_ps[step_class]);
}

/* `idle_to_input` is the share of each TensorCore's idle time that becomes a wait for input. */
static TpuPace find_pace(TpuSteps *tpu, double idle_to_input) {
    TpuPace pace = {0};
    for (TpuCore *core = tpu->cores; core < tpu->cores + tpu->count; core++) {
        if (!is_in_step(core) || core->is_sparse)
            continue;
        int64_t *class_ps = core->step.class_ps;
        int64_t moved_ps = min_i64(class_ps[CLASS_NONE], (int64_t)((double)class_ps[CLASS_NONE] * idle_to_input));
        class_ps[CLASS_INPUT_WAIT] += moved_ps;
        class_ps[CLASS_NONE] -= moved_ps;
        tpu_pace_add(&pace, &core->step);
    }
    return pace;
}

static void divide_step(TpuSteps *tpu, Span whole, double host_wait_ps, Step *step) {
    for (size_t i = 0; i < tpu->count; i++)
        find_idle_time(&tpu->cores[i], whole);
    TpuPace pace = find_pace(tpu, 0);
    if (!tpu->has_infeed && tpu_pace_idle_ms(&pace) > 1e-10)
        pace = find_pace(tpu, fmin(1, host_wait_ps / 1e9 / tpu_pace_idle_ms(&pace)));
    step->start_ps = whole.start_ps;
    step->dur_ps = step->device_dur_ps = span_length(whole);
    fit_parts(&pace, step);
}

void tpu_steps_measure_span(TpuSteps *tpu, const Piece *pieces, size_t count, Span span, Step *step) {
    double host_wait_ps = sort_into_cores(tpu, pieces, count, step->id);
    for (size_t i = 0; i < tpu->count; i++)
        tpu->cores[i].has_marker = true;
    divide_step(tpu, span, host_wait_ps, step);
}

bool tpu_steps_measure(TpuSteps *tpu, const Piece *pieces, size_t count, Step *step, CoreSteps *cores, Error *err) {
    double host_wait_ps = sort_into_cores(tpu, pieces, count, step->id);
    Span whole = longest_marker(tpu);
    if (!span_exists(whole))
        return true;
    divide_step(tpu, whole, host_wait_ps, step);
    for (const TpuCore *core = tpu->cores; core < tpu->cores + tpu->count; core++)
        if (is_in_step(core) && !array_push(cores, core->step, err))
            return false;
    return true;
}
