/* A host's events, arguments and links in a SQLite export. */
#include <math.h>

#include "analyzer/export/sqlite_host.h"
#include "analyzer/ingest/args.h"
#include "analyzer/model/link_block.h"
#include "analyzer/timeline/scan.h"

typedef struct {
    HostExport *export;
    ArgReader *reader;
    ArgList own;
    Records events, links;
    size_t group_hint;
} Writing;

/* Gives a type its number, and stores the arguments that its events inherit. */
static bool use_type(Writing *writing, uint32_t index, Error *err) {
    HostExport *export = writing->export;
    TypeExport *type = &export->types.items[index];
    const ArgList *args;
    if (type->number != MAP_MISSING)
        return true;
    *type = (TypeExport){.number = (uint32_t) export->type_order.count, .first_arg = export->inherited.count};
    if (!array_push(&export->type_order, index, err))
        return false;
    if (!export->builder.trace.types.items[index].metadata_offset)
        return true;
    bool ok = arg_reader_read(writing->reader, &(Event){.type = index}, &args, err) &&
              database_add_args(export->database, args->items, args->count, &type->arg_set, err);
    for (; ok && type->arg_count < args->count; type->arg_count++)
        ok = array_push(&export->inherited, arg_hash(&args->items[type->arg_count]), err);
    return ok;
}

/* The inherited arguments come first, and keep their places when the event has its own value for one. */
static bool add_own_args(Writing *writing, const Event *event, uint64_t *set, Error *err) {
    const HostExport *export = writing->export;
    const TypeExport *type = &export->types.items[event->type];
    const ArgList *args;
    writing->own.count = 0;
    if (!arg_reader_read(writing->reader, event, &args, err))
        return false;
    for (size_t i = 0; i < args->count; i++)
        if ((i >= type->arg_count || arg_hash(&args->items[i]) != export->inherited.items[type->first_arg + i]) &&
            !array_push(&writing->own, args->items[i], err))
            return false;
    return database_add_args(export->database, writing->own.items, writing->own.count, set, err);
}

static EventRecord record_of(Writing *writing, const Event *event) {
    const HostExport *export = writing->export;
    const Trace *trace = &export->builder.trace;
    const Track *track = &trace->tracks.items[event->track];
    ProcessKind kind = trace->processes.items[track->process].kind;
    int32_t group = source_group(&export->analysis.inference.source_groups, event->id, NO_STEP, &writing->group_hint);
    EventRecord row = {*event, group, NAN, NO_TIME, NO_TIME, 0};
    row.event.parent_id = host_export_id(export, event->parent_id);
    row.event.type = export->types.items[event->type].number;
    if (track->role == TRACK_COUNTERS) {
        row.value = event_counter_value(event);
    } else if (kind == PROCESS_TPU || kind == PROCESS_SPARSE_CORE) {
        bool has_end_args = trace->types.items[event->type].flags & TYPE_END_ARGS;
        row.device_child_ps = has_end_args ? 0 : event->values[VALUE_OP_CHILD_PS];
        if (row.device_child_ps || event->values[VALUE_OP_START] || event->values[VALUE_OP_EXTRA]) {
            row.device_start_ps = event->start_ps + event->values[VALUE_OP_START];
            row.device_dur_ps = event->dur_ps + event->values[VALUE_OP_EXTRA];
        }
    }
    return row;
}

static bool add_link(Writing *writing, uint64_t from_id, uint64_t to_id, Error *err) {
    from_id = host_export_id(writing->export, from_id);
    to_id = host_export_id(writing->export, to_id);
    return from_id == NO_EVENT || to_id == NO_EVENT ||
           records_add(&writing->links, &(LinkRecord){(int64_t)from_id, (int64_t)to_id}, err);
}

static bool note_step(HostExport *export, const Event *event, Error *err) {
    uint32_t place = map_get(&export->kept_steps, (uint64_t)event->step_id);
    if (place == MAP_MISSING) {
        place = (uint32_t) export->gpu_work.count;
        if (!array_push(&export->gpu_work, SPAN_NONE, err) ||
            !map_put(&export->kept_steps, (uint64_t)event->step_id, place, err))
            return false;
    }
    Span *work = &export->gpu_work.items[place];
    if (export->builder.trace.tracks.items[event->track].role == TRACK_STREAM)
        *work = span_join(*work, (Span){event->start_ps, event->start_ps + event->dur_ps});
    return true;
}

static bool add_event(Writing *writing, const Event *event, Error *err) {
    HostExport *export = writing->export;
    bool is_cut = !export->cut.is_whole, is_kept = !is_cut || cut_keeps(&export->cut, event);
    uint64_t id = is_kept ? (uint64_t)export_packed_id(export->position, writing->events.count) : NO_EVENT;
    if (is_cut && !array_push(&export->new_ids, id, err))
        return false;
    if (!is_kept)
        return map_put(&export->thinned_steps, (uint64_t)event->step_id, 0, err);
    if (!use_type(writing, event->type, err) || (is_cut && !note_step(export, event, err)))
        return false;
    EventRecord row = record_of(writing, event);
    /* In a cut, an event may come to have another parent. */
    row.event.linked_from_parent &= !is_cut;
    export->record.info.event_count += !export->builder.trace.tracks.items[event->track].derived;
    return add_own_args(writing, event, &row.event.source_offset, err) && records_add(&writing->events, &row, err) &&
           (!is_cut || !event->linked_from_parent || add_link(writing, event->parent_id, event->id, err));
}

static bool add_track(Writing *writing, Scan *scan, uint32_t track, Error *err) {
    const Trace *trace = &writing->export->builder.trace;
    Progress progress = writing->export->request->progress;
    uint64_t weight = !trace->tracks.items[track].derived, count = 0;
    bool ok;
    scan_start(scan, trace, (ScanQuery){.track = track, .window = SPAN_ALL, .with_hidden = true});
    for (const Event *event; (ok = scan_next(scan, &event, err)) && event;)
        if (!add_event(writing, event, err) ||
            (++count % CHUNK_ROWS == 0 && !progress_advance(progress, weight * CHUNK_ROWS, err)))
            return false;
    return ok && progress_advance(progress, weight * (count % CHUNK_ROWS), err);
}

static bool add_link_blocks(Writing *writing, Error *err) {
    const Trace *trace = &writing->export->builder.trace;
    ChunkBuffer *buffer = chunk_buffer_new(err);
    bool ok = buffer != NULL;
    for (size_t i = 0; ok && i < trace->link_blocks.count; i++) {
        const Chunk *block = &buffer->chunk;
        ok = chunk_load(buffer, trace->blobs, &(Node){.blob = trace->link_blocks.items[i].blob}, LINK_BLOCK_COLUMNS,
                        err);
        for (size_t at = 0; ok && at < block->count; at++)
            ok = add_link(writing, (uint64_t)block->wide[COLUMN_LINK_FROM][at],
                          (uint64_t)block->wide[COLUMN_LINK_TO][at], err);
    }
    chunk_buffer_free(buffer);
    return ok;
}

bool sqlite_write_events(HostExport *export, Error *err) {
    const Trace *trace = &export->builder.trace;
    Writing writing = {export, arg_reader_open(export->source.path, export->source.fingerprint, trace, err),
                       .events = host_export_records(export, &exported_events),
                       .links = host_export_records(export, &exported_links)};
    Scan *scan = writing.reader ? scan_new(err) : NULL;
    bool ok = scan != NULL;
    export->record.info.event_count = 0;
    /* A whole trace keeps the types without events too, since some statistics ask which types there are. */
    for (uint32_t i = 0; ok && i < trace->types.count; i++)
        ok = array_push(&export->types, (TypeExport){.number = MAP_MISSING}, err) &&
             (!export->cut.is_whole || use_type(&writing, i, err));
    for (uint32_t i = 0; ok && i < trace->tracks.count; i++)
        ok = add_track(&writing, scan, i, err);
    ok = ok && add_link_blocks(&writing, err);
    ok = records_finish(&writing.links, records_finish(&writing.events, ok, err), err);
    scan_free(scan);
    array_free(&writing.own);
    arg_reader_close(writing.reader);
    return ok;
}
