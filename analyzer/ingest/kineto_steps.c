/* A step is a host event "ProfilerStep#N". Work on any thread belongs to the step in which it starts. */
#include "analyzer/ingest/kineto.h"

static bool find_markers(const Kineto *kineto, PileMarkers *markers, Error *err) {
    const Pile *pile = kineto->pile;
    for (size_t i = 0; i < pile->threads.count; i++) {
        const PileThread *thread = &pile->threads.items[i];
        for (size_t row = 0, count = pile_role(pile, thread) == TRACK_THREAD ? thread->events.count : 0; row < count;
             row++) {
            const PileEvent *event = &thread->events.items[row];
            if (kineto->roles.items[event->label] == ROLE_STEP && event->dur_ps &&
                !array_push(markers, ((PileMarker){pile_span(event), thread, event}), err))
                return false;
        }
    }
    return pile_sort_markers(markers, err);
}

/* Leaves a marker for each step. Processes that were merged into one file each mark the same step. */
static bool add_steps(Pile *pile, PileMarkers *markers, Error *err) {
    size_t kept = 0;
    for (size_t i = 0; i < markers->count; i++) {
        PileMarker marker = markers->items[i], *last = kept ? &markers->items[kept - 1] : NULL;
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

bool kineto_find_steps(Kineto *kineto, Error *err) {
    Pile *pile = kineto->pile;
    PileMarkers markers = {0};
    bool ok = find_markers(kineto, &markers, err) && add_steps(pile, &markers, err);
    for (size_t i = 0; ok && markers.count && i < pile->threads.count; i++)
        if (pile_role(pile, &pile->threads.items[i]) == TRACK_THREAD)
            pile_follow_markers(&markers, &pile->threads.items[i].events);
    array_free(&markers);
    return ok;
}
