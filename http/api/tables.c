/* The routes api/report, api/diff and api/query: a table, with its rows as lists. */
#include "analyzer/answers/diff.h"
#include "analyzer/base/text.h"
#include "analyzer/report/diff_report.h"
#include "analyzer/sql/merged.h"
#include "analyzer/store/kept.h"
#include "http/api/api.h"
#include "http/api/json.h"
#include "http/plugin/selection.h"

enum { MOST_QUERY_ROWS = 100000, MOST_QUERY_BYTES = 64 << 20, QUERY_SECONDS = 30 };

static void write_cell(Buffer *out, Cell cell) {
    if (cell.kind == CELL_TEXT)
        buffer_json_string(out, cell.text);
    else if (cell.kind == CELL_INTEGER)
        json_integer(out, cell.integer);
    else if (cell.kind == CELL_REAL)
        json_real(out, cell.real);
    else
        buffer_puts(out, "null");
}

static void write_facts(Buffer *out, const Table *facts) {
    buffer_puts(out, ",\"facts\":{");
    for (size_t i = 0; table_height(facts) && i < table_width(facts); i++) {
        buffer_puts(out, i ? "," : "");
        buffer_json_string(out, facts->columns.texts.items[i]);
        buffer_putc(out, ':');
        write_cell(out, table_row(facts, 0)[i]);
    }
    buffer_putc(out, '}');
}

static bool write_table(Reply *reply, const Table *table, Error *err) {
    Buffer *out = reply_body(reply);
    json_texts(out, "\"columns\":", &table->columns);
    buffer_puts(out, ",\"rows\":[");
    for (size_t row = 0; row < table_height(table); row++) {
        for (size_t i = 0; i < table_width(table); i++) {
            buffer_puts(out, i ? "," : row ? ",[" : "[");
            write_cell(out, table_row(table, row)[i]);
        }
        buffer_putc(out, ']');
        if (!reply_flush(reply, err))
            return false;
    }
    buffer_putc(out, ']');
    return true;
}

static bool write_report(Reply *reply, const Report *report, bool is_cut, Error *err) {
    Buffer *out = reply_body(reply);
    const Table *table = &report->table;
    json_put_text(out, "{\"run\":", report->run);
    json_texts(out, ",\"warnings\":", &report->warnings);
    json_put_text(out, ",\"why_empty\":", report->why_empty && !table_height(table) ? report->why_empty : "");
    write_facts(out, &report->facts);
    buffer_printf(out, ",\"is_cut\":%s,\"sections\":{", is_cut ? "true" : "false");
    bool ok = true;
    for (size_t i = 0; ok && i < report->section_count; i++) {
        buffer_printf(out, "%s\"%s\":{", i ? "," : "", report->sections[i].key);
        ok = write_table(reply, &report->sections[i].table, err);
        buffer_putc(out, '}');
    }
    buffer_puts(out, "},");
    ok = ok && write_table(reply, table, err);
    buffer_putc(out, '}');
    return ok;
}

/* Indexing goes through the selection, so that it ends with the server. */
static Run *open_run(const Request *request, const Selection *selection, Reply *reply, Error *err) {
    const char *hosts = selection_names(request);
    return selection_index(selection, request->cache, reply_progress(reply), err)
               ? run_open(request->cache, selection->run, hosts, NULL, err)
               : NULL;
}

static const View *view_of(const Request *request, Error *err) {
    const char *name = request_text(request, "view");
    return text_equal(name, view_job_steps.name) ? &view_job_steps : view_find(*name ? name : "summary", err);
}

bool api_prepare_report(Request *request, Error *err) {
    Selection *selection = arena_new(request->arena, Selection, 1);
    const View *view = selection || error_memory(err) ? view_of(request, err) : NULL;
    if (!view || !(view->needs_no_index ? selection_read_programs : selection_read)(request, selection, err))
        return false;
    request->prepared = selection;
    selection_recall(request, selection);
    return true;
}

/* An empty value is none. */
static const char *get_parameter(const void *request, const char *name) {
    const char *value = request_text(request, name);
    return *value ? value : NULL;
}

bool api_report(const Request *request, Reply *reply, Error *err) {
    const Selection *selection = request->prepared;
    const View *view = view_of(request, err);
    ViewOptions options = {0};
    ViewRequest question = {.info = selection->run};
    bool ok = view && request_integer(request, "top", 0, INT32_MAX, &question.top, err) &&
              view_read_options(view, (OptionSource){get_parameter, request}, &options, &question, err);
    uint64_t mishaps = cache_mishaps(request->cache);
    Report report = {0};
    Run *run = ok && !view->needs_no_index ? open_run(request, selection, reply, err) : NULL;
    question.run = run;
    ok = ok && (run || view->needs_no_index) && view_build(view, question, &report, err) &&
         write_report(reply, &report, false, err);
    if (ok)
        selection_approve(request, selection, mishaps);
    report_free(&report);
    run_close(run);
    view_free_options(&options);
    return ok;
}

/* The run to compare with, as a request of its own would name it. */
typedef struct {
    Request request;
    Selection selection;
} Base;

static bool read_base(const Request *request, Base *base, Error *err) {
    const char *name = get_parameter(request, "base_run"), *hosts = get_parameter(request, "base_hosts");
    if (!name)
        return error_set(err, ERROR_USAGE, "base_run is missing: it names the run to compare with");
    Parameter *parameters = arena_new(request->arena, Parameter, request->parameter_count + 2);
    if (!parameters)
        return error_memory(err);
    /* The first value of a name counts. */
    parameters[0] = (Parameter){"run", name};
    parameters[1] = (Parameter){"hosts", hosts ? hosts : "ALL_HOSTS"};
    array_copy(parameters, 2, request->parameters, request->parameter_count, sizeof *parameters);
    base->request = *request;
    base->request.parameters = parameters;
    base->request.parameter_count += 2;
    return selection_read(&base->request, &base->selection, err) || error_context(err, "base");
}

static Run *open_base(const Base *base, Baseline *baseline, Reply *reply, Error *err) {
    *baseline = (Baseline){.min_change_pct = DIFF_MIN_CHANGE_PCT};
    if (!diff_parse_percent("min_change", get_parameter(&base->request, "min_change"), &baseline->min_change_pct, err))
        return NULL;
    Run *run = open_run(&base->request, &base->selection, reply, err);
    if (!run)
        error_add_context(err, "base");
    baseline->run = run;
    return run;
}

typedef struct {
    Base base;
    Selection new, both; /* A kept answer depends on the files of both runs. */
} Pair;

bool api_prepare_diff(Request *request, Error *err) {
    Pair *pair = arena_new(request->arena, Pair, 1);
    if (!(pair || error_memory(err)) || !selection_read(request, &pair->new, err) ||
        !read_base(request, &pair->base, err))
        return false;
    const Selection *base = &pair->base.selection, *new = &pair->new;
    size_t count = base->count + new->count;
    pair->both = (Selection){new->run, arena_new(request->arena, const HostFile *, count), count, base->run};
    if (!pair->both.hosts)
        return error_memory(err);
    for (size_t i = 0; i < count; i++)
        pair->both.hosts[i] = i < base->count ? base->hosts[i] : new->hosts[i - base->count];
    request->prepared = pair;
    selection_recall(request, &pair->both);
    return true;
}

bool api_diff(const Request *request, Reply *reply, Error *err) {
    const Pair *pair = request->prepared;
    const char *steps = get_parameter(request, "steps"), *base_steps = get_parameter(request, "base_steps");
    DiffRequest question = {.fail_above_pct = -1};
    StepRange ranges[2];
    const StepRange *base_range;
    if (!request_integer(request, "top", 0, INT32_MAX, &question.view.top, err) ||
        !diff_read_steps(steps, &ranges[0], &question.view.steps, err) ||
        !diff_read_steps(base_steps ? base_steps : steps, &ranges[1], &base_range, err))
        return false;
    uint64_t mishaps = cache_mishaps(request->cache);
    Report report = {0};
    Run *base = open_base(&pair->base, &question.base, reply, err);
    Run *new = base ? open_run(request, &pair->new, reply, err) : NULL;
    question.base.steps = base_range;
    question.view.run = new;
    bool ok = new &&diff_report_build(question, &report, err) && write_report(reply, &report, false, err);
    if (ok)
        selection_approve(request, &pair->both, mishaps);
    report_free(&report);
    run_close(new);
    run_close(base);
    return ok;
}

typedef struct {
    Report report;
    bool is_cut;
} Answer;

static bool take_columns(void *context, sqlite3_stmt *statement, Error *err) {
    return table_take_columns(&((Answer *)context)->report.table, statement, err);
}

/* As text, in which bytes take two digits. */
static size_t row_bytes(sqlite3_stmt *row) {
    size_t bytes = 0;
    for (int i = 0; i < sqlite3_column_count(row); i++) {
        int type = sqlite3_column_type(row, i);
        if (type == SQLITE_TEXT || type == SQLITE_BLOB)
            bytes += (size_t)sqlite3_column_bytes(row, i) * (type == SQLITE_BLOB ? 2 : 1);
    }
    return bytes;
}

/* A cut stops the statement by failing. */
static bool take_row(void *context, sqlite3_stmt *row, Error *err) {
    Answer *answer = context;
    Table *table = &answer->report.table;
    answer->is_cut = table_height(table) == MOST_QUERY_ROWS ||
                     table->text_bytes + table->cells.count * sizeof(Cell) > MOST_QUERY_BYTES;
    if (answer->is_cut)
        return error_set(err, ERROR_LIMIT, "the answer is cut");
    if (row_bytes(row) > MOST_QUERY_BYTES)
        return error_set(err, ERROR_LIMIT, "one row passes the limit of %d MiB for an answer", MOST_QUERY_BYTES >> 20);
    return table_take_row(table, row, err);
}

static bool run_query(const Run *run, const Baseline *base, const char *statement, Answer *answer, Error *err) {
    answer->report.run = run->info->name;
    if (base->run)
        diff_report_add_warnings(&answer->report, base->run, run);
    else
        report_add_warnings(&answer->report, &run->warnings);
    Sql *sql = sql_open(run, NULL, err);
    SqlRequest request = {take_columns, take_row, answer, QUERY_SECONDS, .is_from_page = true};
    bool ok =
        sql && (!base->run || sql_compare(sql, base, err)) && (sql_run(sql, statement, request, err) || answer->is_cut);
    if (ok)
        report_add_warnings(&answer->report, sql_warnings(sql));
    sql_close(sql);
    return ok && report_check(&answer->report, err);
}

/* Whether it is worth keeping, and gives the same rows for the same files. */
static bool is_to_be_kept(const Request *request, const Selection *selection) {
    static const char *const unsteady[] = {
        "random",    "randomblob", "date",         "time",         "datetime",          "julianday",
        "unixepoch", "strftime",   "current_date", "current_time", "current_timestamp", NULL};
    return selection->count >= KEPT_FROM_HOSTS && !get_parameter(request, "base_run") &&
           !text_any(request_text(request, "sql"), sql_mentions, unsteady);
}

bool api_prepare_query(Request *request, Error *err) {
    Selection *selection = arena_new(request->arena, Selection, 1);
    if (!(selection || error_memory(err)) || !selection_read(request, selection, err))
        return false;
    request->prepared = selection;
    if (is_to_be_kept(request, selection))
        selection_recall(request, selection);
    return true;
}

bool api_query(const Request *request, Reply *reply, Error *err) {
    const Selection *selection = request->prepared;
    uint64_t mishaps = cache_mishaps(request->cache);
    Answer answer = {0};
    Run *run = open_run(request, selection, reply, err);
    Base base;
    Baseline baseline = {0};
    Run *base_run = NULL;
    bool ok = run &&
              (!get_parameter(request, "base_run") ||
               (read_base(request, &base, err) && (base_run = open_base(&base, &baseline, reply, err)))) &&
              run_query(run, &baseline, request_text(request, "sql"), &answer, err) &&
              write_report(reply, &answer.report, answer.is_cut, err);
    if (ok && is_to_be_kept(request, selection))
        selection_approve(request, selection, mishaps);
    report_free(&answer.report);
    run_close(base_run);
    run_close(run);
    return ok;
}
