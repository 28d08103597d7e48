#include "analyzer/ingest/xspace.h"

#include <contrail/record.h>
#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>

#include "analyzer/base/parallel.h"
#include "analyzer/base/text.h"
#include "analyzer/ingest/sniff.h"
#include "analyzer/ingest/xspace_costs.h"
#include "analyzer/ingest/xspace_hlo.h"
#include "analyzer/ingest/xspace_lines.h"
#include "analyzer/ingest/xspace_links.h"
#include "analyzer/ingest/xspace_planes.h"

/* Writers subtract the profile's start from a line's time. One beyond a week has not had that done. */
#define ABSOLUTE_FROM_NS ((int64_t)7 * 24 * 3600 * 1000000000)

typedef struct {
    const File *file;
    Outline outline;
    PlaneTables **tables; /* By plane. */
    TraceBuilder *builder;
    ARRAY(LineJob) jobs;
} Space;

static bool is_program_plane(const OutlinePlane *plane) { return text_equal(plane->name, PROGRAM_PLANE); }

static bool read_tables(void *context, size_t index, int worker, Error *err) {
    Space *space = context;
    const OutlinePlane *plane = &space->outline.planes.items[index];
    (void)worker;
    if (plane->left_out)
        return true;
    space->tables[index] = tables_read(space->file, plane->tables, xspace_plane_kind(plane->name),
                                       plane->line_count ? TABLES_WHOLE : TABLES_WITH_EVENT_PLACES, err);
    return space->tables[index] != NULL;
}

/* ---- What the planes say about the whole ---- */

static bool names_group_id(const PlaneTables *tables) {
    for (size_t i = 0; i < tables->stat_names.count; i++)
        if (tables->stat_names.items[i].kind == STAT_GROUP_ID)
            return true;
    return false;
}

static const char *plane_text(TraceBuilder *builder, const PlaneTables *tables, const char *name) {
    return text_clean_copy(&builder->text, tables_plane_text(tables, name));
}

/* "TPU v6 Lite", "NVIDIA A100", "AMD gfx942", or only "AMD GPU". */
static bool name_device(TraceBuilder *builder, const PlaneTables *tables, Error *err) {
    if (*builder->info.device_name)
        return true;
    const char *vendor = plane_text(builder, tables, "device_vendor");
    const char *model =
        plane_text(builder, tables, tables->process == PROCESS_GPU ? "gpu_device_name" : "device_type_string");
    const char *name = !vendor || !model           ? NULL
                       : strcasestr(model, vendor) ? model
                                                   : builder_printf(builder, "%s %s", vendor, *model ? model : "GPU");
    builder->info.device_name = name ? name : "";
    return name || error_memory(err);
}

static bool read_scope_tree(TraceBuilder *builder, const PlaneTables *tables, Error *err) {
    for (size_t i = 0; i < tables->stats.count; i++) {
        ScopeParent scope = {(int64_t)tables->stats.items[i].name_id, (int64_t)stat_integer(&tables->stats.items[i])};
        if (!array_push(&builder->scopes, scope, err))
            return false;
    }
    return true;
}

static bool survey_plane(TraceBuilder *builder, const OutlinePlane *plane, const PlaneTables *tables, Error *err) {
    TraceInfo *info = &builder->info;
    bool is_environment = text_equal(plane->name, "Task Environment");
    const Stat *start = is_environment ? tables_plane_stat(tables, "profile_start_time") : NULL;
    info->is_recorded |= is_environment && tables_plane_stat(tables, "contrail_record_format");
    if (start)
        info->clock_origin_ns = max_i64((int64_t)stat_integer(start), 0);
    if (tables->process == PROCESS_HOST) {
        builder->facts.matrix_unit_pct = tables_plane_number(tables, "matrix_unit_utilization_percent");
        builder->facts.hbm_pct = tables_plane_number(tables, "hbm_utilization_percent");
    }
    if (xspace_plane_is_grouped_with_others(plane->name) && !names_group_id(tables))
        builder->grouped = false;
    if (text_equal(plane->name, "/host:__ScopeRangeCallStack__"))
        return read_scope_tree(builder, tables, err);
    if (tables->process != PROCESS_GPU && tables->process != PROCESS_TPU)
        return true;
    info->device_type = tables->process == PROCESS_GPU || info->device_type == DEVICE_GPU ? DEVICE_GPU : DEVICE_TPU;
    info->device_count++;
    return name_device(builder, tables, err);
}

/* ---- Processes and tracks ---- */

static bool is_used(const Space *space, const OutlineLine *line) {
    return !space->outline.planes.items[line->plane].left_out;
}

static int64_t earliest_absolute_ns(const Space *space) {
    int64_t earliest = 0;
    for (size_t i = 0; i < space->outline.lines.count; i++) {
        const OutlineLine *line = &space->outline.lines.items[i];
        if (is_used(space, line) && line->rest.begin < line->rest.end && line->timestamp_ns >= ABSOLUTE_FROM_NS &&
            (!earliest || line->timestamp_ns < earliest))
            earliest = line->timestamp_ns;
    }
    return earliest;
}

/* From the message CoreDetails. */
static CorePlace core_place(const PlaneTables *tables) {
    const Stat *stat = tables_plane_stat(tables, "core_details");
    CorePlace place = {.is_known = true};
    if (!stat || stat->form != FORM_BYTES)
        return (CorePlace){0};
    for (Bytes bytes = {stat->data, stat->bits}; bytes.size;) {
        WireField field;
        if (!wire_next(&bytes, &field))
            return (CorePlace){0};
        place.ordinal = field.tag == WIRE_TAG(2, WIRE_VARINT) ? (uint32_t)field.value : place.ordinal;
        place.chip = field.tag == WIRE_TAG(4, WIRE_VARINT) ? (uint32_t)field.value : place.chip;
    }
    return place;
}

static bool add_process(Space *space, size_t index, LineContext *context, Error *err) {
    const OutlinePlane *plane = &space->outline.planes.items[index];
    const PlaneTables *tables = space->tables[index];
    const Stat *pid = plane->line_count ? tables_plane_stat(tables, "process_id") : NULL;
    Process process = {.name = plane->name,
                       .kind = tables->process,
                       .id = plane->id,
                       .view_id = xspace_plane_view_id(&space->outline, plane),
                       .tables_offset = plane->tables.begin,
                       .tables_size = plane->tables.end - plane->tables.begin,
                       .peaks = xspace_device_peaks(tables),
                       .core = core_place(tables),
                       .family = xspace_device_family(tables, &space->builder->text)};
    if (!process.family)
        return error_memory(err);
    *context = (LineContext){
        .builder = space->builder, .tables = tables, .pid_class = pid ? xspace_pid_class(stat_integer(pid)) : 0};
    if (process.kind == PROCESS_TPU)
        context->ordinal = strtoull(strrchr(plane->name, ':') + 1, NULL, 10);
    return builder_add_process(space->builder, process, &context->process, err);
}

static bool add_job(Space *space, OutlineLine *line, LineContext context, int64_t origin_ns, Error *err) {
    LineJob job = {line, context, 0};
    int64_t start_ns = line->timestamp_ns - (line->timestamp_ns >= ABSOLUTE_FROM_NS ? origin_ns : 0);
    /* A time that is still too large makes every start impossible, which the decoder counts. */
    job.context.base_ps = start_ns > -ABSOLUTE_FROM_NS && start_ns < ABSOLUTE_FROM_NS ? start_ns * 1000 : INT64_MIN;
    job.context.role = xspace_line_role(context.tables->process, line);
    Track track = {.name = line->name, .process = context.process, .role = job.context.role, .id = line->id};
    return builder_add_track(space->builder, track, &job.track, err) && array_push(&space->jobs, job, err);
}

static bool lay_out(Space *space, Error *err) {
    TraceBuilder *builder = space->builder;
    int64_t origin_ns = earliest_absolute_ns(space);
    OutlineLine *lines = space->outline.lines.items;
    builder->info.format = "xspace";
    builder->grouped = true;
    space->jobs.count = 0;
    if (space->outline.hostname && !(builder->facts.hostname = arena_copy(&builder->text, space->outline.hostname)))
        return error_memory(err);
    for (size_t index = 0, first_line = 0; index < space->outline.planes.count; index++) {
        const OutlinePlane *plane = &space->outline.planes.items[index];
        LineContext context;
        if (!plane->left_out &&
            (!survey_plane(builder, plane, space->tables[index], err) || !add_process(space, index, &context, err)))
            return false;
        for (size_t i = 0; !plane->left_out && i < plane->line_count; i++)
            if (!add_job(space, &lines[first_line + i], context, origin_ns, err))
                return false;
        first_line += plane->line_count;
    }
    builder->info.clock_origin_ns = origin_ns ? origin_ns : builder->info.clock_origin_ns;
    return true;
}

/* A line's display fields follow its events, so they are known only now. */
static bool name_tracks(Space *space, Error *err) {
    for (size_t i = 0; i < space->jobs.count; i++) {
        const OutlineLine *line = space->jobs.items[i].line;
        Track *track = &space->builder->trace.tracks.items[space->jobs.items[i].track];
        track->name = arena_copy(&space->builder->text, *line->display_name ? line->display_name : line->name);
        track->view_id = (uint32_t)(line->display_id ? line->display_id : line->id);
        space->builder->info.event_count += (int64_t)track->count;
        if (!track->name)
            return error_memory(err);
        if (!builder_report(space->builder, ISSUE_UNSORTED, line->unsorted, NULL, err))
            return false;
    }
    return true;
}

static bool read_events(Space *space, Progress progress, Error *err) {
    CONTRAIL_SCOPE("decode and nest");
    for (bool again = true; again; progress.advance = NULL) {
        if (!lay_out(space, err) || !xspace_read_lines(space->file, &space->outline, space->jobs.items,
                                                       space->jobs.count, progress, &again, err))
            return false;
        if (again) {
            BlobStore *blobs = space->builder->trace.blobs;
            builder_free(space->builder);
            builder_init(space->builder, blobs);
            if (!blobs->clear(blobs, err))
                return false;
        }
    }
    return name_tracks(space, err);
}

/* ---- What went wrong ---- */

static bool report_text(TraceBuilder *builder, IssueKind kind, const char *message, Error *err) {
    return message ? builder_report(builder, kind, 1, message, err) : error_memory(err);
}

static bool report_cut(const Space *space, Error *err) {
    const Outline *outline = &space->outline;
    const OutlinePlane *last = outline->planes.count ? array_last(&outline->planes) : NULL;
    bool left_out = last && last->left_out;
    const char *plane =
        left_out && *last->name ? builder_printf(space->builder, "the plane '%s'", last->name) : "a plane";
    if (!plane)
        return error_memory(err);
    if (!space->builder->info.event_count)
        return error_at(err, ERROR_TRUNCATED, space->file->size,
                        "the file ends %s%.200s, and no whole plane has events",
                        left_out ? "before the name tables of " : "early", left_out ? plane : "");
    ProcessKind kind = left_out ? xspace_plane_kind(last->name) : PROCESS_OTHER;
    space->builder->info.lacks_plane = kind == PROCESS_HOST || kind == PROCESS_GPU || kind == PROCESS_TPU;
    const char *loss =
        left_out ? builder_printf(space->builder, "It ends before the name tables of %s, which is left out", plane)
                 : "Every plane before that is used";
    return report_text(space->builder, ISSUE_CUT_OFF,
                       loss ? builder_printf(space->builder,
                                             "The file is cut off at byte %" PRIu64
                                             ", inside a field that starts at byte %" PRId64
                                             ", or is still being written. %s.",
                                             space->file->size, outline->cut.offset, loss)
                            : NULL,
                       err);
}

static bool is_readable(const char *text) {
    for (const char *c = text; *c; c++)
        if ((uint8_t)*c < ' ' && !isspace(*c))
            return false;
    return *text && !text_contains(text, "\xef\xbf\xbd");
}

/* Other protobuf files parse too, as planes without events whose names are binary. */
static bool reads_as_xspace(const Outline *outline) {
    for (size_t i = 0; i < outline->planes.count; i++)
        if (is_readable(outline->planes.items[i].name))
            return true;
    return !outline->planes.count && outline->diagnostics.count && is_readable(outline->diagnostics.items[0].text);
}

static bool report(const Space *space, Error *err) {
    const Outline *outline = &space->outline;
    if (outline->cut.kind != ERROR_NONE && !report_cut(space, err))
        return false;
    if (!space->builder->info.event_count && !reads_as_xspace(outline))
        return error_at(err, ERROR_MALFORMED, 0, "it has no named plane");
    for (size_t i = 0; i < outline->diagnostics.count; i++) {
        IssueKind kind = outline->diagnostics.items[i].is_error ? ISSUE_PROFILER_ERROR : ISSUE_PROFILER_WARNING;
        if (!report_text(
                space->builder, kind,
                builder_printf(space->builder, "%s: %s", issue_message(kind), outline->diagnostics.items[i].text), err))
            return false;
    }
    return builder_report(space->builder, ISSUE_NO_EVENTS, !space->builder->info.event_count, NULL, err);
}

static bool read_programs(const Space *space, Error *err) {
    CONTRAIL_SCOPE("read programs");
    for (size_t i = 0; i < space->outline.planes.count; i++) {
        const OutlinePlane *plane = &space->outline.planes.items[i];
        if (!plane->left_out && is_program_plane(plane) &&
            !xspace_name_xla_ops(space->file, space->tables[i], space->builder, err))
            return false;
    }
    return true;
}

bool xspace_read(const File *file, TraceBuilder *builder, Progress progress, Error *err) {
    Space space = {.file = file, .builder = builder};
    bool ok = outline_read(file, &space.outline, err);
    size_t plane_count = space.outline.planes.count;
    space.tables = calloc(plane_count + 1, sizeof(PlaneTables *));
    ok = ok && (space.tables || error_memory(err)) && parallel_for(plane_count, read_tables, &space, err) &&
         read_events(&space, progress, err) && report(&space, err) && read_programs(&space, err);
    if (!ok)
        sniff_explain(file, err);
    for (size_t i = 0; space.tables && i < plane_count; i++)
        tables_free(space.tables[i]);
    free(space.tables);
    array_free(&space.jobs);
    outline_free(&space.outline);
    return ok;
}
