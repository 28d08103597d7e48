#include "analyzer/stats/tpu_tracks.h"

#include "analyzer/base/parallel.h"
#include "analyzer/model/cursor.h"
#include "analyzer/model/derived_ids.h"
#include "analyzer/stats/derived.h"
#include "analyzer/stats/offload.h"

/* An event of the leading track. */
typedef struct {
    Slice slice;
    Span on_device;
    uint64_t source_offset;
} Leader;

typedef struct {
    uint32_t process, leading;
    ARRAY(Leader) leaders;
    bool merged; /* The leaders are steps, merged so that there is one for each of the host's. */
} Core;

typedef struct {
    TraceBuilder *builder;
    ARRAY(Core) cores;
} Cores;

bool tpu_leading_track(const Trace *trace, uint32_t process, uint32_t *track) {
    *track = NO_TRACK;
    for (uint32_t i = 0; i < trace->tracks.count; i++) {
        const Track *candidate = &trace->tracks.items[i];
        bool have_steps = *track != NO_TRACK && trace->tracks.items[*track].role == TRACK_STEPS;
        if (candidate->process == process && candidate->count &&
            (candidate->role == TRACK_STEPS || (candidate->role == TRACK_MODULES && !have_steps)))
            *track = i;
    }
    return *track != NO_TRACK;
}

static bool read_leaders(const TraceBuilder *builder, Core *core, Error *err) {
    Cursor cursor = {.builder = builder,
                     .columns = COLUMN_BIT(COLUMN_TYPE) | COLUMN_BIT(COLUMN_STEP) | COLUMN_BIT(COLUMN_SOURCE) |
                                COLUMNS_VALUES};
    bool ok = cursor_add_track(&cursor, core->leading, err);
    int32_t previous = NO_STEP;
    for (const Place *place; ok && (ok = cursor_next(&cursor, &place, err)) && place; previous = place_step(place)) {
        int64_t shift_ps = place->chunk->values[VALUE_OP_START][place->at],
                extra_ps = place->chunk->values[VALUE_OP_EXTRA][place->at];
        Leader leader = {{place->span, place_type(place), place_step(place)},
                         {place->span.start_ps + shift_ps, place->span.end_ps + shift_ps + extra_ps},
                         (uint64_t)place->chunk->source[place->at]};
        if (core->merged && leader.slice.step == NO_STEP)
            continue; /* It was launched before the capture began. */
        if (core->merged && leader.slice.step == previous) {
            Leader *last = array_last(&core->leaders);
            last->slice.span = span_join(last->slice.span, leader.slice.span);
            last->on_device = span_join(last->on_device, leader.on_device);
        } else {
            ok = array_push(&core->leaders, leader, err);
        }
    }
    cursor_free(&cursor);
    return ok;
}

/* Where one leader ends as the next starts, what starts then belongs to the later one. */
static bool is_over(const Core *core, size_t leader, int64_t now_ps) {
    const Leader *leaders = core->leaders.items;
    bool succeeded = leader + 1 < core->leaders.count && leaders[leader + 1].slice.span.start_ps <= now_ps;
    return leaders[leader].slice.span.end_ps < now_ps + succeeded;
}

static bool follow_leaders(TraceBuilder *builder, const Core *core, uint32_t track, Error *err) {
    StepRuns *runs = &builder->data.items[track].steps;
    Cursor cursor = {.builder = builder};
    bool ok = cursor_add_track(&cursor, track, err);
    size_t next = 0;
    int32_t previous = NO_STEP;
    runs->count = 0;
    for (const Place *place; ok && (ok = cursor_next(&cursor, &place, err)) && place;) {
        while (next < core->leaders.count && is_over(core, next, place->span.start_ps))
            next++;
        const Slice *leader = next < core->leaders.count ? &core->leaders.items[next].slice : NULL;
        int32_t step = leader && leader->span.start_ps <= place->span.end_ps ? leader->step : NO_STEP;
        ok = step == previous || step_runs_set(runs, place->row, step, err);
        previous = step;
    }
    cursor_free(&cursor);
    return ok;
}

static bool group_core(void *context, size_t index, int worker, Error *err) {
    Cores *cores = context;
    TraceBuilder *builder = cores->builder;
    Core *core = &cores->cores.items[index];
    (void)worker;
    if (!tpu_leading_track(&builder->trace, core->process, &core->leading) ||
        !builder->data.items[core->leading].steps.count)
        return true;
    core->merged = builder->trace.tracks.items[core->leading].role == TRACK_STEPS;
    bool ok = read_leaders(builder, core, err);
    for (uint32_t i = 0; ok && i < builder->trace.tracks.count; i++) {
        const Track *track = &builder->trace.tracks.items[i];
        if (track->process == core->process && i != core->leading && track->role != TRACK_COUNTERS)
            ok = follow_leaders(builder, core, i, err);
    }
    return ok;
}

static bool write_step(TraceBuilder *builder, TrackWriter *writer, const Leader *leader, bool last, Error *err) {
    const EventType *first = &builder->trace.types.items[leader->slice.type];
    EventType type = {.name = first->name,
                      .display_name = first->display_name,
                      .step_name = derived_step_name(builder, leader->slice.step),
                      .process = first->process,
                      .flags = first->flags & TYPE_COPIED_ARGS,
                      .metadata_offset = first->metadata_offset};
    RawEvent event = derived_event(leader->slice);
    event.flags |= RAW_OP | RAW_VALUES;
    event.source_offset = leader->source_offset;
    event.values[VALUE_OP_START] = leader->on_device.start_ps - event.start_ps;
    event.values[VALUE_OP_EXTRA] = span_length(leader->on_device) - event.dur_ps;
    return (type.step_name || error_memory(err)) && derived_add_type(builder, type, &event.type, err) &&
           track_writer_write(writer, &event, 1, last, err);
}

/* The stored steps stay in the tables; timelines show the merged ones in their place. */
static bool write_steps(TraceBuilder *builder, const Core *core, Error *err) {
    Track *stored = &builder->trace.tracks.items[core->leading];
    uint32_t track;
    stored->hidden = true;
    if (!derived_add_track(builder, core->process, stored->name, stored->view_id, TRACK_STEPS, &track, err))
        return false;
    TrackWriter *writer = track_writer_new(builder, track, err);
    bool ok = writer != NULL;
    for (size_t i = 0; ok && i < core->leaders.count; i++)
        ok = write_step(builder, writer, &core->leaders.items[i], i + 1 == core->leaders.count, err);
    track_writer_free(writer);
    return ok;
}

static bool list_restatement(TraceBuilder *builder, uint32_t process, Restatements *restatements, Error *err) {
    static const uint32_t view_ids[RESTATE_TRACKS] = {[RESTATE_SCOPES] = DERIVED_NAME_SCOPES,
                                                      [RESTATE_OPS] = DERIVED_FRAMEWORK_OPS,
                                                      [RESTATE_SOURCE] = DERIVED_SOURCE};
    Restatement job = {.process = process, .stream = NO_TRACK};
    for (Restated which = 0; which < RESTATE_TRACKS; which++) {
        job.tracks[which] = NO_TRACK;
        if (view_ids[which] && !derived_add_track(builder, process, restated_name(which), view_ids[which],
                                                  TRACK_SUMMARY, &job.tracks[which], err))
            return false;
    }
    return array_push(restatements, job, err);
}

bool tpu_tracks_derive(TraceBuilder *builder, Restatements *restatements, Error *err) {
    Cores cores = {.builder = builder};
    bool ok = true;
    for (uint32_t process = 0; ok && process < builder->trace.processes.count; process++) {
        ProcessKind kind = builder->trace.processes.items[process].kind;
        Core core = {.process = process};
        ok = (kind != PROCESS_TPU && kind != PROCESS_SPARSE_CORE) || array_push(&cores.cores, core, err);
    }
    ok = ok && parallel_for(cores.cores.count, group_core, &cores, err);
    for (size_t i = 0; i < cores.cores.count; i++) {
        Core *core = &cores.cores.items[i];
        ok = ok && (!core->merged || write_steps(builder, core, err));
        if (ok && builder->trace.processes.items[core->process].kind == PROCESS_TPU)
            ok = list_restatement(builder, core->process, restatements, err);
        array_free(&core->leaders);
    }
    array_free(&cores.cores);
    return ok && offload_derive(builder, err);
}
