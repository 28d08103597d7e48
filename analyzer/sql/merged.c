#include "analyzer/sql/merged.h"

#include <contrail/record.h>
#include <ctype.h>

#include "analyzer/answers/diff.h"
#include "analyzer/base/text.h"
#include "analyzer/sql/catalog.h"
#include "analyzer/sql/hlo_costs.h"

static const IndexTable hosts_table = {
    .name = "hosts",
    .columns = "path TEXT, format TEXT, device_type TEXT, device_name TEXT, device_count INTEGER,"
               " event_count INTEGER, clock_offset_ps INTEGER, is_recorded INTEGER",
};

/* The tables that have the rows of each host. Those of further parts come first, and the last has no name. */
static const IndexTable *table_at(size_t position) {
    for (const PartTable *const *part = part_tables; *part; part++, position--)
        if (!position)
            return &(*part)->table;
    return position ? &index_tables[position - 1] : &hosts_table;
}

bool sql_fail(sqlite3 *db, Error *err) {
    int code = sqlite3_errcode(db);
    if (code == SQLITE_NOMEM || code == SQLITE_OK) /* A call that lacked memory may leave no code. */
        return error_memory(err);
    if (code == SQLITE_FULL || code == SQLITE_IOERR || code == SQLITE_CANTOPEN)
        return error_set(err, ERROR_WRITE, "SQL cannot write its temporary files: %s", sqlite3_errmsg(db));
    return error_set(err, ERROR_MALFORMED, "SQL: %s", sqlite3_errmsg(db));
}

static bool is_word_byte(char c) { return isalnum((uint8_t)c) || c == '_'; }

/* SQLite's authorizer would be exact but for one gap: it is silent about a table that is only joined with USING. */
bool sql_mentions(const char *statement, const char *name) {
    for (const char *at = statement; (at = strcasestr(at, name)); at++)
        if ((at == statement || !is_word_byte(at[-1])) && !is_word_byte(at[strlen(name)]))
            return true;
    return false;
}

/* Frees `schema`. */
static int run_schema(sqlite3 *db, Buffer *schema) {
    int code = sqlite3_exec(db, buffer_text(schema), NULL, NULL, NULL);
    code = schema->failed ? SQLITE_NOMEM : code;
    buffer_free(schema);
    return code;
}

int merged_groups_create(sqlite3 *db, const RunTables *const *groups) {
    Buffer schema = {0};
    for (const RunTables *const *group = groups; *group; group++)
        for (const IndexTable *table = (*group)->tables; table->name; table++)
            buffer_printf(&schema, "CREATE TABLE %s (%s);", table->name, table->columns);
    return run_schema(db, &schema);
}

int merged_tables_create(sqlite3 *db) {
    Buffer schema = {0};
    for (size_t i = 0; table_at(i)->name; i++)
        buffer_printf(&schema, "CREATE TABLE %s (host TEXT, %s);", table_at(i)->name, table_at(i)->columns);
    int code = run_schema(db, &schema);
    return code == SQLITE_OK ? merged_groups_create(db, run_tables) : code;
}

static bool bind_text(sqlite3_stmt *insert, int position, const char *text) {
    return sqlite3_bind_text(insert, position, text, -1, SQLITE_STATIC) == SQLITE_OK;
}

static bool bind_integer(sqlite3_stmt *insert, int position, int64_t value) {
    return sqlite3_bind_int64(insert, position, value) == SQLITE_OK;
}

static bool insert_bound(sqlite3_stmt *insert, bool bound, Error *err) {
    bool ok = (bound && sqlite3_step(insert) == SQLITE_DONE) || sql_fail(sqlite3_db_handle(insert), err);
    sqlite3_reset(insert);
    return ok;
}

static bool insert_host(sqlite3_stmt *insert, const RunHost *host, Error *err) {
    const TraceInfo *info = &host->info;
    return insert_bound(
        insert,
        bind_text(insert, 2, host->file->path) && bind_text(insert, 3, info->format) &&
            bind_text(insert, 4, device_type_name(info->device_type)) && bind_text(insert, 5, info->device_name) &&
            bind_integer(insert, 6, info->device_count) && bind_integer(insert, 7, info->event_count) &&
            bind_integer(insert, 8, host->clock_offset_ps) && bind_integer(insert, 9, info->is_recorded),
        err);
}

static bool insert_issue(sqlite3_stmt *insert, const RunIssue *issue, Error *err) {
    return insert_bound(insert,
                        bind_text(insert, 1, issue->host) && bind_text(insert, 2, issue->kind) &&
                            bind_integer(insert, 3, issue->count) && bind_text(insert, 4, issue->message),
                        err);
}

static bool bind_row(sqlite3_stmt *insert, sqlite3_stmt *row) {
    bool bound = true;
    for (int i = 0; bound && i < sqlite3_column_count(row); i++)
        bound = sqlite3_bind_value(insert, i + 2, sqlite3_column_value(row, i)) == SQLITE_OK;
    return bound;
}

static bool insert_row(void *insert, sqlite3_stmt *row, Error *err) {
    return insert_bound(insert, bind_row(insert, row), err);
}

typedef struct {
    sqlite3_stmt *insert;
    HloCosts host;
} Costing;

static bool insert_hlo_op(void *context, sqlite3_stmt *row, Error *err) {
    const Costing *costing = context;
    sqlite3_stmt *insert = costing->insert;
    return insert_bound(insert, bind_row(insert, row) && hlo_costs_bind(&costing->host, row, insert), err);
}

static bool insert_hlo_ops(sqlite3_stmt *insert, const Run *run, const StepRange *steps, TextList *warnings,
                           Error *err) {
    CostReader reader = {.run = run->info};
    bool ok = true;
    for (const RunHost *host = run->hosts.items; ok && host < run->hosts.items + run->hosts.count; host++) {
        Costing costing = {.insert = insert};
        ok = (bind_text(insert, 1, host->file->name) || sql_fail(sqlite3_db_handle(insert), err)) &&
             hlo_costs_read(run, host, steps, &reader, &costing.host, err) &&
             run_read_table(run, host, "hlo_ops", steps, insert_hlo_op, &costing, err);
        op_costs_free(&costing.host.costs);
    }
    for (size_t i = 0; i < reader.warnings.texts.count; i++)
        text_list_add(warnings, "%s", reader.warnings.texts.items[i]);
    cost_reader_free(&reader);
    return ok && (!warnings->failed || error_memory(err));
}

static bool insert_host_rows(sqlite3_stmt *insert, const Run *run, const RunHost *host, const IndexTable *table,
                             const StepRange *steps, Error *err) {
    for (size_t i = 0; part_tables[i]; i++)
        if (table == &part_tables[i]->table)
            return run_read_part(run, host, part_tables[i]->kind, table->select, insert_row, insert, err);
    return table == &hosts_table ? insert_host(insert, host, err)
                                 : run_read_table(run, host, table->name, steps, insert_row, insert, err);
}

static bool insert_all(sqlite3_stmt *insert, const Run *run, const IndexTable *table, const StepRange *steps,
                       Error *err) {
    bool ok = true, is_issues = text_equal(table->name, "import_issues");
    /* The run's own list also has the hosts that did not load. */
    for (size_t i = 0; ok && is_issues && i < run->issues.count; i++)
        ok = insert_issue(insert, &run->issues.items[i], err);
    for (size_t i = 0; ok && !is_issues && i < run->hosts.count; i++) {
        const RunHost *host = &run->hosts.items[i];
        if (!bind_text(insert, 1, host->file->name))
            return sql_fail(sqlite3_db_handle(insert), err);
        ok = insert_host_rows(insert, run, host, table, steps, err);
    }
    return ok;
}

static bool fill_table(Merged *merged, const Run *run, const IndexTable *table, const StepRange *steps, Error *err) {
    sqlite3 *db = merged->db.sqlite;
    Buffer text = {0};
    sqlite3_stmt *insert = NULL;
    buffer_printf(&text, "INSERT INTO %s VALUES (?, ?", table->name);
    for (const char *comma = table->columns; (comma = strchr(comma, ',')); comma++)
        buffer_puts(&text, ", ?");
    buffer_putc(&text, ')');
    const char *statement = buffer_text(&text);
    bool ok = (!text.failed || error_memory(err)) &&
              (sqlite3_prepare_v2(db, statement, -1, &insert, NULL) == SQLITE_OK || sql_fail(db, err)) &&
              (text_equal(table->name, "hlo_ops") ? insert_hlo_ops(insert, run, steps, &merged->warnings, err)
                                                  : insert_all(insert, run, table, steps, err));
    sqlite3_finalize(insert);
    buffer_free(&text);
    return ok;
}

static bool is_filled(const Merged *merged, const void *tables) {
    for (size_t i = 0; i < merged->filled.count; i++)
        if (merged->filled.items[i] == tables)
            return true;
    return false;
}

static bool run_command(sqlite3 *db, const char *command, Error *err) {
    return sqlite3_exec(db, command, NULL, NULL, NULL) == SQLITE_OK || sql_fail(db, err);
}

/* Fills either `table` or `group`. A group may have others filled meanwhile, which its failure empties too. */
static bool fill_once(Merged *merged, Sql *sql, const IndexTable *table, const RunTables *group, Error *err) {
    const void *tables = table ? (const void *)table : group;
    size_t filled_before = merged->filled.count;
    if (is_filled(merged, tables))
        return true;
    CONTRAIL_SCOPED timed = contrail_begin("merge table");
    contrail_arg_string(timed, "name", (table ? table : group->tables)->name);
    sqlite3 *db = merged->db.sqlite;
    if (!run_command(db, "SAVEPOINT fill", err))
        return false;
    if (array_push(&merged->filled, tables, err) &&
        (table ? fill_table(merged, sql_subject(sql), table, sql_steps(sql), err)
               : group->fill(sql, &merged->db, err)) &&
        run_command(db, "RELEASE fill", err))
        return true;
    sqlite3_exec(db, "ROLLBACK TO fill; RELEASE fill", NULL, NULL, NULL);
    merged->filled.count = filled_before;
    return false;
}

static bool fill_groups(Merged *merged, Sql *sql, const RunTables *const *groups, const char *statement, Error *err) {
    for (const RunTables *const *group = groups; *group; group++)
        for (const IndexTable *table = (*group)->tables; table->name; table++)
            if (sql_mentions(statement, table->name) && !fill_once(merged, sql, NULL, *group, err))
                return false;
    return true;
}

bool merged_tables_fill(Merged *merged, Sql *sql, const char *statement, Error *err) {
    for (size_t i = 0; table_at(i)->name; i++)
        if (sql_mentions(statement, table_at(i)->name) && !fill_once(merged, sql, table_at(i), NULL, err))
            return false;
    return fill_groups(merged, sql, run_tables, statement, err) &&
           (!sql_baseline(sql) || fill_groups(merged, sql, diff_tables, statement, err));
}
