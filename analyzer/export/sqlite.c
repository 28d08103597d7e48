/* A run as one SQLite file: the trace in the tables of ingest/exported_schema.h, and a copy of every statistic.
 *
 * A cut is written twice: first its events alone, and then that file is opened as a run and exported whole. So the
 * nesting and the statistics in the file are by construction those that Contrail finds when it opens it. */
#include <inttypes.h>
#include <stdio.h>

#include "analyzer/base/text.h"
#include "analyzer/export/sqlite_host.h"
#include "analyzer/sql/sql.h"

/* ---- The trace ---- */

/* Why a chosen host did not load; NULL for any other. `*next` is the first issue that may still be its own. */
static const char *failure_of(const Run *run, const HostFile *file, size_t *next) {
    while (*next < run->issues.count && !text_equal(run->issues.items[*next].kind, ISSUE_UNREADABLE))
        ++*next;
    if (*next == run->issues.count || !text_equal(run->issues.items[*next].host, file->name))
        return NULL;
    const char *message = run->issues.items[(*next)++].message, *name = text_last_part(file->path);
    bool names_export = file->member && text_starts(message, name) && text_starts(message + strlen(name), ": ");
    return names_export ? message + strlen(name) + strlen(": ") : message;
}

/* A host that did not load is listed too, so that the others keep their ids and the export says what is missing. */
static bool write_hosts(Database *database, const ExportRequest *request, Error *err) {
    const Run *run = request->run;
    Records failed = records_start(database, &exported_hosts, 0);
    bool ok = true;
    for (size_t i = 0, loaded = 0, issue = 0, position = 0; ok && i < run->info->host_count; i++) {
        const HostFile *file = &run->info->hosts[i];
        HostRecord record = {file->name, failure_of(run, file, &issue), .info.format = file->format};
        failed.count = position;
        position += record.failure != NULL;
        if (record.failure)
            ok = records_add(&failed, &record, err);
        else if (loaded < run->hosts.count && run->hosts.items[loaded].position == i)
            ok = sqlite_write_host(database, request, &run->hosts.items[loaded++], position++, err);
    }
    return records_finish(&failed, ok, err);
}

static bool write_trace(Database *database, const ExportRequest *request, const RunRecord *record, Error *err) {
    return records_write(records_start(database, &exported_run, 0), record, 1, sizeof *record, err) &&
           write_hosts(database, request, err);
}

/* ---- The statistics ---- */

typedef struct {
    IndexDb *db;
    Arena arena;
    ARRAY(const char *) tables;
    sqlite3_stmt *insert;
} Copying;

static bool create_table(void *context, sqlite3_stmt *row, Error *err) {
    Copying *copying = context;
    const char *name = (const char *)sqlite3_column_text(row, 0), *create = (const char *)sqlite3_column_text(row, 1);
    name = name && create ? arena_copy(&copying->arena, name) : NULL;
    return (name || error_memory(err)) && index_db_run(copying->db, create, err) &&
           array_push(&copying->tables, name, err);
}

static bool prepare_insert(void *context, sqlite3_stmt *row, Error *err) {
    Copying *copying = context;
    Buffer sql = {0};
    buffer_printf(&sql, "INSERT INTO %s VALUES (?", *array_last(&copying->tables));
    for (int i = 1; i < sqlite3_column_count(row); i++)
        buffer_puts(&sql, ", ?");
    buffer_putc(&sql, ')');
    const char *text = buffer_text(&sql);
    bool ok = sql.failed ? error_memory(err)
                         : !sqlite3_prepare_v2(copying->db->sqlite, text, -1, &copying->insert, NULL) ||
                               index_db_error(copying->db, err);
    buffer_free(&sql);
    return ok;
}

static bool copy_row(void *context, sqlite3_stmt *row, Error *err) {
    Copying *copying = context;
    bool ok = true;
    for (int i = 0; ok && i < sqlite3_column_count(row); i++)
        ok = !sqlite3_bind_value(copying->insert, i + 1, sqlite3_column_value(row, i));
    ok = (ok && sqlite3_step(copying->insert) == SQLITE_DONE) || index_db_error(copying->db, err);
    sqlite3_reset(copying->insert);
    return ok;
}

/* Copies every table that `query` has but the virtual ones, which are views here. The folders that the traces were in
 * are nobody's business. */
static bool write_statistics(IndexDb *db, const Run *run, Error *err) {
    static const char list[] = "SELECT name, sql FROM sqlite_master WHERE sql LIKE 'CREATE TABLE %'";
    static const char drop_folders[] =
        "UPDATE hosts SET path = substr(path, length(rtrim(path, replace(path, '/', ''))) + 1)";
    Copying copying = {.db = db};
    Sql *sql = sql_open(run, NULL, err);
    bool ok = sql && sql_run(sql, list, (SqlRequest){.row = create_table, .context = &copying}, err);
    for (; ok && copying.tables.count; copying.tables.count--) {
        const char *select = arena_printf(&copying.arena, "SELECT * FROM %s", *array_last(&copying.tables));
        ok = (select || error_memory(err)) &&
             sql_run(sql, select, (SqlRequest){prepare_insert, copy_row, .context = &copying}, err);
        sqlite3_finalize(copying.insert);
        copying.insert = NULL;
    }
    sql_close(sql);
    array_free(&copying.tables);
    arena_free(&copying.arena);
    return ok && index_db_run(db, drop_folders, err);
}

/* ---- Cuts ---- */

static bool is_cut(const ExportRequest *request) {
    const Run *run = request->run;
    size_t chosen = run->hosts.count;
    for (size_t i = 0; i < run->issues.count; i++)
        chosen += text_equal(run->issues.items[i].kind, ISSUE_UNREADABLE);
    return request->steps || request->time || chosen < run->info->host_count;
}

/* The draft's name, which is all that its hosts and their failures know, gives way to that of each source. */
static bool name_sources(IndexDb *db, const Run *source, const RunInfo *draft, Error *err) {
    static const char paths[] = "UPDATE hosts SET path = ?1 WHERE rowid = ?2";
    static const char failures[] = "UPDATE import_issues SET message = substr(message, length(?1) + 3)"
                                   " WHERE kind = '" ISSUE_UNREADABLE "' AND instr(message, ?1 || ': ') = 1";
    bool ok = index_db_select_with(db, failures, LIST(text_last_part(draft->hosts->path)), NULL, NULL, err);
    for (size_t i = 0; ok && i < source->hosts.count; i++) {
        char row[24];
        sqlite3_snprintf(sizeof row, row, "%llu", (unsigned long long)i + 1);
        ok = index_db_select_with(db, paths, LIST(text_last_part(source->hosts.items[i].file->path), row), NULL, NULL,
                                  err);
    }
    return ok;
}

/* Nobody will ask for the draft's indexes again. */
static void forget_run(Run *run) {
    Error ignored;
    for (size_t i = 0; run && i < run->hosts.count; i++) {
        Lease *lease = run_acquire(run, &run->hosts.items[i], &ignored);
        if (lease)
            cache_discard(run->cache, lease);
        cache_release(run->cache, lease);
    }
    run_close(run);
}

static bool copy_database(IndexDb *from, const char *path, Error *err) {
    IndexDb to;
    bool ok = index_db_open(&to, path, true, err) && index_db_run(&to, "PRAGMA journal_mode = OFF", err);
    sqlite3_backup *backup = ok ? sqlite3_backup_init(to.sqlite, "main", from->sqlite, "main") : NULL;
    int status = backup ? sqlite3_backup_step(backup, -1) : SQLITE_ERROR;
    sqlite3_backup_finish(backup);
    ok = ok && (status == SQLITE_DONE || index_db_error(&to, err));
    index_db_close(&to);
    return ok;
}

static bool loaded_all(const Run *draft, const Run *source, Error *err) {
    for (size_t i = 0; draft->hosts.count < source->hosts.count && i < draft->issues.count; i++)
        if (text_equal(draft->issues.items[i].kind, ISSUE_UNREADABLE))
            return error_set(err, ERROR_IO, "the cut cannot be read back: %s", draft->issues.items[i].message);
    return true;
}

/* `path` has the events of the cut, and ends up with all of it. */
static bool complete_cut(const ExportRequest *request, const RunRecord *record, const char *path, Error *err) {
    Arena arena = {0};
    Database database;
    bool ok = database_open(&database, "", err);
    const RunInfo *info = ok ? discover_run(&arena, path, NULL, err) : NULL;
    Run *run = info ? run_open(request->run->cache, info, NULL, NULL, err) : NULL;
    ok = run && loaded_all(run, request->run, err) &&
         write_trace(&database, &(ExportRequest){.run = run, .warnings = request->warnings}, record, err) &&
         write_statistics(&database.db, run, err) && name_sources(&database.db, request->run, info, err) &&
         database_commit(&database, err);
    forget_run(run);
    ok = ok && copy_database(&database.db, path, err);
    database_close(&database);
    arena_free(&arena);
    return ok;
}

/* ---- The file ---- */

/* An end that the flag left out is left out here too. */
static const char *range_text(char text[48], int64_t first, int64_t last) {
    int size = first == INT64_MIN ? snprintf(text, 48, ":") : snprintf(text, 48, "%" PRId64 ":", first);
    if (last != INT64_MAX)
        snprintf(text + size, (size_t)(48 - size), "%" PRId64, last);
    return text;
}

/* The code that writes tables takes each file for an index. */
static bool name_the_export(Error *err) {
    static const char index[] = "cannot write the index";
    Error found = *err;
    return text_starts(found.message, index) &&
           error_set(err, found.kind, "cannot write the export%.900s", found.message + strlen(index));
}

bool export_sqlite(const ExportRequest *request, const char *path, Error *err) {
    const RunInfo *info = request->run->info;
    char steps[48], time[48];
    RunRecord record = {info->name, info->time_ns,
                        request->steps ? range_text(steps, request->steps->first, request->steps->last) : "",
                        request->time ? range_text(time, request->time->start_ps, request->time->end_ps) : ""};
    bool cut = is_cut(request);
    Database database;
    bool ok = database_open(&database, path, err) && write_trace(&database, request, &record, err) &&
              (cut || write_statistics(&database.db, request->run, err)) && database_commit(&database, err);
    database_close(&database);
    return (ok && (!cut || complete_cut(request, &record, path, err))) || name_the_export(err);
}
