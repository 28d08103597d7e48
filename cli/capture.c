/* contrail capture: profiles running jobs, and prints the summary of the new run. */
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>

#include "analyzer/report/view.h"
#include "cli/console.h"
#include "cli/expand.h"
#include "cli/job.h"
#include "cli/session.h"

enum { DEFAULT_DURATION_MS = 2000, DEFAULT_ATTEMPTS = 3 };

/* ---- Signals ---- */

static const int caught[] = {SIGINT, SIGTERM, SIGHUP};
static atomic_bool end_early;
static atomic_int given_up_by;

/* The first Ctrl-C ends the capture and keeps it. A second, or another signal, gives it up; one more ends us. */
static void on_signal(int number) {
    if (number == SIGINT && !atomic_exchange(&end_early, true))
        return;
    atomic_store(&given_up_by, number);
    if (number == SIGINT)
        signal(number, SIG_DFL);
}

/* One that is ignored, as under nohup, stays so. But a script's `&` ignores SIGINT, and the script has no other way to
 * end a capture and keep it. */
static void catch_signals(struct sigaction *before) {
    for (size_t i = 0; i < COUNT_OF(caught); i++) {
        sigaction(caught[i], NULL, &before[i]);
        if (before[i].sa_handler != SIG_IGN || caught[i] == SIGINT)
            sigaction(caught[i], &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_RESTART}, NULL);
    }
}

static void restore_signals(const struct sigaction *before) {
    for (size_t i = 0; i < COUNT_OF(caught); i++)
        sigaction(caught[i], &before[i], NULL);
}

static bool is_wanted(void *context, uint64_t bytes) {
    (void)context, (void)bytes;
    return !atomic_load(&given_up_by);
}

/* ---- The capture ---- */

typedef struct {
    CaptureOptions options;
    int64_t attempt;
    bool has_said_ending;
} Watcher;

static void say_changes(Watcher *watcher, const CaptureState *state) {
    char note[128];
    if (state->attempt > watcher->attempt) {
        snprintf(note, sizeof note, "no trace (%s); attempt %" PRId64 " of %" PRId64, state->why_again, state->attempt,
                 watcher->options.attempts);
        console_say(NULL, note);
    }
    if (atomic_load(&end_early) && !watcher->has_said_ending) {
        console_say(NULL, "ending the capture; Ctrl-C again gives it up");
        watcher->has_said_ending = true;
    }
    watcher->attempt = state->attempt;
}

static void show_state(void *context, const CaptureState *state) {
    char line[128];
    say_changes(context, state);
    if (state->phase == CAPTURE_WAITING)
        snprintf(line, sizeof line, "Starting in %.1f s", (double)state->left_ms / 1000);
    else if (state->phase == CAPTURE_RECORDING)
        snprintf(line, sizeof line, "Recording: %.1f s left (Ctrl-C ends it now)", (double)state->left_ms / 1000);
    else
        snprintf(line, sizeof line, "Collecting the trace%s%s", state->received_bytes ? ": " : "",
                 state->received_bytes ? quantity_size((double)state->received_bytes).text : "");
    console_progress_line(line);
}

static bool read_level(const Arguments *arguments, const char *name, int64_t level, int64_t most, uint32_t *out,
                       Error *err) {
    bool ok = arguments_integer(arguments, name, 0, most, &level, err);
    *out = (uint32_t)level;
    return ok;
}

static bool read_root(const Arguments *arguments, Arena *arena, CaptureOptions *options, Error *err) {
    const char *given = arguments_flag(arguments, "logdir"), *logdir = expand_path(arena, given ? given : "", err);
    if (!logdir)
        return error_context(err, "--logdir");
    if (!*logdir)
        return error_set(err, ERROR_USAGE, "--logdir is missing: give the folder that the run should go into");
    options->repository_root = capture_root(arena, logdir, err);
    return options->repository_root != NULL;
}

static bool read_options(const Arguments *arguments, Arena *arena, CaptureOptions *options, Error *err) {
    const char *format = arguments_flag(arguments, "format");
    options->attempts = DEFAULT_ATTEMPTS;
    options->include_dataset_ops = arguments_switch(arguments, "include_dataset_ops", true);
    return job_read(arguments, DEFAULT_DURATION_MS, arena, options, err) && read_root(arguments, arena, options, err) &&
           arguments_integer(arguments, "delay_ms", 0, CAPTURE_MOST_MS, &options->delay_ms, err) &&
           arguments_integer(arguments, "timeout_ms", 1, CAPTURE_MOST_MS, &options->timeout_ms, err) &&
           arguments_integer(arguments, "num_tracing_attempts", 1, CAPTURE_MOST_ATTEMPTS, &options->attempts, err) &&
           read_level(arguments, "host_tracer_level", 2, 3, &options->host_level, err) &&
           read_level(arguments, "device_tracer_level", 1, 1, &options->device_level, err) &&
           read_level(arguments, "python_tracer_level", 0, 1, &options->python_level, err) &&
           (!format || format_find(format, err));
}

/* Sets `*folder` to the new run's. */
static bool capture(const Arguments *arguments, Arena *arena, const char **folder, Error *err) {
    Watcher watcher = {.options = {.end_early = &end_early, .progress = {is_wanted, &watcher}, .watch = show_state},
                       .attempt = 1};
    const CaptureOptions *options = &watcher.options;
    if (!read_options(arguments, arena, &watcher.options, err))
        return false;
    CaptureResult result;
    struct sigaction before[COUNT_OF(caught)];
    catch_signals(before);
    console_progress_begin();
    bool ok = capture_run(options, &result, err);
    console_progress_end();
    restore_signals(before);
    if (atomic_load(&given_up_by) && atomic_load(&given_up_by) != SIGINT)
        raise(atomic_load(&given_up_by));
    bool has_lines = (ok || options->worker_count > 1) && result.warnings.texts.count;
    for (size_t i = 0; has_lines && i < result.warnings.texts.count; i++)
        console_say(ok ? "warning" : NULL, result.warnings.texts.items[i]);
    text_list_free(&result.warnings);
    if (!ok)
        return has_lines &&
               error_set(err, ERROR_IO, "no trace came from any of the %zu workers", options->worker_count);
    *folder = arena_printf(arena, "%s/%s", options->repository_root, result.session_id);
    const char *note = options->worker_count > 1
                           ? arena_printf(arena, "saved %zu of %zu workers in %s", result.saved_count,
                                          options->worker_count, *folder ? *folder : "")
                           : arena_printf(arena, "saved in %s", *folder ? *folder : "");
    if (!*folder || !note)
        return error_memory(err);
    console_say(NULL, note);
    return true;
}

static bool summarize(Session *session, Error *err) {
    const View *view = view_find("summary", err);
    if (!view || !session_discover(session, err))
        return false;
    /* An old job may send only finished results. They have no summary, but the capture has worked. */
    if (session->runs.count == 1 && session->runs.runs->result_count) {
        console_say("warning", session->runs.runs->why_empty);
        return true;
    }
    const RunInfo *info = discover_pick(&session->runs, NULL, err);
    Run *opened = info ? session_open_run(session, info, err) : NULL;
    ViewRequest request = {.run = opened, .top = -1, .is_for_people = session->writer.format->is_for_people};
    Report report = {0};
    bool ok = opened && view_build(view, request, &report, err) && session_write(session, &report, err);
    report_free(&report);
    run_close(opened);
    return ok;
}

static bool run(const Arguments *arguments, Error *err) {
    int64_t monitoring_level = 0;
    if (!arguments_integer(arguments, "monitoring_level", 0, 2, &monitoring_level, err))
        return false;
    if (monitoring_level)
        return command_monitor.run(arguments, err);
    Arena arena = {0};
    const char *folder = NULL;
    bool ok = capture(arguments, &arena, &folder, err) && session_run_at(arguments, folder, summarize, err);
    arena_free(&arena);
    return ok;
}

static const Flag flags[] = {
    {"service_addr", 0, "HOST:PORT", "The job's profiler server; or several, joined by commas"},
    {"logdir", 'l', "FOLDER", "Where the run goes; it is made if need be, and ~ and $VARIABLES are expanded"},
    {"duration_ms", 0, "N", "How long to record (default: 2000)"},
    {"workers_list", 0, "A,B", "Further workers, as HOST:PORT, or HOST with the port of --service_addr"},
    {"delay_ms", 0, "N", "How long to wait first (default: 0)"},
    {"num_tracing_attempts", 0, "N", "How many times to try while no event is collected (default: 3)"},
    {"timeout_ms", 0, "N", "How long a trace may take to arrive (default: 120000, or the duration if longer)"},
    {"host_tracer_level", 0, "N", "0 off; 1 annotations; 2 also costly ops (the default); 3 also cheap ops"},
    {"device_tracer_level", 0, "N", "0 off; 1 on (the default)"},
    {"python_tracer_level", 0, "N", "0 off (the default); 1 records every Python call"},
    {"include_dataset_ops", 0, NULL, "Record tf.data's ops (default: true; --noinclude_dataset_ops turns it off)"},
    FORMAT_FLAG,
    {"monitoring_level", 0, "N", "With 1 or 2, do as 'contrail monitor' does, and take no profile"},
    MONITOR_FLAGS,
    TPU_NAME_FLAGS,
    {0},
};

const Command command_capture = {
    .name = "capture",
    .operands = "",
    .summary = "Profile a running job, and show the summary\n"
               "Ctrl-C ends the capture early and keeps it; a second Ctrl-C gives it up.",
    .flags = flags,
    .examples = "contrail capture --service_addr localhost:9999 --logdir logs\n"
                "contrail capture --service_addr node0:9999 --workers_list node1,node2 --logdir logs\n"
                "contrail capture --service_addr localhost:9999 --logdir logs --delay_ms 60000 --duration_ms 500\n",
    .run = run,
};
