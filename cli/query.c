#include "analyzer/answers/diff.h"
#include "analyzer/report/diff_report.h"
#include "cli/session.h"

enum { DEFAULT_TIMEOUT_SECONDS = 60, BATCH_ROWS = 1000, BATCH_BYTES = 4 << 20 };

typedef struct {
    Writer *writer;
    Report report;
} Answer;

static bool take_columns(void *context, sqlite3_stmt *statement, Error *err) {
    return table_take_columns(&((Answer *)context)->report.table, statement, err);
}

static bool take_row(void *context, sqlite3_stmt *row, Error *err) {
    Answer *answer = context;
    Table *table = &answer->report.table;
    if (!table_take_row(table, row, err))
        return false;
    if (table_height(table) < BATCH_ROWS && table->text_bytes < BATCH_BYTES)
        return true;
    return writer_rows(answer->writer, &answer->report, err);
}

static bool answer_query(Session *session, const Run *run, const Baseline *base, int64_t timeout_seconds, Error *err) {
    Answer answer = {.writer = &session->writer, .report.run = run->info->name};
    Report *report = &answer.report;
    if (base->run)
        diff_report_add_warnings(report, base->run, run);
    else
        report_add_warnings(report, &run->warnings);
    if (session->runs.count > 1)
        text_list_add(&report->lead, "Run %s", report->run);
    if (session->writer.format->is_for_people)
        report->why_empty = "No rows.";
    Sql *sql = sql_open(run, NULL, err);
    bool ok = sql && (!base->run || sql_compare(sql, base, err)) &&
              sql_run(sql, arguments_operand(session->arguments, 1),
                      (SqlRequest){take_columns, take_row, &answer, .limit_seconds = timeout_seconds}, err);
    if (ok)
        report_add_warnings(report, sql_warnings(sql));
    ok = ok && session_write(session, report, err);
    sql_close(sql);
    report_free(report);
    return ok;
}

/* --base_run alone names a run of PATH. */
static bool open_base(Session *session, Run **base, double *min_change_pct, Error *err) {
    const Arguments *arguments = session->arguments;
    const char *path = arguments_flag(arguments, "base"), *min_change = arguments_flag(arguments, "min_change");
    if (!path && !arguments_flag(arguments, "base_run"))
        return !(min_change || arguments_flag(arguments, "base_hosts")) ||
               error_set(err, ERROR_USAGE, "--%s goes with --base or --base_run",
                         min_change ? "min_change" : "base_hosts");
    return diff_parse_percent("--min_change", min_change, min_change_pct, err) &&
           (*base = session_open_base(session, path ? path : session->path, err));
}

static bool work(Session *session, Error *err) {
    int64_t timeout_seconds = DEFAULT_TIMEOUT_SECONDS;
    if (!arguments_integer(session->arguments, "timeout", 0, INT32_MAX, &timeout_seconds, err))
        return false;
    const RunInfo *info = session_pick_run(session, err);
    Run *base = NULL;
    double min_change_pct = DIFF_MIN_CHANGE_PCT;
    Run *run = info && open_base(session, &base, &min_change_pct, err) ? session_open_run(session, info, err) : NULL;
    bool ok = run && answer_query(session, run, &(Baseline){base, NULL, min_change_pct}, timeout_seconds, err);
    run_close(run);
    run_close(base);
    return ok;
}

static bool run(const Arguments *arguments, Error *err) { return session_run(arguments, work, err); }

static const Flag flags[] = {
    RUN_FLAG,
    HOSTS_FLAG,
    {"timeout", 0, "SECONDS", "Stop a query after this long; 0 for never (default: 60)"},
    {"base", 0, "BASE", "A PATH to compare with, for the tables diff_summary, diff_changes, diff_parts and diff_steps"},
    {"base_run", 0, "NAME", "The run of BASE (default: the newest); without --base, of PATH"},
    BASE_HOSTS_FLAG,
    MIN_CHANGE_FLAG,
    FORMAT_FLAG,
    OUTPUT_FLAG,
    {0},
};

const Command command_query = {
    .name = "query",
    .operands = "PATH SQL",
    .least_operands = 2,
    .most_operands = 2,
    .summary =
        "Run read-only SQL over a run\n"
        "Tables: hosts, events, args, links, counters, event_names, steps, ops, kernels, activity, import_issues",
    .flags = flags,
    .examples = "contrail query logs 'PRAGMA table_info(events)'\n"
                "contrail query logs 'SELECT host, avg(dur_ps) / 1e9 AS ms FROM steps GROUP BY host'\n"
                "contrail query logs \"SELECT name, dur_ps FROM events WHERE kind = 'kernel'\" --format csv\n"
                "contrail query logs 'SELECT name, change_ps FROM diff_changes LIMIT 5' --base_run baseline\n",
    .run = run,
};
