/* budget.h: holds a statement to its time and memory where SQLite calls no progress handler: while it is compiled, and
 * between the jumps of its program. There it allocates, and an allocation past the budget fails. */
#pragma once

#include "analyzer/base/clock.h"
#include "analyzer/base/util.h"

typedef enum { BUDGET_KEPT, BUDGET_OF_TIME, BUDGET_OF_MEMORY, BUDGET_OF_ONE_CALL } BudgetPassed;

typedef struct {
    int64_t deadline_ns; /* Of clock_ns(CLOCK_MONOTONIC). */
    int64_t left_bytes;
    int64_t unclocked_bytes;
    BudgetPassed passed; /* Why something was last refused. */
} Budget;

/* Wraps SQLite's allocator. Call it once, before any other use of SQLite. */
void budget_install(void);
/* Charges what SQLite allocates on this thread to `budget`, or with NULL to none. Returns the one before. */
Budget *budget_swap(Budget *budget);
Budget *budget_current(void);

/* These take NULL, which has room and time for anything. */
bool budget_take(Budget *budget, int64_t bytes);
bool budget_is_late(Budget *budget);
