/* index_db.h: the SQLite file of an index, as its writer and its reader both use it. */
#pragma once

#include <pthread.h>
#include <sqlite3.h>

#include "analyzer/model/totals.h"

/* In the file's header: "Ctrl". */
enum { INDEX_APPLICATION_ID = 0x4374726c };

/* The columns of the table that index_tables[] roll up. */
#define TOTALS_TABLE                                                                                        \
    "totals(type_id INTEGER PRIMARY KEY, count INTEGER, total_ps INTEGER, self_ps INTEGER, min_ps INTEGER," \
    " max_ps INTEGER, op_total_ps INTEGER, op_self_ps INTEGER)"

typedef struct {
    sqlite3 *sqlite;
    pthread_mutex_t lock; /* Held around every use of `sqlite` once there are threads. */
    bool writing;
} IndexDb;

/* Creates the file when `writing`. index_db_close is due even after a failure. */
bool index_db_open(IndexDb *db, const char *path, bool writing, Error *err);
void index_db_close(IndexDb *db);

/* Describes SQLite's last failure, as ERROR_WRITE while writing and otherwise as ERROR_BAD_INDEX. */
void index_db_describe(const IndexDb *db, Error *err);
#define index_db_error(db, err) (index_db_describe(db, err), error_false())

bool index_db_run(IndexDb *db, const char *sql, Error *err);

/* Calls `visit` for each row of a query. */
typedef bool RowVisitor(void *context, sqlite3_stmt *row, Error *err);
bool index_db_select(IndexDb *db, const char *sql, RowVisitor *visit, void *context, Error *err);
/* The same, with `texts`, which end with NULL, bound to its parameters. */
bool index_db_select_with(IndexDb *db, const char *sql, const char *const *texts, RowVisitor *visit, void *context,
                          Error *err);

/* A column of a row, which is "" if it is NULL. */
static inline const char *row_text(sqlite3_stmt *row, int column) {
    const char *text = (const char *)sqlite3_column_text(row, column);
    return text ? text : "";
}

/* One value of a row. Text is borrowed until inserter_finish. */
typedef struct {
    int type; /* SQLITE_INTEGER and so on. */
    union {
        int64_t integer;
        double real;
        const char *text;
    };
} DbValue;
#define DB_INT(value) ((DbValue){SQLITE_INTEGER, .integer = (int64_t)(value)})
#define DB_REAL(value) ((DbValue){SQLITE_FLOAT, .real = (value)})
#define DB_TEXT(value) ((DbValue){SQLITE_TEXT, .text = (value)})
#define DB_NULL ((DbValue){.type = SQLITE_NULL})

/* Inserts rows many to a statement, which is over twice as quick as one by one. Set `db` and `table`; zero the rest. */
typedef struct {
    IndexDb *db;
    const char *table;
    size_t width;
    ARRAY(DbValue) values;
    sqlite3_stmt *full_batch;
} Inserter;

bool inserter_add_row(Inserter *inserter, const DbValue *values, size_t count, Error *err);
#define inserter_add(inserter, err, ...) \
    inserter_add_row(inserter, (DbValue[]){__VA_ARGS__}, sizeof((DbValue[]){__VA_ARGS__}) / sizeof(DbValue), err)
/* Writes what is left if `ok`, and frees the inserter either way. */
bool inserter_finish(Inserter *inserter, bool ok, Error *err);

/* Fills a table of the TOTALS_TABLE kind. */
bool index_db_insert_totals(IndexDb *db, const char *table, const Totals *totals, Error *err);
