#include "cli/session.h"

static bool index_run(Session *session, const RunInfo *info, Report *report, Error *err) {
    Run *run = session_open_run(session, info, err);
    if (!run)
        return false;
    int64_t parsed_count = 0, event_count = 0, size_bytes = 0;
    for (const RunHost *host = run->hosts.items; host < run->hosts.items + run->hosts.count; host++) {
        parsed_count += host->parsed;
        event_count += host->info.event_count;
        size_bytes += (int64_t)host->file->size;
    }
    const Cell row[] = {cell_text(info->name), cell_integer((int64_t)run->hosts.count), cell_integer(parsed_count),
                        cell_integer(event_count), cell_integer(size_bytes)};
    for (size_t i = 0; i < COUNT_OF(row); i++)
        table_put(&report->table, row[i]);
    for (size_t i = 0; i < run->warnings.texts.count; i++)
        text_list_add(&report->warnings, "run %s: %s", info->name, run->warnings.texts.items[i]);
    run_close(run);
    return true;
}

/* A run that cannot be read is a warning, unless none can. */
static bool index_all_runs(Session *session, Report *report, Error *err) {
    if (!session_discover(session, err) || !discover_pick(&session->runs, NULL, err))
        return false;
    for (const RunInfo *info = session->runs.runs; info < session->runs.runs + session->runs.count; info++) {
        Error failure;
        if (index_run(session, info, report, &failure))
            continue;
        text_list_add(&report->warnings, "run %s is left out: %s", info->name, failure.message);
        if (info->host_count)
            *err = failure;
    }
    return table_height(&report->table) > 0;
}

static bool index_named_run(Session *session, Report *report, Error *err) {
    const RunInfo *info = session_pick_run(session, err);
    return info && index_run(session, info, report, err);
}

static bool work(Session *session, Error *err) {
    static const char *const columns[] = {"run", "host_count", "parsed_count", "event_count", "size_bytes", NULL};
    Report report = {.table.shown = columns};
    table_add_columns(&report.table, columns);
    bool ok = (arguments_flag(session->arguments, "run") ? index_named_run : index_all_runs)(session, &report, err) &&
              session_write(session, &report, err);
    report_free(&report);
    return ok;
}

static bool run(const Arguments *arguments, Error *err) { return session_run(arguments, work, err); }

static const Flag flags[] = {
    {"run", 0, "NAME", "Only this run"},
    {"all_runs", 0, NULL, "Every run (the default)"},
    HOSTS_FLAG,
    FORMAT_FLAG,
    OUTPUT_FLAG,
    {0},
};

const Command command_index = {
    .name = "index",
    .operands = "PATH",
    .least_operands = 1,
    .most_operands = 1,
    .summary = "Build the indexes of every run under PATH ahead of time",
    .flags = flags,
    .examples = "contrail index logs\n"
                "contrail index logs --run train/2025_01_31_12_00_00 --cache_dir /shared/contrail\n",
    .run = run,
};
