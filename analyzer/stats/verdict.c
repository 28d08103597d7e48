#include "analyzer/stats/verdict.h"

/* Inclusive shares of step time. */
enum { INPUT_HIGH_PCT = 20, INPUT_MODERATE_PCT = 5, UNRECORDED_PCT = 3, TPU_IDLE_PCT = 3, NOTABLE_PCT = 15 };

typedef struct {
    const char *word, *title, *what;
    double share_pct;
    double notable_pct; /* From this share on it is mentioned even when another cause leads. */
} Cause;

static const char *write_input(double input_pct, Buffer *out) {
    bool high = input_pct >= INPUT_HIGH_PCT;
    buffer_printf(out, "The job is %sinput-bound: %.1f%% of step time goes to input.", high ? "" : "moderately ",
                  input_pct);
    return high ? "input" : "moderately_input";
}

/* One starved host holds up all the others, though it is a small share of their total. */
static void write_starved_hosts(const StepSummary *summary, const HostSteps *hosts, size_t host_count, Buffer *out) {
    const HostSteps *worst = hosts;
    size_t starved = 0;
    for (const HostSteps *host = hosts; host < hosts + host_count; host++) {
        starved += host->input_pct >= INPUT_HIGH_PCT;
        worst = host->input_pct > worst->input_pct ? host : worst;
    }
    if (!starved || starved == host_count)
        return;
    buffer_printf(out, " %s %s is input-bound (%.1f%%)",
                  summary->part_pct[PART_INPUT] < INPUT_HIGH_PCT ? "But host" : "Host", worst->name, worst->input_pct);
    if (starved > 1)
        buffer_printf(out, ", like %zu more", starved - 1);
    buffer_putc(out, '.');
}

const char *verdict_write(const StepSummary *summary, const HostSteps *hosts, size_t host_count, DeviceType device,
                          Buffer *out) {
    const double *pct = summary->part_pct, never = 200;
    double host_pct = device == DEVICE_CPU ? 0 : pct[PART_HOST];
    const Cause causes[] = {
        {"compute", "compute-bound", "compute", pct[PART_COMPUTE] + pct[PART_WAIT] + pct[PART_HOST] - host_pct, never},
        {"communication", "communication-bound", "collectives", pct[PART_COLLECTIVE], NOTABLE_PCT},
        {"copy", "bound by copies", "copies and output", pct[PART_COPY] + pct[PART_OUTPUT], NOTABLE_PCT},
        {"host", "host-bound", "host code while the device is idle", host_pct, NOTABLE_PCT},
        {"idle", "mostly idle", "idle time", device == DEVICE_TPU ? pct[PART_OTHER] : 0, TPU_IDLE_PCT},
    };
    const Cause *leader = NULL;
    const char *word;
    if (pct[PART_INPUT] >= INPUT_MODERATE_PCT) {
        word = write_input(pct[PART_INPUT], out);
    } else {
        leader = causes;
        for (size_t i = 1; i < COUNT_OF(causes); i++)
            leader = causes[i].share_pct > leader->share_pct ? &causes[i] : leader;
        bool unrecorded = device != DEVICE_TPU && pct[PART_OTHER] >= UNRECORDED_PCT;
        if (unrecorded && pct[PART_OTHER] > leader->share_pct)
            leader = NULL;
        else
            buffer_printf(out, "The job is %s: %.1f%% of step time goes to %s, and %.1f%% to input.", leader->title,
                          leader->share_pct, leader->what, pct[PART_INPUT]);
        if (unrecorded)
            buffer_printf(
                out,
                "%s potentially input-bound: nothing was recorded in %.1f%% of step time, which may be I/O or Python.",
                leader ? " It is also" : "The job is", pct[PART_OTHER]);
        word = unrecorded ? "potentially_input" : leader->word;
    }
    write_starved_hosts(summary, hosts, host_count, out);
    for (const Cause *cause = causes; cause < causes + COUNT_OF(causes); cause++)
        if (cause != leader && cause->share_pct >= cause->notable_pct)
            buffer_printf(out, " %.1f%% goes to %s.", cause->share_pct, cause->what);
    return word;
}

const char *verdict_write_without_steps(double input_ps, double span_ps, Buffer *out) {
    if (input_ps <= 0 || 100 * input_ps < INPUT_HIGH_PCT * span_ps)
        return "unknown";
    buffer_printf(out, "The job looks input-bound: it waited for input in %.1f%% of the trace. ",
                  100 * input_ps / span_ps);
    return "input";
}
