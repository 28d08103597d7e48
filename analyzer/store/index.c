#include "analyzer/store/index.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "analyzer/base/text.h"
#include "analyzer/store/blob_heap.h"
#include "analyzer/store/index_db.h"
#include "analyzer/store/index_groups.h"
#include "analyzer/store/index_seal.h"
#include "analyzer/store/step_totals.h"
#include "analyzer/timeline/zoom.h"

/* An event that is shown under the name of the step that it starts. */
typedef struct {
    int64_t step_id;
    uint64_t event_id;
    const char *name;
} StepRoot;

struct Index {
    IndexDb db;
    BlobHeap heap;
    HeapPlace place;
    Arena text;
    TraceInfo info;
    int64_t nodes_blob, links_blob, groups_blob, core_steps_blob;

    pthread_mutex_t load_lock;
    bool loaded, has_roots;
    Trace trace;
    SourceGroups groups;
    ARRAY(StepRoot) roots;
};

static bool damaged(Error *err, const char *what) {
    return error_set(err, ERROR_BAD_INDEX, "the index is damaged: %s", what);
}

static int64_t number(sqlite3_stmt *row, int column) { return sqlite3_column_int64(row, column); }

static bool keep_text(Index *index, sqlite3_stmt *row, int column, const char **text, Error *err) {
    const char *found = (const char *)sqlite3_column_text(row, column);
    *text = !found ? NULL : *found ? arena_copy(&index->text, found) : "";
    return *text || error_memory(err);
}

/* ---- Opening ---- */

static bool read_info(void *context, sqlite3_stmt *row, Error *err) {
    Index *index = context;
    index->info = (TraceInfo){.device_type = (DeviceType)number(row, 2),
                              .device_count = number(row, 4),
                              .event_count = number(row, 5),
                              .span = {number(row, 6), number(row, 7)},
                              .clock_origin_ns = number(row, 8),
                              .lacks_plane = number(row, 0),
                              .input_ps = number(row, 11),
                              .device_memory_bytes = number(row, 12),
                              .is_recorded = number(row, 13),
                              .rank = number(row, 14),
                              .world_size = number(row, 15)};
    index->nodes_blob = number(row, 9);
    index->links_blob = number(row, 10);
    index->groups_blob = number(row, 16);
    index->core_steps_blob = number(row, 17);
    index->place = (HeapPlace){(uint64_t)number(row, 18), (uint64_t)number(row, 19)};
    return keep_text(index, row, 1, &index->info.format, err) &&
           keep_text(index, row, 3, &index->info.device_name, err);
}

Index *index_open(const char *path, Error *err) {
    Index *index = calloc(1, sizeof *index);
    if (!index) {
        error_memory(err);
        return NULL;
    }
    pthread_mutex_init(&index->load_lock, NULL);
    index->heap = BLOB_HEAP_CLOSED;
    if (index_db_open(&index->db, path, false, err) && index_check_seal(path, err) &&
        index_db_select(&index->db, "SELECT * FROM info", read_info, index, err) &&
        blob_heap_open(&index->heap, path, index->place, err))
        return index;
    index_close(index);
    return NULL;
}

void index_close(Index *index) {
    if (!index)
        return;
    array_free(&index->roots);
    array_free(&index->groups.runs);
    index_db_close(&index->db);
    blob_heap_close(&index->heap);
    trace_free(&index->trace);
    arena_free(&index->text);
    pthread_mutex_destroy(&index->load_lock);
    free(index);
}

const TraceInfo *index_info(const Index *index) { return &index->info; }

/* ---- The trace ---- */

static bool read_process(void *context, sqlite3_stmt *row, Error *err) {
    Index *index = context;
    Process process = {.kind = (ProcessKind)number(row, 2),
                       .id = number(row, 3),
                       .view_id = (uint32_t)number(row, 4),
                       .tables_offset = (uint64_t)number(row, 5),
                       .tables_size = (uint64_t)number(row, 6)};
    return (process.kind <= PROCESS_OTHER || damaged(err, "a process is of no kind")) &&
           keep_text(index, row, 1, &process.name, err) && array_push(&index->trace.processes, process, err);
}

static bool read_track(void *context, sqlite3_stmt *row, Error *err) {
    Index *index = context;
    Trace *trace = &index->trace;
    const Track *before = trace->tracks.count ? array_last(&trace->tracks) : NULL;
    Track track = {.process = (uint32_t)number(row, 2),
                   .role = (TrackRole)number(row, 3),
                   .id = number(row, 4),
                   .view_id = (uint32_t)number(row, 5),
                   .derived = number(row, 6),
                   .hidden = number(row, 7),
                   .first_id = before ? before->first_id + before->count : 0,
                   .count = (uint32_t)number(row, 8),
                   .shown_count = (uint32_t)number(row, 11),
                   .row_count = (uint32_t)number(row, 12),
                   .span = {number(row, 9), number(row, 10)},
                   .first_node = before ? before->first_node + (uint32_t)zoom_shape(before->count).node_count : 0};
    if (track.process >= trace->processes.count ||
        track.first_node + zoom_shape(track.count).node_count > trace->nodes.count)
        return damaged(err, "a track is out of place");
    return keep_text(index, row, 1, &track.name, err) && array_push(&trace->tracks, track, err);
}

static bool read_type(void *context, sqlite3_stmt *row, Error *err) {
    Index *index = context;
    const char *kind = (const char *)sqlite3_column_text(row, 7);
    EventType type = {.process = (uint32_t)number(row, 5),
                      .step_class = (StepClass)((uint64_t)number(row, 11) % CLASS_COUNT),
                      .flags = (uint32_t)number(row, 8),
                      .metadata_offset = (uint64_t)number(row, 9)};
    type.op = type.outer_op = (OpName){"", ""};
    type.framework_op = type.hlo_op = type.hlo_module = type.source_line = type.kernel_details = type.equation =
        type.step_prefix = type.scope = "";
    while (kind && type.kind < KIND_SUMMARY && !text_equal(kind, event_kind_name(type.kind)))
        type.kind++;
    return (type.process < index->trace.processes.count || damaged(err, "a name is out of place")) &&
           keep_text(index, row, 1, &type.name, err) && keep_text(index, row, 2, &type.display_name, err) &&
           keep_text(index, row, 3, &type.step_name, err) && keep_text(index, row, 4, &type.value_name, err) &&
           keep_text(index, row, 10, &type.category, err) && array_push(&index->trace.types, type, err);
}

static bool load_trace(Index *index, Error *err) {
    Trace *trace = &index->trace;
    ByteArray nodes = {0}, links = {0}, groups = {0};
    trace_free(trace);
    array_free(&index->groups.runs);
    *trace = trace_new(&index->heap.store);
    index->groups.are_replaced = index->groups_blob != 0;
    bool ok = trace->blobs->get(trace->blobs, index->nodes_blob, &nodes, err) &&
              trace->blobs->get(trace->blobs, index->links_blob, &links, err) &&
              (!index->groups_blob || trace->blobs->get(trace->blobs, index->groups_blob, &groups, err));
    array_adopt(&trace->nodes, &nodes);
    array_adopt(&trace->link_blocks, &links);
    array_adopt(&index->groups.runs, &groups);
    pthread_mutex_lock(&index->db.lock);
    ok = ok && index_db_select(&index->db, "SELECT * FROM processes", read_process, index, err) &&
         index_db_select(&index->db, "SELECT * FROM tracks", read_track, index, err) &&
         index_db_select(&index->db, "SELECT * FROM types", read_type, index, err);
    pthread_mutex_unlock(&index->db.lock);
    return ok;
}

const Trace *index_trace(Index *index, Error *err) {
    pthread_mutex_lock(&index->load_lock);
    bool loaded = index->loaded = index->loaded || load_trace(index, err);
    pthread_mutex_unlock(&index->load_lock);
    return loaded ? &index->trace : NULL;
}

bool index_core_steps(Index *index, CoreSteps *steps, Error *err) {
    ByteArray bytes = {0};
    bool ok = index->heap.store.get(&index->heap.store, index->core_steps_blob, &bytes, err);
    if (steps->items)
        ok = ok && array_append(steps, (const CoreStep *)bytes.items, bytes.count / sizeof(CoreStep), err);
    else if (ok)
        array_adopt(steps, &bytes);
    array_free(&bytes);
    return ok;
}

const SourceGroups *index_source_groups(const Index *index) { return &index->groups; }

static bool read_root(void *context, sqlite3_stmt *row, Error *err) {
    Index *index = context;
    StepRoot root = {.step_id = number(row, 0), .event_id = (uint64_t)number(row, 1)};
    return keep_text(index, row, 2, &root.name, err) && array_push(&index->roots, root, err);
}

/* A window can show thousands of steps, and a statement for each took a sixth of its time. */
static bool load_roots(Index *index, Error *err) {
    static const char sql[] = "SELECT step_id, root_id, name FROM step_groups WHERE root_id NOTNULL ORDER BY step_id";
    pthread_mutex_lock(&index->load_lock);
    if (!index->has_roots) {
        index->roots.count = 0;
        index->has_roots = index_select(index, sql, NULL, read_root, index, err);
    }
    bool ok = index->has_roots;
    pthread_mutex_unlock(&index->load_lock);
    return ok;
}

bool index_event_label(Index *index, const Event *event, Buffer *out, Error *err) {
    const EventType *type = &index->trace.types.items[event->type];
    const char *label = *type->step_name ? type->step_name : type_label(type);
    if (type->flags & TYPE_NAMED_ROOT && event->step_id != NO_STEP) {
        if (!load_roots(index, err))
            return false;
        const StepRoot *roots = index->roots.items;
        size_t at;
        FIND_FIRST(at, index->roots.count, roots[at].step_id >= event->step_id);
        if (at < index->roots.count && roots[at].step_id == event->step_id && roots[at].event_id == event->id)
            label = roots[at].name;
    }
    buffer_puts(out, label);
    return !out->failed || error_memory(err);
}

/* ---- Tables ---- */

bool index_select(Index *index, const char *sql, const char *const *texts, IndexRowVisitor *visit, void *context,
                  Error *err) {
    pthread_mutex_lock(&index->db.lock);
    bool ok = index_db_select_with(&index->db, sql, texts, visit, context, err);
    pthread_mutex_unlock(&index->db.lock);
    return ok;
}

/* Where the user has numbered steps, those that only have an id do not answer to it. */
#define STEPS_IN_RANGE                                            \
    "step_num BETWEEN %" PRId64 " AND %" PRId64 " AND dur_ps > 0" \
    " AND user_numbered = (SELECT max(user_numbered) FROM step_groups WHERE dur_ps > 0)"

static bool add_step_id(void *context, sqlite3_stmt *row, Error *err) {
    return map_put(context, (uint64_t)number(row, 0), 0, err);
}

static bool total_steps(Index *index, const char *range, Totals *totals, Error *err) {
    char sql[320];
    Map steps = {0};
    snprintf(sql, sizeof sql, "SELECT step_id FROM step_groups WHERE %s", range);
    pthread_mutex_lock(&index->db.lock);
    bool ok = index_db_select(&index->db, sql, add_step_id, &steps, err);
    pthread_mutex_unlock(&index->db.lock);
    const Trace *trace = ok ? index_trace(index, err) : NULL;
    ok = trace && step_totals(trace, &steps, totals, err);
    map_free(&steps);
    return ok;
}

/* A temporary table named `totals` stands in for the stored one while the query runs. */
static bool select_with_totals(Index *index, const char *sql, const Totals *totals, IndexRowVisitor *visit,
                               void *context, Error *err) {
    Error ignored;
    bool ok = index_db_run(&index->db, "PRAGMA temp_store = MEMORY; CREATE TEMP TABLE " TOTALS_TABLE, err) &&
              index_db_insert_totals(&index->db, "temp.totals", totals, err) &&
              index_db_select(&index->db, sql, visit, context, err);
    return index_db_run(&index->db, "DROP TABLE IF EXISTS temp.totals", ok ? err : &ignored) && ok;
}

bool index_read_table(Index *index, const IndexTable *table, const StepRange *steps, IndexRowVisitor *visit,
                      void *context, Error *err) {
    char range[256] = "", bounds[128] = "", sql[4096];
    Totals totals = {0};
    bool recount = steps && text_contains(table->select, "FROM totals"),
         narrow = steps && text_equal(table->name, "steps");
    if (steps)
        snprintf(range, sizeof range, STEPS_IN_RANGE, steps->first, steps->last);
    if (steps && text_contains(table->select, "FROM step_range"))
        snprintf(bounds, sizeof bounds,
                 "WITH step_range(first_step, last_step) AS (VALUES (%" PRId64 ", %" PRId64 ")) ", steps->first,
                 steps->last);
    snprintf(sql, sizeof sql, "%s%s%s%s", bounds, table->select, narrow ? " AND " : "", narrow ? range : "");
    bool ok = !recount || total_steps(index, range, &totals, err);
    pthread_mutex_lock(&index->db.lock);
    ok = ok && (recount ? select_with_totals(index, sql, &totals, visit, context, err)
                        : index_db_select(&index->db, sql, visit, context, err));
    pthread_mutex_unlock(&index->db.lock);
    array_free(&totals);
    return ok;
}
