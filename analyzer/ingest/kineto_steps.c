/* A step is a host event "ProfilerStep#N". Work on any thread belongs to the step in which it starts. */
#include "analyzer/base/sort.h"
#include "analyzer/ingest/kineto.h"
#include "analyzer/model/track_writer.h"

typedef struct {
    Span span;
    const PileThread *thread;
    const PileEvent *event;
} Marker;
typedef ARRAY(Marker) Markers;

static bool marker_before(const Marker *a, const Marker *b) { return span_before(a->span, b->span); }
DEFINE_SORT(sort_markers, Marker, marker_before)

static bool is_host_thread(const Pile *pile, const PileThread *thread) {
    return thread->events.count && pile->builder->trace.tracks.items[thread->track].role == TRACK_THREAD;
}

static bool find_markers(const Kineto *kineto, Markers *markers, Error *err) {
    const Pile *pile = kineto->pile;
    for (size_t i = 0; i < pile->threads.count; i++) {
        const PileThread *thread = &pile->threads.items[i];
        for (size_t row = 0, count = is_host_thread(pile, thread) ? thread->events.count : 0; row < count; row++) {
            const PileEvent *event = &thread->events.items[row];
            if (kineto->roles.items[event->label] == ROLE_STEP && event->dur_ps &&
                !array_push(markers, ((Marker){pile_span(event), thread, event}), err))
                return false;
        }
    }
    return sort_markers(markers->items, markers->count, err);
}

/* Leaves a marker for each step. Processes that were merged into one file each mark the same step. */
static bool add_steps(Pile *pile, Markers *markers, Error *err) {
    size_t kept = 0;
    for (size_t i = 0; i < markers->count; i++) {
        Marker marker = markers->items[i], *last = kept ? &markers->items[kept - 1] : NULL;
        const char *name = pile->labels.items[marker.event->label].name;
        if (last && marker.span.start_ps < last->span.end_ps &&
            text_equal(name, array_last(&pile->builder->groups)->name)) {
            last->span = span_join(last->span, marker.span);
            continue;
        }
        int64_t number = pile_number(name, -1);
        if (!pile_add_step(pile, name, number < 0 ? (int64_t)kept : number, number >= 0, marker.thread, marker.event,
                           err))
            return false;
        markers->items[kept++] = marker;
    }
    markers->count = kept;
    return true;
}

static void assign_steps(const Markers *markers, PileEvents *events) {
    for (size_t row = 0, next = 0; row < events->count; row++) {
        PileEvent *event = &events->items[row];
        while (next < markers->count && markers->items[next].span.start_ps <= event->start_ps)
            next++;
        event->step = next && event->start_ps < markers->items[next - 1].span.end_ps ? (int32_t)next - 1 : NO_STEP;
    }
}

bool kineto_find_steps(Kineto *kineto, Error *err) {
    Pile *pile = kineto->pile;
    Markers markers = {0};
    bool ok = find_markers(kineto, &markers, err) && add_steps(pile, &markers, err);
    for (size_t i = 0; ok && markers.count && i < pile->threads.count; i++)
        if (is_host_thread(pile, &pile->threads.items[i]))
            assign_steps(&markers, &pile->threads.items[i].events);
    array_free(&markers);
    return ok;
}
