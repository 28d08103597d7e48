/* Links between the events of a pile: along flows, and from launches to what they launched. */
#include "analyzer/base/sort.h"
#include "analyzer/ingest/pile_stages.h"
#include "analyzer/model/link_block.h"

typedef struct {
    uint64_t key, id;
    int64_t time_ps;
    Phase phase;
} Point;
typedef ARRAY(Point) Points;

static bool point_before(const Point *a, const Point *b) {
    if (a->key != b->key)
        return a->key < b->key;
    return a->time_ps != b->time_ps ? a->time_ps < b->time_ps : a->phase < b->phase;
}
DEFINE_SORT(sort_points, Point, point_before)

static uint64_t first_id(const Pile *pile, const PileThread *thread) {
    return pile->builder->trace.tracks.items[thread->track].first_id;
}

/* ---- Flows ---- */

typedef ARRAY(size_t) Rows;

/* The row of the slice that a flow's point belongs to, or the number of rows. `open` holds the slices that have started
 * and may not have ended, and `*next` is the first that has not started. */
static size_t bind_point(const PileEvents *events, const PileEvent *point, Rows *open, size_t next) {
    size_t first;
    if (point->flags & (EVENT_BINDS_NEXT | EVENT_BINDS_EXACTLY)) {
        int64_t dur_ps = point->flags & EVENT_BINDS_EXACTLY ? point->dur_ps : INT64_MAX;
        FIND_FIRST(first, next,
                   events->items[first].start_ps == point->start_ps && events->items[first].dur_ps <= dur_ps);
        return first;
    }
    while (open->count && pile_span(&events->items[*array_last(open)]).end_ps < point->start_ps)
        open->count--;
    return open->count ? *array_last(open) : events->count;
}

static bool bind_thread(const Pile *pile, PileThread *thread, Points *points, Error *err) {
    const EventType *types = pile->builder->trace.types.items;
    PileEvents *events = &thread->events;
    Rows open = {0};
    bool ok = true;
    for (size_t i = 0, next = 0; ok && i < thread->flows.count; i++) {
        const PileEvent *point = &thread->flows.items[i];
        for (; ok && next < events->count && events->items[next].start_ps <= point->start_ps; next++)
            if (pile_span(&events->items[next]).end_ps >= point->start_ps &&
                !(types[events->items[next].type].flags & TYPE_HIDDEN))
                ok = array_push(&open, next, err);
        size_t row = bind_point(events, point, &open, next);
        if (!ok || row == events->count || point->flags & EVENT_BAD_TIME)
            continue;
        PileEvent *slice = &events->items[row];
        if (slice->phase == PHASE_SLICE && !(slice->flags & (EVENT_LAUNCHES | EVENT_LAUNCHED))) {
            slice->phase = point->phase; /* A slice shows one arrow, and has a link for each. */
            slice->key = point->key;
        }
        ok =
            array_push(points, ((Point){point->key, first_id(pile, thread) + row, point->start_ps, point->phase}), err);
    }
    array_free(&open);
    return ok;
}

/* An id may be used again once its flow has ended. */
bool pile_link_flows(Pile *pile, Error *err) {
    Trace *trace = &pile->builder->trace;
    Points points = {0};
    ChunkBuffer *block = chunk_buffer_new(err);
    bool ok = block != NULL;
    for (size_t i = 0; ok && i < pile->threads.count; i++)
        ok = pile->threads.items[i].track == NOT_PLACED || bind_thread(pile, &pile->threads.items[i], &points, err);
    ok = ok && sort_points(points.items, points.count, err);
    for (size_t i = 1; ok && i < points.count; i++) {
        const Point *from = &points.items[i - 1], *to = from + 1;
        if (from->key == to->key && from->phase != PHASE_FLOW_END && to->phase != PHASE_FLOW_START &&
            from->id != to->id)
            ok = link_block_add(trace, block, from->id, to->id, err);
    }
    ok = ok && link_block_flush(trace, block, err);
    array_free(&points);
    chunk_buffer_free(block);
    return ok;
}

/* ---- Launches ---- */

typedef struct {
    uint64_t key, id;
} End;
typedef ARRAY(End) Ends;

static bool end_before(const End *a, const End *b) { return a->key < b->key; }
DEFINE_SORT(sort_ends, End, end_before)

static bool gather(const Pile *pile, uint8_t flag, Ends *ends, Error *err) {
    for (size_t i = 0; i < pile->threads.count; i++) {
        const PileThread *thread = &pile->threads.items[i];
        for (size_t row = 0; thread->track != NOT_PLACED && row < thread->events.count; row++)
            if (thread->events.items[row].flags & flag &&
                !array_push(ends, ((End){thread->events.items[row].key, first_id(pile, thread) + row}), err))
                return false;
    }
    return sort_ends(ends->items, ends->count, err);
}

bool pile_link_launches(const Pile *pile, Error *err) {
    Trace *trace = &pile->builder->trace;
    Ends launches = {0}, work = {0};
    ChunkBuffer *block = chunk_buffer_new(err);
    bool ok = block && gather(pile, EVENT_LAUNCHED, &work, err) &&
              (!work.count || gather(pile, EVENT_LAUNCHES, &launches, err));
    for (size_t i = 0, launch = 0; ok && i < work.count; i++) {
        while (launch < launches.count && launches.items[launch].key < work.items[i].key)
            launch++;
        if (launch < launches.count && launches.items[launch].key == work.items[i].key)
            ok = link_block_add(trace, block, launches.items[launch].id, work.items[i].id, err);
    }
    ok = ok && link_block_flush(trace, block, err);
    array_free(&launches);
    array_free(&work);
    chunk_buffer_free(block);
    return ok;
}
