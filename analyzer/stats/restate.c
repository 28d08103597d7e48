#include "analyzer/stats/restate.h"

#include "analyzer/base/parallel.h"
#include "analyzer/base/sort.h"
#include "analyzer/model/cursor.h"
#include "analyzer/stats/derived.h"
#include "analyzer/stats/restate_plan.h"

enum { NO_SCOPE = 0, MOST_SCOPES = 64, FLUSH_SLICES = 1024 };

/* A slice that the next event may still extend. */
typedef struct {
    size_t slice;
    int64_t scope;
} OpenSlice;

typedef struct Lane {
    TrackWriter *writer; /* NULL when the lane is followed only to know where others must break. */
    Slices slices;
    ARRAY(OpenSlice) open;       /* By level. */
    struct Lane *broken_with[2]; /* Lanes whose slices end when this one's outermost does. */
} Lane;

typedef struct {
    TraceBuilder *builder;
    const Restatements *list;
    Plans plans;
    size_t tasks_each; /* With 2, one has the scopes and ops of a restatement, and the other the rest. */
} Work;

typedef struct {
    const Work *work;
    Lane lanes[RESTATE_TRACKS];
    bool bridges_gaps;           /* Outside any step, a TPU's slice does not reach over a long gap. */
    int64_t scopes[MOST_SCOPES]; /* Of the event in hand, outermost first. */
    size_t scope_count, scope_hints[MOST_SCOPES];
} Restater;

const char *restated_name(Restated which) {
    static const char *const names[] = {"Framework Name Scope", "Framework Ops", "XLA Modules", "XLA Ops",
                                        "Source code"};
    return names[which];
}

/* A viewer cannot tell which of two equal slices is on top, so each that equals its parent loses a nanosecond more. */
static void stagger(Lane *lane, size_t level) {
    Slice *slices = lane->slices.items;
    int64_t most_ps = span_length(slices[array_last(&lane->open)->slice].span) / 1000 * 1000 - 1000, cut_ps = 0;
    Span above = slices[lane->open.items[level].slice].span;
    while (++level < lane->open.count) {
        Span *span = &slices[lane->open.items[level].slice].span;
        cut_ps += cut_ps < most_ps && span->start_ps == above.start_ps && span->end_ps == above.end_ps ? 1000 : 0;
        above = *span;
        span->end_ps -= cut_ps;
    }
}

static void close_from(Lane *lane, size_t level) {
    if (lane->open.count > level + 1)
        stagger(lane, level);
    lane->open.count = min_size(lane->open.count, level);
    for (size_t i = 0; level == 0 && i < COUNT_OF(lane->broken_with) && lane->broken_with[i]; i++)
        close_from(lane->broken_with[i], 0);
}

static bool flush(Lane *lane, bool last, Error *err) {
    size_t count = lane->slices.count;
    lane->slices.count = 0;
    return !lane->writer || derived_write_slices(lane->writer, lane->slices.items, count, last, err);
}

static bool extends(const Restater *restater, const Slice *slice, int64_t open_scope, const Sighting *event,
                    int64_t scope) {
    return slice->step == event->step && (scope == open_scope || scope == NO_SCOPE || open_scope == NO_SCOPE) &&
           (restater->bridges_gaps || event->step != NO_STEP ||
            event->span.start_ps - slice->span.end_ps <= 2 * span_length(slice->span));
}

static bool add_levels(Restater *restater, Lane *lane, const uint32_t *types, size_t count, const int64_t *scopes,
                       const Sighting *event, Error *err) {
    size_t level = 0;
    for (; level < min_size(count, lane->open.count); level++) {
        const OpenSlice *open = &lane->open.items[level];
        Slice *slice = &lane->slices.items[open->slice];
        if (slice->type != types[level] ||
            !extends(restater, slice, open->scope, event, scopes ? scopes[level] : NO_SCOPE))
            break;
        slice->span.end_ps = max_i64(slice->span.end_ps, event->span.end_ps);
    }
    close_from(lane, level);
    if ((level == 0 && lane->slices.count >= FLUSH_SLICES && !flush(lane, false, err)) ||
        !array_reserve(&lane->open, count, err) || !array_reserve(&lane->slices, lane->slices.count + count, err))
        return false;
    for (; level < count; level++) {
        lane->open.items[lane->open.count++] = (OpenSlice){lane->slices.count, scopes ? scopes[level] : NO_SCOPE};
        lane->slices.items[lane->slices.count++] = (Slice){event->span, types[level], event->step};
    }
    return true;
}

static bool scope_before(const ScopeParent *a, const ScopeParent *b) { return a->id < b->id; }
DEFINE_SORT(sort_scopes, ScopeParent, scope_before)

/* Scopes are 1 + their id here, as in VALUE_SCOPE. Ids come from a counter, so the search starts near the last one. */
static int64_t parent_scope(const TraceBuilder *builder, int64_t scope, size_t *hint) {
    int64_t id = (int64_t)((uint64_t)scope - 1);
    const ScopeParent *scopes = builder->scopes.items;
    FIND_NEAR(*hint, builder->scopes.count, scopes[*hint].id >= id);
    bool found = *hint < builder->scopes.count && scopes[*hint].id == id;
    return found ? (int64_t)((uint64_t)scopes[*hint].parent_id + 1) : NO_SCOPE;
}

static void find_scopes(Restater *restater, int64_t scope) {
    int64_t inner_first[MOST_SCOPES];
    size_t count = 0;
    for (; scope != NO_SCOPE && count < MOST_SCOPES; count++) {
        inner_first[count] = scope;
        scope = parent_scope(restater->work->builder, scope, &restater->scope_hints[count]);
    }
    for (size_t i = 0; i < count; i++)
        restater->scopes[i] = inner_first[count - 1 - i];
    restater->scope_count = count;
}

static bool restate_event(void *context, const Sighting *event, Error *err) {
    Restater *restater = context;
    /* A module's break must come before the lanes that it breaks are extended, and a scope's likewise. */
    static const Restated order[] = {RESTATE_MODULES, RESTATE_HLO, RESTATE_SCOPES, RESTATE_OPS, RESTATE_SOURCE};
    const Plans *plans = &restater->work->plans;
    const Plan *plan = &plans->by_type.items[event->type];
    if (plan->counts[RESTATE_MODULES] || plan->counts[RESTATE_HLO])
        find_scopes(restater, event->value);
    for (size_t i = 0; i < COUNT_OF(order); i++) {
        Restated which = order[i];
        size_t count = plan->counts[which];
        bool scoped = which == RESTATE_MODULES ? restater->scope_count > 0
                                               : which == RESTATE_HLO && restater->scope_count == count;
        if (count && (restater->lanes[which].writer || which == RESTATE_MODULES) &&
            !add_levels(restater, &restater->lanes[which], &plans->types.items[plan->first[which]], count,
                        scoped ? restater->scopes : NULL, event, err))
            return false;
    }
    return true;
}

static bool open_sources(const Work *work, const Restatement *job, Cursor *cursor, Error *err) {
    if (job->stream != NO_TRACK)
        return cursor_add_track(cursor, job->stream, err);
    for (uint32_t i = 0; i < work->builder->trace.tracks.count; i++) {
        const Track *track = &work->builder->trace.tracks.items[i];
        if (track->process == job->process && !track->derived && track->role != TRACK_COUNTERS &&
            !cursor_add_track(cursor, i, err))
            return false;
    }
    return true;
}

static bool restate(void *context, size_t task, int worker, Error *err) {
    const Work *work = context;
    const Restatement *job = &work->list->items[task / work->tasks_each];
    Restater restater = {.work = work, .bridges_gaps = job->stream != NO_TRACK};
    Lane *lanes = restater.lanes;
    Cursor cursor = {.builder = work->builder, .columns = SIGHTING_COLUMNS, .wanted = work->plans.is_restated.items};
    (void)worker;
    lanes[RESTATE_SCOPES].broken_with[0] = &lanes[RESTATE_OPS];
    lanes[RESTATE_MODULES].broken_with[0] = &lanes[RESTATE_SCOPES];
    lanes[RESTATE_MODULES].broken_with[1] = &lanes[RESTATE_HLO];
    bool ok = true, wanted = false;
    for (Restated which = 0; ok && which < RESTATE_TRACKS; which++) {
        if ((work->tasks_each == 2 && (which <= RESTATE_OPS) != (task % 2 == 0)) || job->tracks[which] == NO_TRACK)
            continue;
        lanes[which].writer = track_writer_new(work->builder, job->tracks[which], err);
        ok = lanes[which].writer != NULL;
        wanted |= work->plans.used[which];
    }
    ok = ok && (!wanted || open_sources(work, job, &cursor, err)) &&
         cursor_visit_shorter_first(&cursor, restate_event, &restater, err);
    if (ok && job->stream == NO_TRACK)
        close_from(&lanes[RESTATE_SCOPES], 0); /* XProf staggers a TPU's last scopes, but not a GPU's. */
    for (Restated which = 0; which < RESTATE_TRACKS; which++) {
        ok = ok && flush(&lanes[which], true, err);
        track_writer_free(lanes[which].writer);
        array_free(&lanes[which].slices);
        array_free(&lanes[which].open);
    }
    cursor_free(&cursor);
    return ok;
}

bool restate_all(TraceBuilder *builder, const Restatements *list, Error *err) {
    /* A TPU's cores have about equal work. Of a GPU's streams one has most, and is split to keep two threads busy. */
    bool is_even = builder->info.device_type == DEVICE_TPU && list->count >= (size_t)parallel_threads();
    Work work = {.builder = builder, .list = list, .tasks_each = is_even || parallel_threads() == 1 ? 1 : 2};
    bool ok = !list->count || (sort_scopes(builder->scopes.items, builder->scopes.count, err) &&
                               plans_make(builder, &work.plans, err) &&
                               parallel_for(work.tasks_each * list->count, restate, &work, err));
    plans_free(&work.plans);
    return ok;
}
