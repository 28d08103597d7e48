#include "http/plugin/step_figures.h"

#include <inttypes.h>
#include <math.h>

#include "analyzer/stats/roofline.h"
#include "analyzer/stats/tpu_steps.h"
#include "http/plugin/xprof_steps.h"

static double to_ms(int64_t ps) { return (double)ps / 1e9; }

static void measure_hosts(const XprofStep *step, double *value) {
    for (const XprofCore *core = step->cores; core < step->cores + step->core_count; core++) {
        const int64_t *ps = core->step.class_ps;
        value[FIGURE_COMPUTE] += to_ms(ps[CLASS_COMPUTE_16]) + to_ms(ps[CLASS_COMPUTE]);
        value[FIGURE_INPUT] += to_ms(ps[CLASS_INPUT_WAIT]) + to_ms(ps[CLASS_TO_DEVICE]);
        value[FIGURE_OUTPUT] += to_ms(ps[CLASS_FROM_DEVICE]);
        value[FIGURE_OTHER] += to_ms(ps[CLASS_NONE]);
        value[FIGURE_DEVICE_COPY] += to_ms(ps[CLASS_DEVICE_COPY]);
        value[FIGURE_COLLECTIVE] += to_ms(ps[CLASS_COLLECTIVE]);
        value[FIGURE_HOST] += to_ms(ps[CLASS_HOST]);
        value[FIGURE_TO_DEVICE] += to_ms(ps[CLASS_TO_DEVICE]);
    }
    for (int figure = 0; figure < FIGURE_COUNT; figure++)
        value[figure] /= (double)step->core_count;
}

static double active_ps(const CoreStep *core) {
    double total_ps = 0;
    for (StepClass step_class = CLASS_NONE + 1; step_class < CLASS_COUNT; step_class++)
        total_ps += class_is_off_duty(step_class) ? 0 : (double)core->class_ps[step_class];
    return total_ps;
}

static void measure_tensor_cores(const XprofStep *step, double *value) {
    TpuPace pace = {0};
    for (const XprofCore *core = step->cores; core < step->cores + step->core_count; core++) {
        if (core->is_sparse)
            continue;
        double input_pct =
            100 * ratio((double)core->step.class_ps[CLASS_INPUT_WAIT], (double)span_length(core->step.span));
        value[FIGURE_MEAN_INPUT_PCT] += input_pct;
        value[FIGURE_LEAST_INPUT_PCT] = pace.core_count ? fmin(value[FIGURE_LEAST_INPUT_PCT], input_pct) : input_pct;
        value[FIGURE_MOST_INPUT_PCT] = fmax(value[FIGURE_MOST_INPUT_PCT], input_pct);
        value[FIGURE_ACTIVE] += active_ps(&core->step) / 1e9 - to_ms(core_step_sparse_wait_ps(&core->step));
        tpu_pace_add(&pace, &core->step);
    }
    value[FIGURE_MEAN_INPUT_PCT] /= (double)max_i64(pace.core_count, 1);

    value[FIGURE_ACTIVE] /= (double)max_i64(pace.core_count, 1);
    value[FIGURE_COMPUTE] = to_ms(pace.compute_ps);
    value[FIGURE_INPUT] = to_ms(pace.infeed_ps);
    value[FIGURE_OUTPUT] = to_ms(tpu_pace_outfeed_ps(&pace));
    value[FIGURE_OTHER] = tpu_pace_idle_ms(&pace);
    value[FIGURE_SPARSE_WAIT] = to_ms(pace.sparse_wait_ps);
    value[FIGURE_HOST_TRANSFER] = to_ms(pace.host_transfer_ps);
}

/* Compute is the least of any core, and the rest are means. */
static void measure_sparse_cores(const XprofStep *step, double *value) {
    double count = 0, least_ms = 0;
    for (const XprofCore *core = step->cores; core < step->cores + step->core_count; core++) {
        if (!core->is_sparse)
            continue;
        const int64_t *ps = core->step.class_ps;
        double active_ms = active_ps(&core->step) / 1e9;
        least_ms = count++ > 0 ? fmin(least_ms, active_ms) : active_ms;
        value[FIGURE_SC_STEP] += to_ms(span_length(core->step.span));
        value[FIGURE_SC_INPUT] += to_ms(ps[CLASS_INPUT_WAIT]);
        value[FIGURE_SC_OUTPUT] += to_ms(ps[CLASS_FROM_DEVICE]);
        value[FIGURE_SC_IDLE] +=
            to_ms(ps[CLASS_NONE]) + to_ms(ps[CLASS_HOST_SEND] + ps[CLASS_HOST_RECV] + ps[CLASS_PEER_WAIT]);
        value[FIGURE_SC_ACTIVE] += active_ms;
    }
    for (int figure = FIGURE_SC_STEP; figure <= FIGURE_SC_ACTIVE; figure++)
        value[figure] /= fmax(count, 1);
    value[FIGURE_SC_COMPUTE] = least_ms;
    value[FIGURE_EITHER_ACTIVE] = fmax(value[FIGURE_ACTIVE], value[FIGURE_SC_ACTIVE]);
}

static const char *name_hungriest(const XprofStep *step, Arena *arena) {
    const XprofCore *found = NULL;
    for (const XprofCore *core = step->cores; core < step->cores + step->core_count; core++)
        if (!core->is_sparse &&
            core->step.class_ps[CLASS_INPUT_WAIT] > (found ? found->step.class_ps[CLASS_INPUT_WAIT] : 0))
            found = core;
    return found && found->is_placed ? arena_printf(arena, "%s:%" PRId64, found->hostname, found->ordinal) : "unknown";
}

typedef struct {
    JobFigures *job;
    Arena *arena;
} Reading;

static bool take_step(void *context, const XprofStep *step, Error *err) {
    Reading *reading = context;
    StepFigures figures = {step->number, arena_copy(reading->arena, step->name), "", {0}};
    if (reading->job->device == DEVICE_TPU) {
        measure_tensor_cores(step, figures.value);
        measure_sparse_cores(step, figures.value);
        figures.hungriest_core = name_hungriest(step, reading->arena);
    } else {
        measure_hosts(step, figures.value);
    }
    for (const XprofCore *core = step->cores; core < step->cores + step->core_count; core++)
        if (!core->is_sparse)
            figures.value[FIGURE_STEP] = fmax(figures.value[FIGURE_STEP], to_ms(span_length(core->step.span)));
    return ((figures.name && figures.hungriest_core) || error_memory(err)) &&
           array_push(&reading->job->steps, figures, err);
}

bool step_figures_read(Gathered *gathered, Arena *arena, JobFigures *job, Error *err) {
    double sparse_hosts = 0;
    *job = (JobFigures){.device = gathered->device_type};
    bool ok = gather_numbers(gathered, "SELECT total(has_sparse_cores) FROM hosts", &sparse_hosts, 1, err) &&
              xprof_steps_align(gathered, true, err) &&
              xprof_steps_visit(gathered, take_step, &(Reading){job, arena}, err);
    job->has_sparse_cores = sparse_hosts > 0;
    return ok;
}

Spread step_figures_spread(const JobFigures *job, Figure figure) {
    Spread spread = {0};
    double squares = 0, count = (double)job->steps.count;
    for (size_t i = 0; i < job->steps.count; i++) {
        double value = job->steps.items[i].value[figure];
        spread.total += value;
        spread.least = i ? fmin(spread.least, value) : value;
        spread.most = fmax(spread.most, value);
    }
    spread.mean = spread.total / fmax(count, 1);
    for (size_t i = 0; i < job->steps.count; i++)
        squares += pow(job->steps.items[i].value[figure] - spread.mean, 2);
    spread.deviation = sqrt(squares / fmax(count - 1, 1));
    return spread;
}
