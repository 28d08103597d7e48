#include "analyzer/sql/budget.h"

#include <sqlite3.h>

enum { BYTES_PER_CLOCK_CHECK = 64 << 10 };

static sqlite3_mem_methods plain;
static _Thread_local Budget *current;

Budget *budget_swap(Budget *budget) {
    Budget *before = current;
    current = budget;
    return before;
}

Budget *budget_current(void) { return current; }

bool budget_is_late(Budget *budget) {
    if (!budget || clock_ns(CLOCK_MONOTONIC) <= budget->deadline_ns)
        return false;
    budget->passed = BUDGET_OF_TIME;
    return true;
}

bool budget_take(Budget *budget, int64_t bytes) {
    if (!budget)
        return true;
    if (bytes > 0 && bytes > budget->left_bytes) {
        budget->passed = BUDGET_OF_MEMORY;
        return false;
    }
    budget->unclocked_bytes += max_i64(bytes, 0);
    if (budget->unclocked_bytes >= BYTES_PER_CLOCK_CHECK) {
        if (budget_is_late(budget))
            return false;
        budget->unclocked_bytes = 0;
    }
    budget->left_bytes -= bytes;
    return true;
}

/* Turns a charge of `asked` bytes into one of what the block has, which is what its release gives back. */
static void *settle(void *block, int asked, int if_failed) {
    current->left_bytes += asked - (block ? plain.xSize(block) : if_failed);
    return block;
}

static void *allocate(int bytes) {
    if (!current)
        return plain.xMalloc(bytes);
    return budget_take(current, bytes) ? settle(plain.xMalloc(bytes), bytes, 0) : NULL;
}

static void *reallocate(void *block, int bytes) {
    if (!current)
        return plain.xRealloc(block, bytes);
    int before = plain.xSize(block);
    return budget_take(current, bytes - before) ? settle(plain.xRealloc(block, bytes), bytes, before) : NULL;
}

static void release(void *block) {
    if (current)
        current->left_bytes += plain.xSize(block);
    plain.xFree(block);
}

void budget_install(void) {
    if (sqlite3_config(SQLITE_CONFIG_GETMALLOC, &plain) != SQLITE_OK)
        return;
    sqlite3_mem_methods counted = plain;
    counted.xMalloc = allocate;
    counted.xRealloc = reallocate;
    counted.xFree = release;
    sqlite3_config(SQLITE_CONFIG_MALLOC, &counted);
}
