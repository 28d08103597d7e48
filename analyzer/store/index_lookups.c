#include "analyzer/store/index_lookups.h"

#include <inttypes.h>
#include <stdio.h>

#include "analyzer/store/index_details.h"

#define TEXTS(...) ((const char *const[]){__VA_ARGS__, NULL})

typedef struct {
    char text[24];
} Digits;

/* SQLite compares a bound text with an integer column as a number. */
static Digits digits_of(int64_t number) {
    Digits digits;
    snprintf(digits.text, sizeof digits.text, "%" PRId64, number);
    return digits;
}

bool lookup_steps(Index *index, IndexRowVisitor *visit, void *context, Error *err) {
    return index_select(index, "SELECT step_id, step_num, name, start_ps, dur_ps FROM steps ORDER BY start_ps, step_id",
                        NULL, visit, context, err);
}

bool lookup_step_num(Index *index, int32_t step_id, IndexRowVisitor *visit, void *context, Error *err) {
    Digits id = digits_of(step_id);
    return index_select(index, "SELECT step_num FROM steps WHERE step_id = ?", TEXTS(id.text), visit, context, err);
}

static bool take_text(void *context, sqlite3_stmt *row, Error *err) {
    const char *text = (const char *)sqlite3_column_text(row, 0);
    buffer_puts(context, text ? text : "");
    return (text && !((Buffer *)context)->failed) || error_memory(err);
}

/* The name is fetched first, since SQLite narrows a view's GROUP BY by a parameter but not by a join. */
bool lookup_op(Index *index, uint32_t type, IndexRowVisitor *visit, void *context, Error *err) {
    static const char sql[] =
        "SELECT side, program_id, type, name, framework_op, source, occurrences, total_ps, self_ps FROM ops"
        " WHERE name = ?2 AND (side, program_id) IS (SELECT side, program_id FROM type_ops WHERE type_id = ?1)";
    Digits id = digits_of(type);
    Buffer name = {0};
    bool ok = index_select(index, "SELECT name FROM type_ops WHERE type_id = ? AND has_self", TEXTS(id.text), take_text,
                           &name, err) &&
              (!name.size || index_select(index, sql, TEXTS(id.text, buffer_text(&name)), visit, context, err));
    buffer_free(&name);
    return ok;
}

bool lookup_same_name(Index *index, const Trace *trace, uint32_t type, IndexRowVisitor *visit, void *context,
                      Error *err) {
    const EventType *about = &trace->types.items[type];
    return index_select(
        index, "SELECT occurrences, total_ps, self_ps FROM event_names WHERE side = ? AND kind = ? AND name = ?",
        TEXTS(side_name(process_side(&trace->processes.items[about->process])), event_kind_name(about->kind),
              about->name),
        visit, context, err);
}

static bool take_count(void *context, sqlite3_stmt *row, Error *err) {
    NumberList *counts = context;
    uint64_t type = (uint64_t)sqlite3_column_int64(row, 0);
    if (type >= counts->count)
        return error_set(err, ERROR_BAD_INDEX, "the index is damaged: a total has no name");
    counts->items[type] = (uint64_t)sqlite3_column_int64(row, 1);
    return true;
}

bool lookup_type_counts(Index *index, const Trace *trace, NumberList *counts, Error *err) {
    if (!array_reserve(counts, trace->types.count + 1, err))
        return false;
    counts->count = trace->types.count;
    memset(counts->items, 0, counts->count * sizeof *counts->items);
    return index_select(index, "SELECT type_id, count FROM totals", NULL, take_count, counts, err);
}

static bool take_id(void *context, sqlite3_stmt *row, Error *err) {
    NumberList *ids = context;
    return array_push(ids, (uint64_t)sqlite3_column_int64(row, 0), err);
}

bool lookup_step_roots(Index *index, const char *text, NumberList *ids, Error *err) {
    return index_select(
        index,
        "SELECT DISTINCT root_id FROM step_groups WHERE root_id NOTNULL AND instr(lower(name), lower(?))"
        " ORDER BY root_id",
        TEXTS(text), take_id, ids, err);
}

static bool take_longest(void *context, sqlite3_stmt *row, Error *err) {
    (void)err;
    *(Longest *)context = (Longest){.is_found = true,
                                    .dur_ps = sqlite3_column_int64(row, 0),
                                    .type = (uint32_t)sqlite3_column_int64(row, 1),
                                    .start_ps = sqlite3_column_int64(row, 2),
                                    .is_user_numbered = sqlite3_column_int64(row, 3)};
    return true;
}

bool lookup_longest(Index *index, const RowKey *key, Longest *longest, Error *err) {
    _Static_assert(TYPE_HIDDEN == 1, "the statement leaves out hidden types by their bit");
    static const char op[] =
        "SELECT max_ps, type_id, 0, 0 FROM type_ops o JOIN totals USING (type_id) JOIN types USING (type_id)"
        " WHERE o.name = ?1 AND ?2 IN ('', o.side) AND ?3 IN ('', program_id || '') AND NOT flags & 1"
        " ORDER BY 1 DESC, 2 LIMIT 1";
    /* A NULL op_name ends the list of texts, and so leaves ?3 NULL. */
    static const char kernel[] = "SELECT max_ps, type_id, 0, 0 FROM type_kernels JOIN totals USING (type_id)"
                                 " WHERE name = ?1 AND ?2 IN ('', max_ps || '') AND op_name = coalesce(?3, op_name)"
                                 " ORDER BY 1 DESC, 2 LIMIT 1";
    static const char call[] = "SELECT max_ps, type_id, 0, 0 FROM type_calls JOIN totals USING (type_id)"
                               " WHERE name = ?1 AND is_whole AND NOT on_device"
                               " AND (?3 ISNULL OR input_types = ?2 AND input_shapes = ?3) ORDER BY 1 DESC, 2 LIMIT 1";
    static const char scope[] =
        "SELECT max_ps, type_id, 0, 0 FROM type_ops JOIN totals USING (type_id) WHERE has_self AND ?2 IN ('', side)"
        " AND instr(" OP_SCOPED_NAME " || '/', ?1 || '/') = 1"
        " AND type_id IN (SELECT type_id FROM types WHERE NOT flags & 1) ORDER BY 1 DESC, 2 LIMIT 1";
    static const char step[] =
        "SELECT dur_ps, 0, start_ps, user_numbered FROM steps WHERE step_num = ? ORDER BY 4 DESC, 1 DESC LIMIT 1";
    *longest = (Longest){0};
    if (key->kind == ROW_OP)
        return index_select(index, op, TEXTS(key->name, key->side, key->program_id), take_longest, longest, err);
    if (key->kind == ROW_KERNEL)
        return index_select(index, kernel, TEXTS(key->name, key->max_ps, key->op_name), take_longest, longest, err);
    if (key->kind == ROW_OPERATOR)
        return index_select(index, call, TEXTS(key->name, key->input_types, key->input_shapes), take_longest, longest,
                            err);
    if (key->kind == ROW_SCOPE)
        return index_select(index, scope, TEXTS(key->name, key->side), take_longest, longest, err);
    return index_select(index, step, TEXTS(key->step_num), take_longest, longest, err);
}
