/* advice.h: what to try, by the time that it could save. docs/slow-steps.md states each rule.
 *
 * A rule reads a costly table only if the base of the index shows that it could find enough to report. */
#pragma once

#include "analyzer/report/job_steps.h"
#include "analyzer/sql/run_tables.h"

extern const RunTables advice_tables;

/* A smaller saving, as a share of a step or else of the trace, is not reported. */
enum { ADVICE_LEAST_PCT = 5 };

/* The columns of the table `advice`. */
enum {
    ADVICE_RANK,
    ADVICE_RULE,
    ADVICE_KIND,
    ADVICE_SAVING_PS,
    ADVICE_SHARE_PCT,
    ADVICE_TOTAL_SAVING_PS,
    ADVICE_TITLE,
    ADVICE_FINDING,
    ADVICE_NEXT_STEP,
    ADVICE_VIEW,
    ADVICE_HOST,
    ADVICE_START_PS,
    ADVICE_DUR_PS,
    ADVICE_KERNEL,
    ADVICE_COLUMNS,
};

/* Fills an empty table with the first `most` rows of `advice` (0 for all), and skips the rules that cannot be among
 * them. `steps` is from job_steps_read. */
bool advice_find(const ViewRequest *request, const JobSteps *steps, size_t most, Table *table, Error *err);
