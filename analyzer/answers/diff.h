/* diff.h: the tables diff_summary, diff_parts, diff_steps and diff_changes, which compare a run with a base.
 * A connection has them only after sql_compare. docs/sql.md describes them. */
#pragma once

#include "analyzer/sql/run_tables.h"

#define DIFF_MIN_CHANGE_PCT 2.0

/* Ends with NULL. Only diff_changes reads events. */
extern const RunTables *const diff_tables[];

/* Leaves `*pct` alone if `text` is NULL. ERROR_USAGE unless it is a number from 0 up, with or without "%". */
bool diff_parse_percent(const char *name, const char *text, double *pct, Error *err);
