#include "analyzer/sql/virtual.h"

#include <math.h>
#include <stdlib.h>

#include "analyzer/base/text.h"
#include "analyzer/sql/budget.h"

#define ANY_NUMBER ((Bounds){INT64_MIN, INT64_MAX})
#define NO_NUMBER ((Bounds){INT64_MAX, INT64_MIN})

/* About what a cursor holds once it has read a chunk. */
enum { CURSOR_BYTES = 1 << 20 };

typedef struct {
    sqlite3_vtab base;
    const VirtualTable *table;
    VirtualContext *context;
    /* A correlated subquery opens a cursor for each outer row, so closed ones keep their host and are used again. */
    Cursor *spares;
} Instance;

static int table_connect(sqlite3 *db, void *context, int argc, const char *const *argv, sqlite3_vtab **out,
                         char **message) {
    (void)argc, (void)message;
    const VirtualTable *table = virtual_tables;
    while (table->name && !text_equal(table->name, argv[2]))
        table++;
    if (!table->name)
        return SQLITE_ERROR;
    Buffer schema = {0};
    buffer_puts(&schema, "CREATE TABLE x(");
    for (const VirtualColumn *column = table->columns; column->definition; column++)
        buffer_printf(&schema, "%s, ", column->definition);
    buffer_printf(&schema, "PRIMARY KEY (%s)) WITHOUT ROWID", table->primary_key);
    const char *text = buffer_text(&schema);
    int code = schema.failed ? SQLITE_NOMEM : sqlite3_declare_vtab(db, text);
    buffer_free(&schema);
    Instance *instance = code == SQLITE_OK ? calloc(1, sizeof *instance) : NULL;
    if (!instance)
        return code == SQLITE_OK ? SQLITE_NOMEM : code;
    *instance = (Instance){.table = table, .context = context};
    *out = &instance->base;
    return SQLITE_OK;
}

/* SQLite would offer the module itself as a table if xCreate and xConnect were one function. */
static int table_create(sqlite3 *db, void *context, int argc, const char *const *argv, sqlite3_vtab **out,
                        char **message) {
    return table_connect(db, context, argc, argv, out, message);
}

static void leave_host(Cursor *cursor) {
    if (cursor->arg_reader)
        arg_reader_close(cursor->arg_reader);
    cache_release(cursor->context->run->cache, cursor->lease);
    cursor->arg_reader = NULL;
    cursor->lease = NULL;
    cursor->host = NULL;
}

static void clear_filter(Filter *filter) {
    for (int key = 0; key < FIRST_NUMBER_KEY; key++) {
        free(filter->names[key]);
        filter->names[key] = NULL;
    }
    for (int key = 0; key < KEY_COUNT; key++)
        filter->bounds[key] = ANY_NUMBER;
}

static int table_disconnect(sqlite3_vtab *base) {
    Instance *instance = (Instance *)base;
    for (Cursor *cursor = instance->spares, *next; cursor; cursor = next) {
        next = cursor->next_spare;
        leave_host(cursor);
        link_scan_free(cursor->link_scan);
        scan_free(cursor->scan);
        clear_filter(&cursor->filter);
        buffer_free(&cursor->label);
        free(cursor);
    }
    free(instance);
    return SQLITE_OK;
}

/* A plan is a string with two characters for each condition: the Key, as a letter, and one of these. */
static char plan_operator(sqlite3_index_info *info, int position, Key key) {
    switch (info->aConstraint[position].op) {
    case SQLITE_INDEX_CONSTRAINT_EQ:
    case SQLITE_INDEX_CONSTRAINT_IS:
        return (int)key >= FIRST_NUMBER_KEY || !sqlite3_stricmp(sqlite3_vtab_collation(info, position), "BINARY") ? '='
                                                                                                                  : 0;
    case SQLITE_INDEX_CONSTRAINT_GE:
    case SQLITE_INDEX_CONSTRAINT_GT:
        return key == KEY_TIME || key == KEY_ID ? '>' : 0;
    case SQLITE_INDEX_CONSTRAINT_LE:
    case SQLITE_INDEX_CONSTRAINT_LT:
        return key == KEY_TIME || key == KEY_ID ? '<' : 0;
    default:
        return 0;
    }
}

/* The figures only have to rank plans: a lookup by id costs a chunk at worst, and a scan is dearer than sorting a
 * real table of SQLite's assumed size, so that the scan becomes the outer loop. */
static int table_plan(sqlite3_vtab *base, sqlite3_index_info *info) {
    static const double rows_by_id[KEY_COUNT] = {[KEY_ID] = 1, [KEY_PARENT] = 8, [KEY_FROM] = 50, [KEY_TO] = 50};
    const VirtualTable *table = ((Instance *)base)->table;
    char *plan = sqlite3_malloc(2 * info->nConstraint + 1), *end = plan;
    if (!plan)
        return SQLITE_NOMEM;
    double rows = 1e8;
    for (int i = 0; i < info->nConstraint; i++) {
        int column = info->aConstraint[i].iColumn;
        Key key = info->aConstraint[i].usable && column >= 0 ? table->columns[column].key : KEY_NONE;
        char operation = plan_operator(info, i, key);
        /* IS can also ask for the events without a parent. */
        if (!key || !operation || (key == KEY_PARENT && info->aConstraint[i].op == SQLITE_INDEX_CONSTRAINT_IS))
            continue;
        *end++ = (char)('a' + key);
        *end++ = operation;
        info->aConstraintUsage[i].argvIndex = (int)(end - plan) / 2;
        double share = key == KEY_HOST || key == KEY_PROCESS ? 0.5 : operation == '=' ? 0.1 : 0.05;
        rows = operation == '=' && (int)key >= FIRST_ID_KEY ? fmin(rows, rows_by_id[key])
                                                            : fmax(rows * share, fmin(rows, 100));
    }
    *end = '\0';
    info->idxStr = plan;
    info->needToFreeIdxStr = 1;
    info->estimatedRows = (sqlite3_int64)rows;
    info->estimatedCost = 10 * rows;
    return SQLITE_OK;
}

static int cursor_open(sqlite3_vtab *base, sqlite3_vtab_cursor **out) {
    Instance *instance = (Instance *)base;
    if (!instance->spares && !budget_take(budget_current(), CURSOR_BYTES))
        return SQLITE_NOMEM;
    Cursor *cursor = instance->spares ? instance->spares : calloc(1, sizeof *cursor);
    if (!cursor)
        return SQLITE_NOMEM;
    instance->spares = cursor->next_spare;
    cursor->table = instance->table;
    cursor->context = instance->context;
    *out = &cursor->base;
    return SQLITE_OK;
}

static int cursor_close(sqlite3_vtab_cursor *base) {
    Instance *instance = (Instance *)base->pVtab;
    Cursor *cursor = (Cursor *)base;
    cursor->next_spare = instance->spares;
    instance->spares = cursor;
    return SQLITE_OK;
}

static int64_t saturate(double value) {
    return value >= 0x1p63 ? INT64_MAX : value <= -0x1p63 ? INT64_MIN : (int64_t)value;
}

/* The integers around `value`. Text may still turn into a number, or compare above them all. */
static Bounds bounds_of(sqlite3_value *value) {
    switch (sqlite3_value_type(value)) {
    case SQLITE_INTEGER:
        return (Bounds){sqlite3_value_int64(value), sqlite3_value_int64(value)};
    case SQLITE_FLOAT:
        return (Bounds){saturate(floor(sqlite3_value_double(value))), saturate(ceil(sqlite3_value_double(value)))};
    case SQLITE_NULL:
        return NO_NUMBER;
    default:
        return ANY_NUMBER;
    }
}

static bool narrow(Filter *filter, int key, char operation, sqlite3_value *value) {
    if (key < FIRST_NUMBER_KEY) {
        if (filter->names[key] || sqlite3_value_type(value) != SQLITE_TEXT)
            return true;
        const char *name = (const char *)sqlite3_value_text(value);
        filter->names[key] = name ? strdup(name) : NULL;
        return filter->names[key] != NULL;
    }
    Bounds given = bounds_of(value), *bounds = &filter->bounds[key];
    if (operation != '<')
        bounds->least = max_i64(bounds->least, given.least);
    if (operation != '>')
        bounds->most = min_i64(bounds->most, given.most);
    return true;
}

static Bounds ids_on_host(Bounds bounds, const RunHost *host) {
    int64_t first = (int64_t)host->position << HOST_ID_SHIFT, last = first + ((int64_t)1 << HOST_ID_SHIFT) - 1;
    if (bounds.least > last || bounds.most < first)
        return NO_NUMBER;
    return (Bounds){max_i64(bounds.least, first) - first, min_i64(bounds.most, last) - first};
}

Bounds cursor_host_ids(const Cursor *cursor, Key key) { return ids_on_host(cursor->filter.bounds[key], cursor->host); }

static bool host_is_wanted(const Filter *filter, const RunHost *host) {
    for (int key = FIRST_NUMBER_KEY; key < KEY_COUNT; key++) {
        Bounds bounds = key < FIRST_ID_KEY ? filter->bounds[key] : ids_on_host(filter->bounds[key], host);
        if (bounds.least > bounds.most)
            return false;
    }
    return !filter->names[KEY_HOST] || text_equal(filter->names[KEY_HOST], host->file->name);
}

/* Sets the range of hosts that the ids allow, so that a lookup does not try every host. */
static void bound_hosts(Cursor *cursor) {
    const Run *run = cursor->context->run;
    int64_t least = 0, most = INT64_MAX;
    for (int key = FIRST_ID_KEY; key < KEY_COUNT; key++) {
        least = max_i64(least, cursor->filter.bounds[key].least);
        most = min_i64(most, cursor->filter.bounds[key].most);
    }
    size_t low = 0;
    for (size_t high = run->hosts.count; low < high;) {
        size_t middle = (low + high) / 2;
        if ((int64_t)run->hosts.items[middle].position < least >> HOST_ID_SHIFT)
            low = middle + 1;
        else
            high = middle;
    }
    cursor->next_host = cursor->end_host = low;
    while (cursor->end_host < run->hosts.count &&
           (int64_t)run->hosts.items[cursor->end_host].position << HOST_ID_SHIFT <= most)
        cursor->end_host++;
}

static bool enter_host(Cursor *cursor, const RunHost *host, Error *err) {
    if (cursor->host != host) {
        leave_host(cursor);
        cursor->lease = run_acquire(cursor->context->run, host, err);
        if (!cursor->lease)
            return false;
        cursor->host = host;
        cursor->trace = index_trace(cursor->lease->index, err);
    }
    return cursor->trace && cursor->table->start(cursor, err);
}

static int fail(Cursor *cursor) {
    Error *err = &cursor->context->failure;
    Budget *budget = budget_swap(NULL);
    if (cursor->host)
        error_add_context(err, "%s", cursor->host->file->path);
    if (cursor->lease && err->kind == ERROR_BAD_INDEX)
        cache_discard(cursor->context->run->cache, cursor->lease);
    leave_host(cursor);
    cursor->at_end = true;
    budget_swap(budget);
    return SQLITE_ERROR;
}

static int find_row(Cursor *cursor, bool in_host, Budget *budget) {
    Error *err = &cursor->context->failure;
    for (;;) {
        bool found = false;
        if (in_host && !cursor->table->next(cursor, &found, err))
            return fail(cursor);
        cursor->at_end = !found;
        if (found || cursor->next_host == cursor->end_host)
            return SQLITE_OK;
        const RunHost *host = &cursor->context->run->hosts.items[cursor->next_host++];
        in_host = host_is_wanted(&cursor->filter, host);
        /* SQLite checks the time between its own instructions, of which a search that finds nothing is only one. */
        if (in_host && budget_is_late(budget))
            return SQLITE_INTERRUPT;
        if (in_host && !enter_host(cursor, host, err))
            return fail(cursor);
    }
}

/* An index is shared with other statements, so it is neither charged to this one nor failed for its sake. */
static int advance(Cursor *cursor, bool in_host) {
    Budget *budget = budget_swap(NULL);
    int code = find_row(cursor, in_host, budget);
    budget_swap(budget);
    return code;
}

static int cursor_search(sqlite3_vtab_cursor *base, int number, const char *plan, int argc, sqlite3_value **argv) {
    (void)number;
    Cursor *cursor = (Cursor *)base;
    clear_filter(&cursor->filter);
    for (int i = 0; i < argc; i++, plan += 2)
        if (!narrow(&cursor->filter, plan[0] - 'a', plan[1], argv[i]))
            return SQLITE_NOMEM;
    bound_hosts(cursor);
    return advance(cursor, false);
}

static int cursor_next(sqlite3_vtab_cursor *base) { return advance((Cursor *)base, true); }
static int cursor_at_end(sqlite3_vtab_cursor *base) { return ((Cursor *)base)->at_end; }

static int cursor_column(sqlite3_vtab_cursor *base, sqlite3_context *out, int column) {
    Cursor *cursor = (Cursor *)base;
    return cursor_read(cursor, cursor->table->columns[column].field, out, &cursor->context->failure) ? SQLITE_OK
                                                                                                     : fail(cursor);
}

int virtual_tables_create(sqlite3 *db, VirtualContext *context) {
    static const sqlite3_module module = {.xCreate = table_create,
                                          .xConnect = table_connect,
                                          .xBestIndex = table_plan,
                                          .xDisconnect = table_disconnect,
                                          .xDestroy = table_disconnect,
                                          .xOpen = cursor_open,
                                          .xClose = cursor_close,
                                          .xFilter = cursor_search,
                                          .xNext = cursor_next,
                                          .xEof = cursor_at_end,
                                          .xColumn = cursor_column};
    int code = sqlite3_create_module(db, "contrail", &module, context);
    for (const VirtualTable *table = virtual_tables; code == SQLITE_OK && table->name; table++) {
        char statement[96];
        sqlite3_snprintf(sizeof statement, statement, "CREATE VIRTUAL TABLE %s USING contrail", table->name);
        code = sqlite3_exec(db, statement, NULL, NULL, NULL);
    }
    return code;
}
