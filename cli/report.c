
#include "analyzer/report/view.h"
#include "cli/console.h"
#include "cli/session.h"

static bool build_report(Session *session, const View *view, ViewRequest request, const RunInfo *info, Report *report,
                         Error *err) {
    Run *run = session_open_run(session, info, err);
    request.run = run;
    bool ok = run && view_build(view, request, report, err);
    run_close(run);
    return ok;
}

static bool report_one_run(Session *session, const View *view, ViewRequest request, Error *err) {
    Report report = {0};
    const RunInfo *info = session_pick_run(session, err);
    bool ok = info && build_report(session, view, request, info, &report, err) && session_write(session, &report, err);
    report_free(&report);
    return ok;
}

/* A run that cannot be read is a warning, unless none can. */
static bool report_all_runs(Session *session, const View *view, ViewRequest request, Error *err) {
    if (arguments_flag(session->arguments, "run"))
        return error_set(err, ERROR_USAGE, "give --run or --all_runs, not both");
    if (!session_discover(session, err) || !discover_pick(&session->runs, NULL, err))
        return false;
    session->writer.is_list = true;
    bool ok = true;
    for (const RunInfo *info = session->runs.runs; ok && info < session->runs.runs + session->runs.count; info++) {
        Report report = {0};
        if (build_report(session, view, request, info, &report, err)) {
            ok = session_write(session, &report, err);
        } else {
            error_add_context(err, "run %s is left out", info->name);
            console_say("warning", err->message);
        }
        report_free(&report);
    }
    return ok && (session->writer.report_count || error_set(err, ERROR_NOT_FOUND, "no run can be read"));
}

static bool work(Session *session, Error *err) {
    const Arguments *arguments = session->arguments;
    const char *name = arguments_flag(arguments, "view"), *steps = arguments_flag(arguments, "steps");
    const View *view = view_find(name ? name : "summary", err);
    StepRange range;
    ViewRequest request = {
        .steps = steps ? &range : NULL, .top = -1, .is_for_people = session->writer.format->is_for_people};
    if (!view || !arguments_integer(arguments, "top", 0, INT32_MAX, &request.top, err) ||
        (steps && !view_parse_steps(steps, &range, err)))
        return false;
    request.by_shape = arguments_flag(arguments, "by_shape");
    if (request.by_shape && view != &view_operators)
        return error_set(err, ERROR_USAGE, "--by_shape goes with --view operators");
    return (arguments_flag(arguments, "all_runs") ? report_all_runs : report_one_run)(session, view, request, err);
}

static bool run(const Arguments *arguments, Error *err) { return session_run(arguments, work, err); }

static const Flag flags[] = {
    {"view", 0, "NAME",
     "summary (the default), ops, operators, steps, input, kernels, hlo, memory, roofline or op_profile"},
    RUN_FLAG,
    {"all_runs", 0, NULL, "Report on every run; JSON is then an array"},
    HOSTS_FLAG,
    {"steps", 0, "A:B", "Only the steps that you numbered A to B, inclusive"},
    {"top", 0, "N", "Only the first N rows; 0 for all (default: 25 in text and md, else all)"},
    {"by_shape", 0, NULL, "In the view operators, a row for each set of input shapes"},
    FORMAT_FLAG,
    OUTPUT_FLAG,
    {0},
};

const Command command_report = {
    .name = "report",
    .operands = "PATH",
    .least_operands = 1,
    .most_operands = 1,
    .summary = "Show step time and where it goes, or a table of ops, steps or kernels",
    .flags = flags,
    .examples = "contrail report logs\n"
                "contrail report logs --view ops --steps 10:20 --top 10\n"
                "contrail report logs --view kernels --format csv -o kernels.csv\n"
                "contrail report logs --all_runs --format json\n",
    .run = run,
};
