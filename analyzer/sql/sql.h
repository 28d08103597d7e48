/* sql.h: read-only SQL over one run. docs/sql.md describes the tables.
 *
 * The small tables of the hosts are copied into one private database when a statement first names them. `events`,
 * `args`, `links` and `counters` are virtual (sql/virtual.h), and visit one host's index at a time.
 * A connection belongs to one thread at a time. */
#pragma once

#include "analyzer/store/run.h"

typedef struct Sql Sql;

/* Borrows `run`. With `steps` not NULL, the tables that index_read_table can narrow cover only those steps. */
Sql *sql_open(const Run *run, const StepRange *steps, Error *err);
void sql_close(Sql *sql);

/* What went wrong, short of a failure, in the tables that were filled so far. */
const TextList *sql_warnings(const Sql *sql);

/* What a run is compared with. */
typedef struct {
    const Run *run;
    const StepRange *steps; /* NULL for all. */
    double min_change_pct;
} Baseline;

/* Adds the tables of answers/diff.h. Borrows `base`. */
bool sql_compare(Sql *sql, const Baseline *base, Error *err);
/* What it was given, or NULL. */
const Baseline *sql_baseline(const Sql *sql);

typedef struct {
    /* Called once before any row, for the names of the columns. May be NULL. */
    IndexRowVisitor *begin;
    IndexRowVisitor *row;
    void *context;
    /* 0 for none. Time spent in `row`, or copying the small tables, does not count. With a limit, the statement's
     * memory and the work of one call of a function have limits too. */
    int64_t limit_seconds;
    bool is_from_page; /* Its values are kept so small that no run of instructions can long outlast the limit. */
} SqlRequest;

/* Runs one statement that only reads. A fault in the statement is ERROR_MALFORMED; passing a limit is
 * ERROR_LIMIT. */
bool sql_run(Sql *sql, const char *statement, SqlRequest request, Error *err);
