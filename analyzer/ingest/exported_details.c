/* What is read from an export only when a part of its index needs it. */
#include "analyzer/base/wire.h"
#include "analyzer/ingest/exported.h"
#include "analyzer/ingest/exported_rows.h"

/* Those who walk the inner ops recurse. Real ones are at most 20 deep. */
enum { MOST_INNER_DEPTH = 64 };

/* ---- Allocators ---- */

static bool read_allocations(sqlite3 *db, size_t host, AllocatorLog *log, Error *err) {
    Arena scratch = {0};
    Rows rows = {db, &exported_allocations, host, .text = &scratch};
    uint32_t empty;
    bool ok = allocator_log_intern(log, "", &empty, err);
    for (AllocationRecord row = {0}; ok && rows_next(&rows, &row, err); arena_free(&scratch)) {
        row.event.event_id -= row.event.event_id == NO_EVENT ? 0 : (uint64_t)export_packed_id(host, 0);
        for (size_t i = 0; ok && i < LABEL_COUNT; i++)
            ok = allocator_log_intern(log, row.labels[i], &row.event.labels[i], err);
        ok = ok && allocator_log_intern(log, row.allocator, &row.event.allocator, err) &&
             (rows.count < UINT32_MAX - 1 || rows_refuse(&rows, "is one too many", err)) &&
             array_push(&log->events, row.event, err);
    }
    arena_free(&scratch);
    return rows_close(&rows, ok);
}

bool exported_read_allocators(const char *path, size_t member, AllocatorLog *log, Error *err) {
    sqlite3 *db;
    HostRecord host = {0};
    bool ok = exported_open(path, &db, err) &&
              rows_read_one((Rows){db, &exported_hosts, 0, &log->arena, .count = member - 1}, &host, err) &&
              read_allocations(db, member - 1, log, err);
    log->origin_ps = host.allocator_origin_ps;
    sqlite3_close(db);
    return ok;
}

bool exported_track_origin(const char *path, size_t member, uint32_t track, int64_t *origin_ps, Error *err) {
    sqlite3 *db;
    Arena scratch = {0};
    TrackRecord row = {0};
    bool ok = exported_open(path, &db, err) &&
              rows_read_one((Rows){db, &exported_tracks, member - 1, &scratch, .count = track}, &row, err);
    *origin_ps = row.origin_ps;
    arena_free(&scratch);
    sqlite3_close(db);
    return ok;
}

/* ---- Inner ops ---- */

static bool has_ancestry(const InnerOps *inner, uint32_t parent) {
    for (int depth = 0; depth < MOST_INNER_DEPTH && parent < inner->ops.count; depth++)
        parent = inner->ops.items[parent].parent;
    return parent == NO_OP;
}

bool exported_read_inner_ops(const char *path, size_t member, InnerOps *inner, Error *err) {
    Rows rows = {.table = &exported_inner_ops, .host = member - 1, .text = &inner->text};
    bool ok = exported_open(path, &rows.db, err);
    for (InnerOp op = {0}; ok && rows_next(&rows, &op, err);)
        ok = has_ancestry(inner, op.parent) ? array_push(&inner->ops, op, err)
                                            : rows_refuse(&rows, "names no earlier op, or is nested too deeply", err);
    ok = rows_close(&rows, ok);
    sqlite3_close(rows.db);
    return ok;
}

/* ---- Programs ---- */

bool exported_list_programs(const char *path, size_t member, ExportedProgramVisitor *visit, void *context, Error *err) {
    Arena scratch = {0};
    Rows rows = {.table = &exported_programs, .host = member - 1, .text = &scratch};
    bool ok = exported_open(path, &rows.db, err);
    for (ProgramRecord row; ok && rows_next(&rows, &row, err);)
        ok = visit(context, row.program_id, row.name, row.proto, err);
    ok = rows_close(&rows, ok);
    sqlite3_close(rows.db);
    arena_free(&scratch);
    return ok;
}

bool exported_read_program(const char *path, int64_t row, ByteArray *bytes, Error *err) {
    sqlite3 *db = NULL;
    sqlite3_blob *blob = NULL;
    bool ok = exported_open(path, &db, err) &&
              (!sqlite3_blob_open(db, "main", "trace_values", "value", row, 0, &blob) || exported_error(db, err));
    bytes->count = ok ? (size_t)sqlite3_blob_bytes(blob) : 0;
    ok = ok && array_reserve(bytes, bytes->count + WIRE_SLACK, err) &&
         (!sqlite3_blob_read(blob, bytes->items, (int)bytes->count, 0) || exported_error(db, err));
    if (ok)
        memset(bytes->items + bytes->count, 0, WIRE_SLACK);
    sqlite3_blob_close(blob);
    sqlite3_close(db);
    return ok;
}
