#include "analyzer/sql/wide_sum.h"

#include <stddef.h>
#include <stdint.h>

/* SQLite aligns this state for 8 bytes only, so the integer total is kept as two words. */
typedef struct {
    uint64_t low;
    int64_t high;
    double real;
    int64_t count, real_count;
} Sum;

static void accumulate(sqlite3_context *context, sqlite3_value *value, int sign) {
    Sum *sum = sqlite3_aggregate_context(context, sizeof *sum);
    int type = sqlite3_value_numeric_type(value);
    if (!sum) {
        sqlite3_result_error_nomem(context);
    } else if (type == SQLITE_INTEGER) {
        int64_t term = sqlite3_value_int64(value);
        int carry = sign > 0 ? __builtin_add_overflow(sum->low, (uint64_t)term, &sum->low)
                             : __builtin_sub_overflow(sum->low, (uint64_t)term, &sum->low);
        sum->high += (int64_t)sign * (carry - (term < 0));
        sum->count += sign;
    } else if (type != SQLITE_NULL) {
        sum->real += sign * sqlite3_value_double(value);
        sum->real_count += sign;
    }
}

static void add(sqlite3_context *context, int argc, sqlite3_value **argv) {
    (void)argc;
    accumulate(context, argv[0], 1);
}

static void take_back(sqlite3_context *context, int argc, sqlite3_value **argv) {
    (void)argc;
    accumulate(context, argv[0], -1);
}

static void give_total(sqlite3_context *context) {
    const Sum *sum = sqlite3_aggregate_context(context, 0);
    if (!sum || sum->count + sum->real_count == 0)
        return;
    int64_t low = (int64_t)sum->low, wraps = sum->high + (low < 0);
    if (wraps || sum->real_count)
        sqlite3_result_double(context, (double)wraps * 0x1p64 + (double)low + (sum->real_count ? sum->real : 0));
    else
        sqlite3_result_int64(context, low);
}

int wide_sum_register(sqlite3 *db) {
    return sqlite3_create_window_function(db, "sum", 1, SQLITE_UTF8 | SQLITE_DETERMINISTIC, NULL, add, give_total,
                                          give_total, take_back, NULL);
}
