#include "analyzer/store/index_db.h"

#include <errno.h>

#include "analyzer/base/file.h"
#include "analyzer/stats/ops.h"

enum { BATCH_ROWS = 32 };

void index_db_describe(const IndexDb *db, Error *err) {
    int code = db->sqlite ? sqlite3_errcode(db->sqlite) : SQLITE_NOMEM;
    int reason = db->sqlite ? sqlite3_system_errno(db->sqlite) : 0;
    if (code == SQLITE_CORRUPT) /* SQLite says so of a read that fails with EIO, too. */
        sqlite3_file_control(db->sqlite, "main", SQLITE_FCNTL_LAST_ERRNO, &reason);
    errno = reason;
    if (code == SQLITE_NOMEM)
        error_memory(err);
    else if (errno && (code == SQLITE_CANTOPEN || code == SQLITE_IOERR || code == SQLITE_CORRUPT))
        error_errno(err,
                    db->writing       ? ERROR_WRITE
                    : errno == EMFILE ? ERROR_IO
                                      : ERROR_BAD_INDEX,
                    "cannot %s the index", db->writing ? "write" : "read");
    else if (db->writing)
        error_set(err, code == SQLITE_ERROR || code == SQLITE_TOOBIG ? ERROR_IO : ERROR_WRITE,
                  "cannot write the index: %s", sqlite3_errmsg(db->sqlite));
    else
        error_set(err, ERROR_BAD_INDEX, "the index is damaged: %s", sqlite3_errmsg(db->sqlite));
}

bool index_db_run(IndexDb *db, const char *sql, Error *err) {
    return sqlite3_exec(db->sqlite, sql, NULL, NULL, NULL) == SQLITE_OK || index_db_error(db, err);
}

static bool prepare(IndexDb *db, const char *sql, sqlite3_stmt **statement, Error *err) {
    return sqlite3_prepare_v2(db->sqlite, sql, -1, statement, NULL) == SQLITE_OK || index_db_error(db, err);
}

bool index_db_select(IndexDb *db, const char *sql, RowVisitor *visit, void *context, Error *err) {
    return index_db_select_with(db, sql, NULL, visit, context, err);
}

bool index_db_select_with(IndexDb *db, const char *sql, const char *const *texts, RowVisitor *visit, void *context,
                          Error *err) {
    sqlite3_stmt *statement = NULL;
    bool ok = prepare(db, sql, &statement, err);
    for (int i = 0; ok && texts && texts[i]; i++)
        ok = sqlite3_bind_text(statement, i + 1, texts[i], -1, SQLITE_STATIC) == SQLITE_OK || index_db_error(db, err);
    for (int status; ok && (status = sqlite3_step(statement)) != SQLITE_DONE;)
        ok = status == SQLITE_ROW ? visit(context, statement, err) : index_db_error(db, err);
    sqlite3_finalize(statement);
    return ok;
}

static bool run_once(IndexDb *db, sqlite3_stmt *statement, Error *err) {
    bool ok = sqlite3_step(statement) == SQLITE_DONE || index_db_error(db, err);
    sqlite3_reset(statement);
    return ok;
}

/* ---- The file ---- */

bool index_db_open(IndexDb *db, const char *path, bool writing, Error *err) {
    *db = (IndexDb){.writing = writing};
    pthread_mutex_init(&db->lock, NULL);
    /* Nobody else writes the file, or reads it before it is whole, so it needs no locks. Some mounts have none. */
    Buffer uri = {0};
    file_put_uri(&uri, path);
    buffer_puts(&uri, writing ? "?nolock=1" : "?immutable=1");
    int flags = SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX |
                (writing ? SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE : SQLITE_OPEN_READONLY);
    const char *name = buffer_text(&uri);
    bool ok = uri.failed ? error_memory(err)
                         : sqlite3_open_v2(name, &db->sqlite, flags, NULL) == SQLITE_OK || index_db_error(db, err);
    buffer_free(&uri);
    return ok;
}

void index_db_close(IndexDb *db) {
    sqlite3_close(db->sqlite);
    pthread_mutex_destroy(&db->lock);
}

/* ---- Rows ---- */

static bool prepare_insert(const Inserter *inserter, sqlite3_stmt **statement, Error *err) {
    Buffer sql = {0};
    buffer_printf(&sql, "INSERT INTO %s VALUES (?", inserter->table);
    for (size_t i = 1; i < inserter->values.count; i++)
        buffer_puts(&sql, i % inserter->width ? ",?" : "),(?");
    buffer_putc(&sql, ')');
    const char *text = buffer_text(&sql);
    bool ok = sql.failed ? error_memory(err) : prepare(inserter->db, text, statement, err);
    buffer_free(&sql);
    return ok;
}

static bool insert_values(Inserter *inserter, sqlite3_stmt **statement, Error *err) {
    if (!*statement && !prepare_insert(inserter, statement, err))
        return false;
    for (int i = 0; i < (int)inserter->values.count; i++) {
        const DbValue *value = &inserter->values.items[i];
        int status = value->type == SQLITE_INTEGER ? sqlite3_bind_int64(*statement, i + 1, value->integer)
                     : value->type == SQLITE_FLOAT ? sqlite3_bind_double(*statement, i + 1, value->real)
                     : value->type == SQLITE_TEXT ? sqlite3_bind_text(*statement, i + 1, value->text, -1, SQLITE_STATIC)
                                                  : sqlite3_bind_null(*statement, i + 1);
        if (status != SQLITE_OK)
            return index_db_error(inserter->db, err);
    }
    inserter->values.count = 0;
    return run_once(inserter->db, *statement, err);
}

bool inserter_add_row(Inserter *inserter, const DbValue *values, size_t count, Error *err) {
    inserter->width = count;
    return array_append(&inserter->values, values, count, err) &&
           (inserter->values.count < BATCH_ROWS * count || insert_values(inserter, &inserter->full_batch, err));
}

bool inserter_finish(Inserter *inserter, bool ok, Error *err) {
    sqlite3_stmt *rest = NULL;
    ok = ok && (!inserter->values.count || insert_values(inserter, &rest, err));
    sqlite3_finalize(rest);
    sqlite3_finalize(inserter->full_batch);
    array_free(&inserter->values);
    return ok;
}

bool index_db_insert_totals(IndexDb *db, const char *table, const Totals *totals, Error *err) {
    Inserter rows = {.db = db, .table = table};
    bool ok = true;
    for (size_t i = 0; ok && i < totals->count; i++) {
        TypeTotals sums = type_totals(&totals->items[i]);
        ok = !sums.count ||
             inserter_add(&rows, err, DB_INT(i), DB_INT(sums.count), DB_INT(sums.total_ps), DB_INT(sums.self_ps),
                          DB_INT(sums.min_ps), DB_INT(sums.max_ps), DB_INT(sums.op_total_ps), DB_INT(sums.op_self_ps));
    }
    return inserter_finish(&rows, ok, err);
}
