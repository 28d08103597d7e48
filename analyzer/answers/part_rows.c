#include "analyzer/answers/part_rows.h"

#include <inttypes.h>

#include "analyzer/base/text.h"
#include "analyzer/sql/virtual.h"

enum { MOST_COLUMNS = 32 };

bool part_rows_take(void *part_rows, sqlite3_stmt *row, Error *err) {
    PartRows *rows = part_rows;
    DbValue values[MOST_COLUMNS + 1] = {DB_TEXT(rows->host->file->name)};
    int count = (int)min_i64(sqlite3_column_count(row), MOST_COLUMNS);
    for (int i = 0; i < count; i++) {
        DbValue *value = &values[i + 1];
        int type = sqlite3_column_type(row, i);
        *value = type == SQLITE_INTEGER ? DB_INT(sqlite3_column_int64(row, i)) : DB_NULL;
        if (type == SQLITE_INTEGER && text_ends(sqlite3_column_name(row, i), "event_id"))
            value->integer |= (int64_t)rows->host->position << HOST_ID_SHIFT;
        if (type != SQLITE_TEXT)
            continue;
        const char *text = (const char *)sqlite3_column_text(row, i);
        *value = DB_TEXT(text ? arena_copy(&rows->texts, text) : NULL);
        if (!value->text)
            return error_memory(err);
    }
    if (!inserter_add_row(&rows->rows, values, (size_t)count + 1, err))
        return false;
    if (!rows->rows.values.count)
        arena_free(&rows->texts);
    return true;
}

bool part_rows_finish(PartRows *rows, bool ok, Error *err) {
    ok = inserter_finish(&rows->rows, ok, err);
    arena_free(&rows->texts);
    return ok;
}

typedef struct {
    const Run *run;
    const PartKind *kind;
} Builds;

static bool build_part(void *context, size_t host, Error *err) {
    const Builds *builds = context;
    return run_read_part(builds->run, &builds->run->hosts.items[host], builds->kind, "SELECT 1 WHERE 0", NULL, NULL,
                         err);
}

bool part_rows_build(const Run *run, const PartKind *kind, Error *err) {
    return run->hosts.count == 1 ||
           cache_for_each_host(run->cache, NULL, run->hosts.count, build_part, &(Builds){run, kind}, err);
}

static void put_select(Buffer *out, const char *select, const StepRange *steps) {
    static const char mark[] = "{steps}";
    for (const char *next; (next = strstr(select, mark)); select = next + strlen(mark)) {
        buffer_append(out, select, (size_t)(next - select));
        if (steps)
            buffer_printf(out, "step_num BETWEEN %" PRId64 " AND %" PRId64, steps->first, steps->last);
        else
            buffer_puts(out, "true");
    }
    buffer_puts(out, select);
}

bool part_rows_copy(Sql *sql, IndexDb *db, const char *table, const PartKind *kind, const char *select, Error *err) {
    const Run *run = sql_subject(sql);
    PartRows rows = {.rows = {.db = db, .table = table}};
    Buffer text = {0};
    put_select(&text, select, sql_steps(sql));
    const char *statement = buffer_text(&text);
    bool ok = (!text.failed || error_memory(err)) && part_rows_build(run, kind, err);
    for (size_t i = 0; ok && i < run->hosts.count; i++) {
        rows.host = &run->hosts.items[i];
        ok = run_read_part(run, rows.host, kind, statement, part_rows_take, &rows, err);
    }
    buffer_free(&text);
    return part_rows_finish(&rows, ok, err);
}
