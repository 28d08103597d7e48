/* Takes a pile through its stages, and writes its threads as tracks. */
#include <contrail/record.h>
#include <stdlib.h>

#include "analyzer/base/parallel.h"
#include "analyzer/ingest/dialect.h"
#include "analyzer/ingest/pile_stages.h"
#include "analyzer/model/track_writer.h"

enum { BATCH = 512 };

/* The first that claims a pile has it. */
static const Dialect *const dialects[] = {&dialect_graph, &dialect_xprof, &dialect_kineto, &dialect_plain};

typedef struct {
    Pile *pile;
    Progress progress;
} Writing;

static uint32_t flow_flags(const PileEvent *event) {
    if (event->flags & (EVENT_LAUNCHES | EVENT_LAUNCHED))
        return (event->flags & EVENT_LAUNCHES ? FLOW_START : FLOW_END) | FLOW_CATEGORY_LAUNCH << LINK_CATEGORY_SHIFT;
    if (event->phase < PHASE_FLOW_START)
        return 0;
    return event->phase == PHASE_FLOW_START ? FLOW_START : event->phase == PHASE_FLOW_STEP ? FLOW_MIDDLE : FLOW_END;
}

static void convert(const PileEvent *event, const EventType *type, TrackRole role, RawEvent *raw) {
    bool nests_as_op = role != TRACK_STREAM && type->flags & (TYPE_OP | TYPE_AMONG_OPS);
    raw->start_ps = event->start_ps;
    raw->dur_ps = event->dur_ps;
    raw->source_offset = event->source;
    raw->type = event->type;
    raw->flow_id = event->key;
    raw->step = event->step;
    raw->flags = flow_flags(event) | RAW_STEP | (nests_as_op ? RAW_OP : 0) |
                 (type->flags & TYPE_HIDDEN ? RAW_HIDDEN : 0) | (type->flags & TYPE_ASYNC ? RAW_ASYNC : 0);
    if (UNLIKELY(role == TRACK_COUNTERS || type->flags & TYPE_END_ARGS)) {
        raw->flags |= RAW_VALUES;
        memset(raw->values, 0, sizeof raw->values);
        raw->values[role == TRACK_COUNTERS ? VALUE_COUNTER : VALUE_END_ARGS] =
            (int64_t)(role == TRACK_COUNTERS ? event->key : event->other_key);
    } else if (UNLIKELY(event->phase == PHASE_CORE_SLICE)) {
        raw->flags |= RAW_VALUES;
        raw->values[VALUE_OP_START] = (int64_t)event->key - event->start_ps;
        raw->values[VALUE_OP_EXTRA] = (int64_t)event->other_key - event->dur_ps;
        raw->values[VALUE_OP_CHILD_PS] = 0;
    }
}

static bool write_thread(const Writing *writing, const PileThread *thread, Error *err) {
    TraceBuilder *builder = writing->pile->builder;
    TrackRole role = builder->trace.tracks.items[thread->track].role;
    RawEvent *batch = malloc(BATCH * sizeof *batch);
    TrackWriter *writer = batch ? track_writer_new(builder, thread->track, err) : NULL;
    bool ok = batch ? writer != NULL : error_memory(err);
    for (size_t done = 0, count; ok && done < thread->events.count; done += count) {
        count = min_size(thread->events.count - done, BATCH);
        for (size_t i = 0; i < count; i++) {
            const PileEvent *event = &thread->events.items[done + i];
            convert(event, &builder->trace.types.items[event->type], role, &batch[i]);
        }
        ok = progress_check(writing->progress, err) &&
             track_writer_write(writer, batch, count, done + count == thread->events.count, err);
    }
    track_writer_free(writer);
    free(batch);
    return ok;
}

/* A task for each thread, and a last one for the launches. */
static bool write_part(void *context, size_t task, int worker, Error *err) {
    const Writing *writing = context;
    const Pile *pile = writing->pile;
    (void)worker;
    if (task == pile->threads.count)
        return pile_link_launches(pile, err);
    return pile->threads.items[task].track == NOT_PLACED || write_thread(writing, &pile->threads.items[task], err);
}

/* Links are made before the tracks are written, so ids come from the pile's counts. */
static void number_events(Pile *pile) {
    TraceBuilder *builder = pile->builder;
    Track *tracks = builder->trace.tracks.items;
    for (size_t i = 0; i < pile->threads.count; i++)
        if (pile->threads.items[i].track != NOT_PLACED)
            tracks[pile->threads.items[i].track].count = pile->threads.items[i].events.count;
    builder_number_events(builder);
    for (size_t i = 0; i < builder->trace.tracks.count; i++) {
        builder->info.event_count += tracks[i].derived ? 0 : (int64_t)tracks[i].count;
        tracks[i].count = 0;
    }
}

static bool describe_devices(Pile *pile, Error *err) {
    TraceBuilder *builder = pile->builder;
    TraceInfo *info = &builder->info;
    for (size_t i = 0; i < builder->trace.processes.count; i++) {
        ProcessKind kind = builder->trace.processes.items[i].kind;
        if (kind != PROCESS_GPU && kind != PROCESS_TPU)
            continue;
        info->device_type = kind == PROCESS_GPU || info->device_type == DEVICE_GPU ? DEVICE_GPU : DEVICE_TPU;
        info->device_count++;
    }
    const char *name = info->device_count ? arena_copy(&builder->text, pile->device_name) : "";
    info->device_name = name ? name : "";
    return name || error_memory(err);
}

bool pile_finish(Pile *pile, const char *format, Progress progress, Error *err) {
    CONTRAIL_SCOPE("write threads");
    TraceBuilder *builder = pile->builder;
    const Dialect *const *dialect = dialects;
    while (!(*dialect)->claims(pile))
        dialect++;
    builder->info.format = format ? format : (*dialect)->format;
    if (!pile_store_copies(pile, err) || !pile_settle(pile, (*dialect)->is_brief, err) ||
        !progress_check(progress, err) || !(*dialect)->interpret(pile, err) || !pile_order_tracks(pile, err) ||
        !describe_devices(pile, err))
        return false;
    number_events(pile);
    Writing writing = {pile, progress};
    return pile_link_flows(pile, err) && parallel_for(pile->threads.count + 1, write_part, &writing, err) &&
           builder_report(builder, ISSUE_NO_EVENTS, !builder->trace.tracks.count, NULL, err);
}
