#include "http/plugin/gather.h"

#include "analyzer/base/text.h"
#include "http/plugin/trace_json.h"

typedef struct {
    IndexDb *db;
    const IndexTable *table;
    size_t host_no;
    sqlite3_stmt *insert;
} Copy;

static bool prepare_insert(Copy *copy, int width, Error *err) {
    Buffer sql = {0};
    buffer_printf(&sql, "INSERT INTO %s VALUES (", copy->table->name);
    if (text_starts(copy->table->columns, HOST_NO))
        buffer_printf(&sql, "%zu,", copy->host_no);
    buffer_putc(&sql, '?');
    for (int i = 1; i < width; i++)
        buffer_puts(&sql, ",?");
    buffer_putc(&sql, ')');
    const char *text = buffer_text(&sql);
    bool ok = sql.failed ? error_memory(err)
                         : sqlite3_prepare_v2(copy->db->sqlite, text, -1, &copy->insert, NULL) == SQLITE_OK ||
                               index_db_error(copy->db, err);
    buffer_free(&sql);
    return ok;
}

static bool copy_row(void *context, sqlite3_stmt *row, Error *err) {
    Copy *copy = context;
    int width = sqlite3_column_count(row);
    if (!copy->insert && !prepare_insert(copy, width, err))
        return false;
    bool ok = true;
    for (int i = 0; ok && i < width; i++)
        ok = sqlite3_bind_value(copy->insert, i + 1, sqlite3_column_value(row, i)) == SQLITE_OK;
    ok = (ok && sqlite3_step(copy->insert) == SQLITE_DONE) || index_db_error(copy->db, err);
    sqlite3_reset(copy->insert);
    return ok;
}

static bool copy_host(Gathered *gathered, Index *index, const IndexTable *const *tables, Error *err) {
    bool ok = true;
    for (; ok && *tables; tables++) {
        Copy copy = {.db = &gathered->db, .table = *tables, .host_no = gathered->host_count};
        ok = index_read_table(index, *tables, NULL, copy_row, &copy, err);
        sqlite3_finalize(copy.insert);
    }
    if (index_info(index)->device_type > gathered->device_type)
        gathered->device_type = index_info(index)->device_type;
    gathered->of_pytorch |= text_equal(index_info(index)->format, "kineto");
    gathered->recorded_count += index_info(index)->is_recorded;
    gathered->host_count++;
    return ok;
}

static bool note_row(void *context, sqlite3_stmt *row, Error *err) {
    (void)row, (void)err;
    return *(bool *)context = true;
}

static bool copy_part(Gathered *gathered, Cache *cache, Lease *lease, const HostFile *file, const GatheredPart *wanted,
                      Progress progress, Error *err) {
    bool is_needed = false;
    if (wanted->visit_base)
        return wanted->visit_base(gathered, lease->index, err);
    if (!index_select(lease->index, wanted->is_needed, NULL, note_row, &is_needed, err))
        return false;
    if (!is_needed)
        return true;
    Part *part = cache_open_part(cache, lease, file, wanted->kind, progress, err);
    bool ok = part != NULL;
    for (const IndexTable *const *table = wanted->tables; ok && table && *table; table++) {
        Copy copy = {.db = &gathered->db, .table = *table, .host_no = gathered->host_count};
        ok = index_db_select(&part->db, (*table)->select, copy_row, &copy, err);
        sqlite3_finalize(copy.insert);
    }
    ok = ok && (!wanted->visit || wanted->visit(gathered, part, err));
    part_close(part);
    return ok;
}

static bool create_tables(IndexDb *db, const IndexTable *const *tables, const GatheredPart *parts, Error *err) {
    Buffer sql = {0};
    buffer_printf(&sql, "PRAGMA journal_mode = OFF; PRAGMA cache_size = -%zu; BEGIN;", array_memory_limit() / 32 >> 10);
    for (; *tables; tables++)
        buffer_printf(&sql, "CREATE TABLE %s (%s);", (*tables)->name, (*tables)->columns);
    for (; parts->kind || parts->visit_base; parts++)
        for (tables = parts->tables; tables && *tables; tables++)
            buffer_printf(&sql, "CREATE TABLE %s (%s);", (*tables)->name, (*tables)->columns);
    const char *text = buffer_text(&sql);
    bool ok = sql.failed ? error_memory(err) : index_db_run(db, text, err);
    buffer_free(&sql);
    return ok;
}

bool gather_open(Gathered *gathered, const Request *request, const Selection *selection, Progress progress,
                 const IndexTable *const *tables, Error *err) {
    return gather_open_with_parts(gathered, request, selection, progress, tables, &(GatheredPart){0}, err);
}

bool gather_open_with_parts(Gathered *gathered, const Request *request, const Selection *selection, Progress progress,
                            const IndexTable *const *tables, const GatheredPart *parts, Error *err) {
    *gathered = (Gathered){.costs.run = selection->run};
    /* SQLite keeps a database without a name in memory, and in an unlinked file once it outgrows its cache. */
    if (!index_db_open(&gathered->db, "", true, err) || !create_tables(&gathered->db, tables, parts, err) ||
        !selection_index(selection, request->cache, progress, err))
        return false;
    for (size_t i = 0; i < selection->count; i++) {
        Lease *lease = cache_acquire(request->cache, selection->hosts[i], progress, err);
        if (!lease && (err->kind == ERROR_CHANGED || err->kind == ERROR_MEMORY))
            return false;
        if (!lease) {
            trace_json_warning(&gathered->warnings, selection->hosts[i]->name, err->message);
            text_list_add(&gathered->absences, "%s: %s", selection->hosts[i]->name, err->message);
            continue;
        }
        text_list_add(&gathered->names, "%s", selection->hosts[i]->name);
        bool ok = true;
        for (const GatheredPart *part = parts; ok && (part->kind || part->visit_base); part++)
            ok = copy_part(gathered, request->cache, lease, selection->hosts[i], part, progress, err);
        ok = ok && copy_host(gathered, lease->index, tables, err);
        if (!ok && err->kind == ERROR_BAD_INDEX)
            cache_discard(request->cache, lease);
        cache_release(request->cache, lease);
        if (!ok)
            return false;
    }
    for (size_t i = 0; i < gathered->costs.warnings.texts.count; i++)
        trace_json_warning(&gathered->warnings, selection->run->name, gathered->costs.warnings.texts.items[i]);
    buffer_text(&gathered->warnings);
    bool failed = gathered->warnings.failed || gathered->names.failed || gathered->absences.failed;
    return gathered->host_count && (!failed || error_memory(err));
}

void gather_close(Gathered *gathered) {
    index_db_close(&gathered->db);
    buffer_free(&gathered->warnings);
    gathered_steps_free(&gathered->steps);
    cost_reader_free(&gathered->costs);
    text_list_free(&gathered->names);
    text_list_free(&gathered->absences);
}

typedef struct {
    double *numbers;
    int count;
} Numbers;

static bool take_numbers(void *context, sqlite3_stmt *row, Error *err) {
    (void)err;
    const Numbers *into = context;
    for (int i = 0; i < into->count; i++)
        into->numbers[i] = sqlite3_column_double(row, i);
    return true;
}

bool gather_numbers(Gathered *gathered, const char *sql, double *numbers, int count, Error *err) {
    memset(numbers, 0, (size_t)count * sizeof *numbers);
    return index_db_select(&gathered->db, sql, take_numbers, &(Numbers){numbers, count}, err);
}
