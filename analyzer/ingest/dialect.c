/* What dialects share: tracks for threads, types for labels, and steps. */
#include "analyzer/ingest/dialect.h"

#include "analyzer/base/decimal.h"
#include "analyzer/base/sort.h"
#include "analyzer/base/text.h"
#include "analyzer/ingest/pile_stages.h"
#include "analyzer/model/track_writer.h"
#include "analyzer/model/view_ids.h"

/* A GPU's streams and their derived tracks take the low tids. */
enum { AFTER_STREAMS = 1 << 20 };

/* ---- Tracks ---- */

int64_t pile_number(const char *id, int64_t otherwise) {
    uint64_t number;
    return decimal_integer(text_bytes(id + strcspn(id, "-0123456789")), &number) ? (int64_t)number : otherwise;
}

bool pile_add_thread(Pile *pile, PileThread thread, uint32_t *index, Error *err) {
    *index = (uint32_t)pile->threads.count;
    thread.track = NOT_PLACED;
    return array_push(&pile->threads, thread, err);
}

static const char *name_or_id(Arena *arena, const char *name, const char *noun, const char *id) {
    uint64_t number;
    if (*name)
        return name;
    return decimal_integer(text_bytes(id), &number) ? arena_printf(arena, "%s %s", noun, id) : *id ? id : noun;
}

Placement pile_default_place(const Pile *pile, const PileThread *thread) {
    const PileProcess *process = &pile->processes.items[thread->process];
    Arena *arena = &pile->builder->text;
    Placement placement = {PROCESS_HOST, thread->process, name_or_id(arena, process->name, "Process", process->pid),
                           "Counters", TRACK_COUNTERS};
    if (thread->lane == LANE_ASYNC) {
        placement.track_name = arena_printf(arena, "Async%s%s", *thread->tid ? " " : "", thread->tid);
        placement.role = TRACK_OTHER;
    } else if (thread->lane != LANE_COUNTERS) {
        placement.track_name = name_or_id(arena, thread->name, "Thread", thread->tid);
        placement.role = TRACK_THREAD;
    }
    return placement;
}

bool pile_place_process(Pile *pile, Placement placement, uint32_t *index, Error *err) {
    uint64_t key = hash_mix(hash_mix(0, placement.kind), (uint64_t)placement.id);
    Process process = {.name = placement.process_name, .kind = placement.kind, .id = placement.id, .family = ""};
    if (!process.name)
        return error_memory(err);
    return (*index = map_get(&pile->placed, key)) != MAP_MISSING ||
           (builder_add_process(pile->builder, process, index, err) && map_put(&pile->placed, key, *index, err));
}

bool pile_place(Pile *pile, PileThread *thread, Placement placement, Error *err) {
    Track track = {.name = placement.track_name,
                   .role = placement.role,
                   .id = pile_number(thread->tid, 0),
                   .derived = thread->lane == LANE_COUNTERS}; /* A sample is no event of the source. */
    return (track.name || error_memory(err)) && pile_place_process(pile, placement, &track.process, err) &&
           builder_add_track(pile->builder, track, &thread->track, err);
}

bool pile_has_role(const Pile *pile, TrackRole role) {
    for (size_t i = 0; i < pile->builder->trace.tracks.count; i++)
        if (pile->builder->trace.tracks.items[i].role == role)
            return true;
    return false;
}

typedef struct {
    int64_t process_order, order;
    uint32_t process, track;
} Rank;

static bool rank_before(const Rank *a, const Rank *b) {
    if (a->process_order != b->process_order)
        return a->process_order < b->process_order;
    return a->process != b->process ? a->process < b->process : a->order < b->order;
}
DEFINE_SORT(sort_ranks, Rank, rank_before)

static uint32_t next_view(uint32_t *next, uint32_t end) { return *next < end - 1 ? (*next)++ : *next; }

static uint32_t process_view(const Process *process, uint32_t *next_custom, uint32_t *next_host) {
    if (process_side(process) == SIDE_HOST)
        return next_view(next_host, LAST_VIEW + 1);
    bool is_accelerator = process->kind == PROCESS_GPU || process->kind == PROCESS_TPU;
    return is_accelerator && (uint64_t)process->id < FIRST_CUSTOM_VIEW - FIRST_DEVICE_VIEW
               ? FIRST_DEVICE_VIEW + (uint32_t)process->id
               : next_view(next_custom, FIRST_HOST_VIEW);
}

/* A track keeps its own tid where that puts it in the right place. */
static void give_views(TraceBuilder *builder, const Rank *ranks, size_t count) {
    uint32_t next_custom = FIRST_CUSTOM_VIEW, next_host = FIRST_HOST_VIEW, next_tid[LAST_VIEW + 1] = {0};
    for (const Rank *rank = ranks; rank < ranks + count; rank++) {
        Process *process = &builder->trace.processes.items[rank->process];
        Track *track = &builder->trace.tracks.items[rank->track];
        process->view_id = process->view_id ? process->view_id : process_view(process, &next_custom, &next_host);
        uint32_t *least = &next_tid[process->view_id];
        if (process->kind == PROCESS_GPU && !builder->grouped && *least < AFTER_STREAMS)
            *least = AFTER_STREAMS;
        track->view_id = track->id > *least && track->id < UINT32_MAX - (int64_t)count ? (uint32_t)track->id : *least;
        *least = track->view_id + 1;
    }
}

bool pile_order_tracks(Pile *pile, Error *err) {
    const Trace *trace = &pile->builder->trace;
    ARRAY(Rank) ranks = {0};
    bool ok = array_reserve(&ranks, pile->threads.count, err);
    for (size_t i = 0; ok && i < pile->threads.count; i++) {
        const PileThread *thread = &pile->threads.items[i];
        if (thread->track == NOT_PLACED)
            continue;
        const Track *track = &trace->tracks.items[thread->track];
        bool is_last = thread->lane == LANE_ASYNC || thread->lane == LANE_COUNTERS;
        ranks.items[ranks.count++] = (Rank){pile->processes.items[thread->process].sort_index,
                                            is_last                  ? INT64_MAX
                                            : thread->has_sort_index ? thread->sort_index
                                                                     : track->id,
                                            track->process, thread->track};
    }
    ok = ok && sort_ranks(ranks.items, ranks.count, err);
    if (ok)
        give_views(pile->builder, ranks.items, ranks.count);
    array_free(&ranks);
    return ok;
}

/* ---- Types ---- */

EventType pile_default_type(const Pile *pile, const PileThread *thread, const Label *label) {
    static const EventKind kinds[] = {
        [TRACK_THREAD] = KIND_ANNOTATION, [TRACK_STREAM] = KIND_KERNEL,   [TRACK_OPS] = KIND_OP,
        [TRACK_STEPS] = KIND_SUMMARY,     [TRACK_MODULES] = KIND_SUMMARY, [TRACK_SUMMARY] = KIND_SUMMARY,
        [TRACK_COUNTERS] = KIND_COUNTER,  [TRACK_OTHER] = KIND_OTHER,
    };
    const Track *track = &pile->builder->trace.tracks.items[thread->track];
    bool is_async = thread->lane == LANE_ASYNC;
    return (EventType){.name = label->name,
                       .category = label->category,
                       .process = track->process,
                       .kind = is_async ? KIND_ANNOTATION : kinds[track->role],
                       .flags = (is_async ? TYPE_ASYNC : 0) | (label->repaired ? TYPE_REPAIRED_TEXT : 0)};
}

bool pile_add_type(Pile *pile, uint64_t key, EventType type, const PileEvent *event, uint32_t *index, Error *err) {
    if (event->flags & EVENT_BAD_TIME) {
        type.flags &= ~(uint32_t)(TYPE_OP | TYPE_KERNEL_RUN | TYPE_GPU_WORK);
        type.step_class = CLASS_NONE;
        type.call = NULL;
    }
    type.flags |= TYPE_COPIED_ARGS | (event->flags & EVENT_HAS_END_ARGS ? TYPE_END_ARGS : 0);
    return builder_add_type(pile->builder, key, &type, index, err) && map_put(&pile->type_by_label, key, *index, err);
}

static uint64_t counter_key(const Label *label) {
    const char *id = label_trait(label, KEY_NAME);
    return hash_mix(hash_bytes(label->name, strlen(label->name)), hash_bytes(id, strlen(id)));
}

/* Maps each counter to the label of its series, or to SEVERAL_SERIES. */
#define SEVERAL_SERIES (MAP_MISSING - 1)
static bool find_series(const Pile *pile, const PileThread *thread, Map *series, Error *err) {
    for (size_t row = 0; row < thread->events.count; row++) {
        uint32_t label = thread->events.items[row].label;
        uint64_t key = counter_key(&pile->labels.items[label]);
        uint32_t known = map_get(series, key);
        if (known != label && !map_put(series, key, known == MAP_MISSING ? label : SEVERAL_SERIES, err))
            return false;
    }
    return true;
}

/* "memory", or with an id and several series "memory 7 heap". */
static bool describe_counter(const Label *label, const Map *series, Arena *scratch, EventType *type, Error *err) {
    const char *id = label_trait(label, KEY_NAME);
    bool has_several = map_get(series, counter_key(label)) == SEVERAL_SERIES;
    type->name = arena_printf(scratch, "%s%s%s%s%s", label->name, *id ? " " : "", id, has_several ? " " : "",
                              has_several ? label->category : "");
    type->value_name = label->category;
    type->category = "";
    return type->name || error_memory(err);
}

bool pile_type_events(Pile *pile, PileThread *thread, Describe *describe, Error *err) {
    const Track *track = &pile->builder->trace.tracks.items[thread->track];
    Map series = {0};
    bool ok = thread->lane != LANE_COUNTERS || find_series(pile, thread, &series, err);
    for (size_t row = 0; ok && row < thread->events.count; row++) {
        PileEvent *event = &thread->events.items[row];
        uint64_t key = pile_type_key(track, thread, event);
        if ((event->type = map_get(&pile->type_by_label, key)) != MAP_MISSING)
            continue;
        const Label *label = &pile->labels.items[event->label];
        EventType type = pile_default_type(pile, thread, label);
        Arena scratch = {0};
        ok = (thread->lane == LANE_COUNTERS ? describe_counter(label, &series, &scratch, &type, err)
                                            : !describe || thread->lane == LANE_ASYNC ||
                                                  describe(pile, label, track->role, &scratch, &type, err)) &&
             pile_add_type(pile, key, type, event, &event->type, err);
        arena_free(&scratch);
    }
    map_free(&series);
    return ok;
}

/* ---- Steps ---- */

bool pile_add_step(Pile *pile, const char *name, int64_t number, bool user_numbered, const PileThread *thread,
                   const PileEvent *marker, Error *err) {
    TraceBuilder *builder = pile->builder;
    Group group = {.name = name ? arena_copy(&builder->text, name) : NULL,
                   .id = (int32_t)builder->groups.count,
                   .user_numbered = user_numbered,
                   .named_root = marker != NULL,
                   .number = number,
                   .root_track = marker ? thread->track : 0,
                   .root_row = marker ? (uint32_t)(marker - thread->events.items) : 0};
    if (group.id == INT32_MAX - 1)
        return error_set(err, ERROR_LIMIT, "past a limit: a file may have 2 billion steps");
    return (group.name || error_memory(err)) && array_push(&builder->groups, group, err);
}

bool pile_take_stored_steps(Pile *pile, bool *found, Error *err) {
    int64_t bad_count = 0;
    for (size_t i = 0; i < pile->threads.count; i++) {
        PileThread *thread = &pile->threads.items[i];
        for (size_t row = 0; row < thread->events.count; row++) {
            PileEvent *event = &thread->events.items[row];
            if (!(event->flags & EVENT_HAS_OTHER_KEY))
                continue;
            *found = true;
            bad_count += event->other_key >= INT32_MAX;
            event->step = event->other_key < INT32_MAX ? (int32_t)event->other_key : NO_STEP;
        }
    }
    return builder_report(pile->builder, ISSUE_BAD_STEP_ID, bad_count, NULL, err);
}

static bool marker_before(const PileMarker *a, const PileMarker *b) { return span_before(a->span, b->span); }
DEFINE_SORT(sort_markers, PileMarker, marker_before)

bool pile_sort_markers(PileMarkers *markers, Error *err) { return sort_markers(markers->items, markers->count, err); }

void pile_follow_markers(const PileMarkers *markers, PileEvents *events) {
    for (size_t row = 0, next = 0; row < events->count; row++) {
        PileEvent *event = &events->items[row];
        while (next < markers->count && markers->items[next].span.start_ps <= event->start_ps)
            next++;
        event->step = next && event->start_ps < markers->items[next - 1].span.end_ps ? (int32_t)next - 1 : NO_STEP;
    }
}
