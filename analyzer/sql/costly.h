/* costly.h: those of SQLite's functions that can take hours in one call, which nothing interrupts.
 * Each is replaced by one that weighs its arguments against the thread's budget, and then has a second connection make
 * the call, so that it means what it always does. */
#pragma once

#include <sqlite3.h>

typedef struct Costly Costly;

/* Returns a code of SQLite. Whatever that is, `*costly` is to be freed, after `db` is closed. */
int costly_replace(sqlite3 *db, Costly **costly);
void costly_free(Costly *costly);
