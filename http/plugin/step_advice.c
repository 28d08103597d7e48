#include "http/plugin/step_advice.h"

#include "analyzer/stats/roofline.h"

/* Inclusive shares of step time. */
typedef struct {
    double moderate_pct, high_pct;
} Thresholds;
static const Thresholds feeds = {5, 20}, others = {3, 15};

/* A TPU's parts come from different cores, so they are shares of their own sum. */
static double share_pct(const JobFigures *job, Figure figure) {
    static const Figure tpu_parts[] = {FIGURE_COMPUTE, FIGURE_SPARSE_WAIT, FIGURE_INPUT, FIGURE_OUTPUT, FIGURE_OTHER};
    double whole_ms = job->device == DEVICE_TPU ? 0 : step_figures_spread(job, FIGURE_STEP).total;
    for (size_t i = 0; job->device == DEVICE_TPU && i < COUNT_OF(tpu_parts); i++)
        whole_ms += step_figures_spread(job, tpu_parts[i]).total;
    return ratio(100 * step_figures_spread(job, figure).total, whole_ms);
}

static Finding judge(Arena *arena, double pct, Thresholds thresholds, const char *what) {
    if (pct < thresholds.moderate_pct)
        return (Finding){"no", ""};
    return (Finding){pct >= thresholds.high_pct ? "high" : "moderate",
                     arena_printf(arena, "%.1f%% of step time goes to %s.", pct, what)};
}

/* Returns whether the statement is about the time in which nothing was recorded. */
static bool judge_input(Arena *arena, double input_pct, double other_pct, Advice *advice) {
    bool is_high = input_pct >= feeds.high_pct, is_notable = input_pct >= feeds.moderate_pct;
    bool is_unsure = !is_notable && other_pct >= others.moderate_pct;
    advice->bottleneck = is_high ? "host" : is_notable || is_unsure ? "both" : "device";
    if (is_unsure)
        advice->statement = arena_printf(arena,
                                         "The job is POTENTIALLY input-bound: nothing was recorded in %.1f%% of step "
                                         "time, which may be I/O or Python.",
                                         other_pct);
    else
        advice->statement = arena_printf(arena, "The job is %s input-bound: %.1f%% of step time goes to input.",
                                         is_high      ? "HIGHLY"
                                         : is_notable ? "MODERATELY"
                                                      : "NOT",
                                         input_pct);
    return is_unsure;
}

static const char *next_step(const char *bottleneck, bool has_input_ops) {
    if (strcmp(bottleneck, "host") != 0 && strcmp(bottleneck, "both") != 0)
        return "The rest of this page is about input, which is not known to hold this job up.";
    return has_input_ops ? "Section 3 shows which stages of the input pipeline take the time."
                         : "The trace has no stages of tf.data or Grain to break the input time down by. Look at the "
                           "host's threads in the trace viewer.";
}

bool step_advice_find(const JobFigures *job, bool has_input_ops, Arena *arena, Advice *advice, Error *err) {
    double other_pct = job->device == DEVICE_TPU ? 0 : share_pct(job, FIGURE_OTHER);
    *advice = (Advice){.bottleneck = "unknown", .statement = "There are no steps, so what limits them is unknown."};
    if (job->steps.count && judge_input(arena, share_pct(job, FIGURE_INPUT), other_pct, advice))
        other_pct = 0;
    advice->next_step = next_step(advice->bottleneck, has_input_ops);
    advice->output = judge(arena, share_pct(job, FIGURE_OUTPUT), feeds, "output, such as summaries and checkpoints");
    advice->collectives = judge(arena, share_pct(job, FIGURE_COLLECTIVE), others, "collectives that nothing overlaps");
    advice->other = judge(arena, other_pct, others, "nothing that was recorded, which may be Python");
    return (advice->statement && advice->output.statement && advice->collectives.statement &&
            advice->other.statement) ||
           error_memory(err);
}
