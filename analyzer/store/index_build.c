/* Reads a trace, analyses it, and writes the index's tables. */
#include <contrail/record.h>
#include <inttypes.h>

#include "analyzer/ingest/read.h"
#include "analyzer/model/op_name.h"
#include "analyzer/stats/analysis.h"
#include "analyzer/stats/kernels.h"
#include "analyzer/store/blob_heap.h"
#include "analyzer/store/index.h"
#include "analyzer/store/index_calls.h"
#include "analyzer/store/index_db.h"
#include "analyzer/store/index_details.h"
#include "analyzer/store/index_file.h"
#include "analyzer/store/index_graph.h"
#include "analyzer/store/index_overview.h"
#include "analyzer/store/index_seal.h"

// clang-format off
static const char schema[] =
    "CREATE TABLE info(lacks_plane INTEGER, format TEXT, device_type INTEGER, device_name TEXT, device_count INTEGER,"
    "  event_count INTEGER, start_ps INTEGER, end_ps INTEGER, clock_origin_ns INTEGER, nodes_blob INTEGER,"
    "  links_blob INTEGER, input_ps INTEGER, device_memory_bytes INTEGER, is_recorded INTEGER, rank INTEGER,"
    "  world_size INTEGER, groups_blob INTEGER, core_steps_blob INTEGER, last_blob_offset INTEGER, heap_end INTEGER);"
    "CREATE TABLE processes(process_id INTEGER PRIMARY KEY, name TEXT, kind INTEGER, source_id INTEGER,"
    "  view_id INTEGER, tables_offset INTEGER, tables_size INTEGER);"
    "CREATE TABLE tracks(track_id INTEGER PRIMARY KEY, name TEXT, process_id INTEGER, role INTEGER,"
    "  source_id INTEGER, view_id INTEGER, derived INTEGER, hidden INTEGER, count INTEGER, start_ps INTEGER,"
    "  end_ps INTEGER, shown_count INTEGER, row_count INTEGER);"
    "CREATE TABLE types(type_id INTEGER PRIMARY KEY, name TEXT, display_name TEXT, step_name TEXT, value_name TEXT,"
    "  process_id INTEGER, side TEXT, kind TEXT, flags INTEGER, metadata_offset INTEGER, category TEXT,"
    "  step_class INTEGER);"
    "CREATE TABLE " TOTALS_TABLE ";"
    "CREATE TABLE type_ops(type_id INTEGER, side TEXT, program_id, type TEXT, name TEXT, framework_op TEXT,"
    "  source TEXT, weight INTEGER, has_self INTEGER, origin TEXT, framework_type TEXT, is_xla INTEGER,"
    "  is_eager INTEGER, scope TEXT, is_input INTEGER);"
    DETAILS_SCHEMA
    CALLS_SCHEMA
    "CREATE TABLE type_kernels(type_id INTEGER PRIMARY KEY, name TEXT, op_name TEXT, grid TEXT, block TEXT,"
    "  registers INTEGER, static_shared_bytes INTEGER, dynamic_shared_bytes INTEGER, occupancy_pct REAL,"
    "  uses_tensor_core INTEGER, op_tensor_core_eligible INTEGER, odd_ps INTEGER);"
    "CREATE TABLE step_groups(step_id INTEGER PRIMARY KEY, step_num INTEGER, name TEXT, user_numbered INTEGER,"
    "  root_id INTEGER, start_ps INTEGER, dur_ps INTEGER, device_dur_ps INTEGER, input_ps INTEGER,"
    "  compute_ps INTEGER, collective_ps INTEGER, copy_ps INTEGER, output_ps INTEGER, host_ps INTEGER,"
    "  wait_ps INTEGER, other_ps INTEGER, inferred INTEGER);"
    OVERVIEW_SCHEMA
    GRAPH_SCHEMA
    "CREATE TABLE process_activity(side TEXT, process TEXT, span_ps INTEGER, op_ps INTEGER, busy_ps INTEGER);"
    "CREATE TABLE issues(kind TEXT, count INTEGER, message TEXT);";
// clang-format on

typedef struct {
    BlobHeap heap;
    HeapPlace place;
    int64_t nodes_blob, links_blob, groups_blob, core_steps_blob;
    IndexDb db;
    TraceBuilder builder;
    Analysis analysis;
} Build;

static bool create_tables(IndexDb *db, Error *err) {
    Buffer sql = {0};
    buffer_puts(&sql, schema);
    for (const IndexTable *table = index_tables; table->name; table++)
        buffer_printf(&sql, "CREATE VIEW %s AS %s;", table->name, table->select);
    const char *text = buffer_text(&sql);
    bool ok = sql.failed ? error_memory(err) : index_db_run(db, text, err);
    buffer_free(&sql);
    return ok;
}

static const char *side_of(const Trace *trace, uint32_t process) {
    return side_name(process_side(&trace->processes.items[process]));
}

static bool write_processes(Build *build, Error *err) {
    const Trace *trace = &build->builder.trace;
    Inserter rows = {.db = &build->db, .table = "processes"},
             activities = {.db = &build->db, .table = "process_activity"};
    bool ok = true;
    for (uint32_t i = 0; ok && i < trace->processes.count; i++) {
        const Process *process = &trace->processes.items[i];
        const Activity *activity = &build->analysis.activity[i];
        ok = inserter_add(&rows, err, DB_INT(i), DB_TEXT(process->name), DB_INT(process->kind), DB_INT(process->id),
                          DB_INT(process->view_id), DB_INT(process->tables_offset), DB_INT(process->tables_size)) &&
             (!activity->counted ||
              inserter_add(&activities, err, DB_TEXT(side_of(trace, i)), DB_TEXT(process->name),
                           DB_INT(activity->span_ps), DB_INT(activity->op_ps), DB_INT(activity->busy_ps)));
    }
    return inserter_finish(&activities, inserter_finish(&rows, ok, err), err);
}

static bool write_tracks(Build *build, Error *err) {
    Inserter rows = {.db = &build->db, .table = "tracks"};
    bool ok = true;
    for (size_t i = 0; ok && i < build->builder.trace.tracks.count; i++) {
        const Track *track = &build->builder.trace.tracks.items[i];
        ok = inserter_add(&rows, err, DB_INT(i), DB_TEXT(track->name), DB_INT(track->process), DB_INT(track->role),
                          DB_INT(track->id), DB_INT(track->view_id), DB_INT(track->derived), DB_INT(track->hidden),
                          DB_INT(track->count), DB_INT(track->span.start_ps), DB_INT(track->span.end_ps),
                          DB_INT(track->shown_count), DB_INT(track->row_count));
    }
    return inserter_finish(&rows, ok, err);
}

static bool write_types(Build *build, Error *err) {
    CONTRAIL_SCOPE("write types");
    const Trace *trace = &build->builder.trace;
    Inserter rows = {.db = &build->db, .table = "types"};
    bool ok = true;
    for (size_t i = 0; ok && i < trace->types.count; i++) {
        const EventType *type = &trace->types.items[i];
        ok = inserter_add(&rows, err, DB_INT(i), DB_TEXT(*type->name ? type->name : type->display_name),
                          DB_TEXT(type->display_name), DB_TEXT(type->step_name), DB_TEXT(type->value_name),
                          DB_INT(type->process), DB_TEXT(side_of(trace, type->process)),
                          DB_TEXT(event_kind_name(type->kind)), DB_INT(type->flags), DB_INT(type->metadata_offset),
                          DB_TEXT(type->category), DB_INT(type->step_class));
    }
    return inserter_finish(&rows, ok, err) &&
           index_db_insert_totals(&build->db, "totals", &build->analysis.totals, err);
}

/* SQLite's integers are signed, so an id of 2^63 or more is text, as it is in `args`. */
static DbValue program_of(TraceBuilder *builder, const EventType *type) {
    if (!(type->flags & TYPE_HAS_PROGRAM))
        return DB_NULL;
    return type->program_id <= INT64_MAX ? DB_INT(type->program_id)
                                         : DB_TEXT(builder_printf(builder, "%" PRIu64, type->program_id));
}

static bool add_op(Inserter *rows, TraceBuilder *builder, size_t index, bool inner, OpName framework_op, Error *err) {
    const Trace *trace = &builder->trace;
    const EventType *type = &trace->types.items[index];
    const OpName *op = inner ? &type->op : &type->outer_op;
    /* Of two ops, only the one that the event is named after can be eager. */
    bool is_eager = type->flags & TYPE_EAGER && !(inner && *type->outer_op.name);
    bool is_input = type->step_class == CLASS_INPUT_WAIT || type->step_class == CLASS_TO_DEVICE;
    DbValue program = program_of(builder, type);
    if (program.type == SQLITE_TEXT && !program.text)
        return error_memory(err);
    return inserter_add(rows, err, DB_INT(index), DB_TEXT(side_of(trace, type->process)), program, DB_TEXT(op->type),
                        DB_TEXT(op->name), DB_TEXT(framework_op.name), DB_TEXT(type->source_line),
                        DB_INT(max_i64(type->repeats, 1)), DB_INT(inner), DB_TEXT(inner ? type->framework_op : ""),
                        DB_TEXT(framework_op.type), DB_INT((type->flags & TYPE_XLA_OP) != 0), DB_INT(is_eager),
                        DB_TEXT(type->scope), DB_INT(is_input));
}

static bool write_ops(Build *build, Error *err) {
    const Trace *trace = &build->builder.trace;
    Inserter rows = {.db = &build->db, .table = "type_ops"};
    bool ok = true;
    for (size_t i = 0; ok && i < trace->types.count; i++) {
        const EventType *type = &trace->types.items[i];
        ParsedOp origin;
        if (type->flags & TYPE_OP)
            ok = op_name_of(&build->builder.text, type, type->framework_op, &origin, err) &&
                 add_op(&rows, &build->builder, i, true, origin.op, err) &&
                 (!*type->outer_op.name || add_op(&rows, &build->builder, i, false, type->outer_op, err));
    }
    return inserter_finish(&rows, ok, err);
}

static DbValue known_count(int64_t count) { return count == KERNEL_UNKNOWN ? DB_NULL : DB_INT(count); }
static DbValue known_text(const char *text) { return *text ? DB_TEXT(text) : DB_NULL; }

static bool add_kernel(Build *build, Inserter *rows, size_t index, Error *err) {
    const EventType *type = &build->builder.trace.types.items[index];
    KernelLaunch *launch = arena_new(&build->builder.text, KernelLaunch, 1);
    return (launch || error_memory(err)) &&
           kernel_describe(&build->builder.text, type, build->builder.info.device_name, launch, err) &&
           builder_report(&build->builder, ISSUE_BAD_KERNEL_FIELD,
                          launch->had_impossible_field ? build->analysis.totals.items[index].count : 0, NULL, err) &&
           inserter_add(rows, err, DB_INT(index), DB_TEXT(type->name), DB_TEXT(launch->op_name),
                        known_text(launch->grid), known_text(launch->block), known_count(launch->registers),
                        known_count(launch->static_shared_bytes), known_count(launch->dynamic_shared_bytes),
                        launch->occupancy_pct < 0 ? DB_NULL : DB_REAL(launch->occupancy_pct),
                        DB_INT(launch->uses_tensor_core), DB_INT(launch->op_tensor_core_eligible),
                        DB_INT(atomic_load(&build->analysis.odd_ps[index])));
}

static bool write_kernels(Build *build, Error *err) {
    Inserter rows = {.db = &build->db, .table = "type_kernels"};
    bool ok = true;
    for (size_t i = 0; ok && i < build->builder.trace.types.count; i++)
        ok = !(build->builder.trace.types.items[i].flags & TYPE_KERNEL_RUN) || add_kernel(build, &rows, i, err);
    return inserter_finish(&rows, ok, err);
}

static bool add_step(Inserter *rows, const Trace *trace, const Group *group, const Step *step, Error *err) {
    const int64_t *parts = step->parts_ps;
    return inserter_add(
        rows, err, DB_INT(group->id), DB_INT(group->number), DB_TEXT(group->name), DB_INT(group->user_numbered),
        group->named_root ? DB_INT(trace->tracks.items[group->root_track].first_id + group->root_row) : DB_NULL,
        DB_INT(step->start_ps), DB_INT(step->dur_ps), DB_INT(step->device_dur_ps), DB_INT(parts[PART_INPUT]),
        DB_INT(parts[PART_COMPUTE]), DB_INT(parts[PART_COLLECTIVE]), DB_INT(parts[PART_COPY]),
        DB_INT(parts[PART_OUTPUT]), DB_INT(parts[PART_HOST]), DB_INT(parts[PART_WAIT]), DB_INT(parts[PART_OTHER]),
        DB_INT(group->inferred));
}

/* A group that is no step is written too, for its name, and a step without a group is named by its id. */
static bool write_steps(Build *build, Error *err) {
    CONTRAIL_SCOPE("write steps");
    static const Step no_step;
    TraceBuilder *builder = &build->builder;
    const Steps *steps = &build->analysis.steps;
    Inserter rows = {.db = &build->db, .table = "step_groups"};
    bool ok = true;
    for (size_t next_group = 0, next_step = 0;
         ok && (next_group < builder->groups.count || next_step < steps->list.count);) {
        int32_t group_id = next_group < builder->groups.count ? builder->groups.items[next_group].id : INT32_MAX;
        int32_t step_id = next_step < steps->list.count ? steps->list.items[next_step].id : INT32_MAX;
        Group group = group_id <= step_id
                          ? builder->groups.items[next_group++]
                          : (Group){.name = builder_printf(builder, "%d", step_id), .id = step_id, .number = step_id};
        const Step *step = step_id <= group_id ? &steps->list.items[next_step++] : &no_step;
        ok = group.name ? add_step(&rows, &builder->trace, &group, step, err) : error_memory(err);
    }
    return inserter_finish(&rows, ok, err);
}

static bool write_issues(Build *build, Error *err) {
    Inserter rows = {.db = &build->db, .table = "issues"};
    bool ok = true;
    for (size_t i = 0; ok && i < build->builder.issues.count; i++) {
        const Issue *issue = &build->builder.issues.items[i];
        ok = inserter_add(&rows, err, DB_TEXT(issue_kind_name(issue->kind)), DB_INT(issue->count),
                          DB_TEXT(issue->message));
    }
    return inserter_finish(&rows, ok, err);
}

static bool write_info(Build *build, Error *err) {
    const TraceInfo *info = &build->builder.info;
    Inserter rows = {.db = &build->db, .table = "info"};
    bool ok = inserter_add(&rows, err, DB_INT(info->lacks_plane), DB_TEXT(info->format), DB_INT(info->device_type),
                           DB_TEXT(info->device_name), DB_INT(info->device_count), DB_INT(info->event_count),
                           DB_INT(info->span.start_ps), DB_INT(info->span.end_ps), DB_INT(info->clock_origin_ns),
                           DB_INT(build->nodes_blob), DB_INT(build->links_blob), DB_INT(info->input_ps),
                           DB_INT(info->device_memory_bytes), DB_INT(info->is_recorded), DB_INT(info->rank),
                           DB_INT(info->world_size), DB_INT(build->groups_blob), DB_INT(build->core_steps_blob),
                           DB_INT(build->place.last_blob), DB_INT(build->place.end));
    return inserter_finish(&rows, ok, err);
}

/* Lists that only Contrail reads, and always whole, would cost far more as rows. */
static bool finish_heap(Build *build, Error *err) {
    CONTRAIL_SCOPE("finish heap");
    const Trace *trace = &build->builder.trace;
    const SourceGroups *groups = &build->analysis.inference.source_groups;
    return blobs_put_array(trace->blobs, &trace->nodes, &build->nodes_blob, err) &&
           blobs_put_array(trace->blobs, &trace->link_blocks, &build->links_blob, err) &&
           blobs_put_array(trace->blobs, &build->analysis.steps.by_core, &build->core_steps_blob, err) &&
           (!groups->are_replaced || blobs_put_array(trace->blobs, &groups->runs, &build->groups_blob, err)) &&
           blob_heap_finish(&build->heap, &build->place, err);
}

static bool write_tables(Build *build, const char *path, Error *err) {
    CONTRAIL_SCOPE("write tables");
    IndexDb *db = &build->db;
    TraceBuilder *builder = &build->builder;
    bool ok = index_file_begin(db, path, err) && create_tables(db, err) && write_processes(build, err) &&
              write_tracks(build, err) && write_types(build, err) && write_ops(build, err) &&
              write_kernels(build, err) && index_write_calls(db, &builder->trace, err) &&
              index_write_details(db, &builder->trace, err) && write_steps(build, err) &&
              index_write_overview(db, builder, &build->analysis, err) && write_issues(build, err) &&
              index_write_graph(db, &builder->graph, err) && write_info(build, err) && index_db_run(db, "COMMIT", err);
    index_db_close(db);
    return ok;
}

bool index_build(const File *source, const char *path, Progress progress, Error *err) {
    CONTRAIL_SCOPED timed = contrail_begin("build index");
    contrail_arg_int(timed, "source_bytes", (int64_t)source->size);
    /* Large pages take tables in with fewer system calls; small ones keep the index of a small file small. */
    size_t page_bytes = source->size < (4 << 20) ? 4096 : 16384;
    Build build = {.heap = BLOB_HEAP_CLOSED};
    builder_init(&build.builder, &build.heap.store);
    bool ok = index_file_create(path, page_bytes, err) && blob_heap_create(&build.heap, path, page_bytes, err) &&
              read_trace(source, &build.builder, progress, err) && analysis_run(&build.builder, &build.analysis, err) &&
              finish_heap(&build, err) && index_file_skip_to(build.heap.file.fd, page_bytes, build.place.end, err);
    blob_heap_close(&build.heap);
    ok = ok && write_tables(&build, path, err);
    analysis_free(&build.analysis);
    builder_free(&build.builder);
    return ok && index_seal(path, page_bytes, build.place.end, err);
}
