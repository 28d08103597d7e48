#include "analyzer/sql/sql.h"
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

static bool answer_query(Session *session, const Run *run, int64_t timeout_seconds, Error *err) {
    Answer answer = {.writer = &session->writer, .report.run = run->info->name};
    Report *report = &answer.report;
    report_add_warnings(report, &run->warnings);
    if (session->runs.count > 1)
        text_list_add(&report->lead, "Run %s", report->run);
    if (session->writer.format->is_for_people)
        report->why_empty = "No rows.";
    Sql *sql = sql_open(run, NULL, err);
    bool ok = sql &&
              sql_run(sql, arguments_operand(session->arguments, 1),
                      (SqlRequest){take_columns, take_row, &answer, timeout_seconds}, err) &&
              session_write(session, report, err);
    sql_close(sql);
    report_free(report);
    return ok;
}

static bool work(Session *session, Error *err) {
    int64_t timeout_seconds = DEFAULT_TIMEOUT_SECONDS;
    if (!arguments_integer(session->arguments, "timeout", 0, INT32_MAX, &timeout_seconds, err))
        return false;
    const RunInfo *info = session_pick_run(session, err);
    Run *run = info ? session_open_run(session, info, err) : NULL;
    bool ok = run && answer_query(session, run, timeout_seconds, err);
    run_close(run);
    return ok;
}

static bool run(const Arguments *arguments, Error *err) { return session_run(arguments, work, err); }

static const Flag flags[] = {
    RUN_FLAG,    HOSTS_FLAG,  {"timeout", 0, "SECONDS", "Stop a query after this long; 0 for never (default: 60)"},
    FORMAT_FLAG, OUTPUT_FLAG, {0},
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
                "contrail query logs \"SELECT name, dur_ps FROM events WHERE kind = 'kernel'\" --format csv\n",
    .run = run,
};
