/* merged.h: the real tables of a connection: `hosts`, and each of index_tables and of the tables of further
 * parts with the rows of every host. */
#pragma once

#include "analyzer/store/run.h"

/* Creates them empty. Returns a code of SQLite. */
int merged_tables_create(sqlite3 *db);

/* Fills those that `statement` names, unless their bit in `*filled` is set. */
bool merged_tables_fill(sqlite3 *db, const Run *run, const StepRange *steps, const char *statement, uint32_t *filled,
                        Error *err);

/* Whether `name` is a word of `statement`. A statement can read no table that it does not name. */
bool sql_mentions(const char *statement, const char *name);

/* Describes the connection's last failure, and yields false. */
bool sql_fail(sqlite3 *db, Error *err);
