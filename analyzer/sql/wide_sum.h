/* wide_sum.h: a sum() that cannot overflow. SQLite's own fails at 2^63, which is 107 days in picoseconds: a thousand
 * hosts with a few busy threads each can pass it. This one is exact while the total fits an integer, then a real. */
#pragma once

#include <sqlite3.h>

/* Replaces sum() on the connection. Returns a code of SQLite. */
int wide_sum_register(sqlite3 *db);
