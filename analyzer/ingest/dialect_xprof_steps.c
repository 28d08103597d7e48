/* TensorFlow and XProf group events before they convert them, and leave each its `group_id`. JAX does not, and the
 * links that grouping follows are gone: there an event is in the step in which it starts, and GPU work in that of its
 * launch. */
#include <inttypes.h>

#include "analyzer/base/decimal.h"
#include "analyzer/base/text.h"
#include "analyzer/ingest/dialect_xprof.h"
#include "analyzer/ingest/pile_origins.h"
#include "analyzer/model/stored_groups.h"

static bool step_number(const Label *label, int64_t *number) {
    uint64_t bits = 0;
    bool has_one = decimal_integer(text_bytes(label_trait(label, KEY_STEP_NUM)), &bits);
    *number = (int64_t)bits;
    return has_one;
}

/* ---- Steps that came with the trace ---- */

static bool name_stored_steps(Pile *pile, const PileThread *thread, Error *err) {
    TraceBuilder *builder = pile->builder;
    for (size_t row = 0; row < thread->events.count; row++) {
        const PileEvent *event = &thread->events.items[row];
        const Label *label = &pile->labels.items[event->label];
        const char *name = builder->trace.types.items[event->type].step_name;
        int64_t number;
        if (event->step == NO_STEP || (!*name && !label_has(label, KEY_STEP_NUM)))
            continue;
        if (!array_push(&builder->groups, group_stored(event->step, name, step_number(label, &number) ? &number : NULL),
                        err))
            return false;
    }
    return true;
}

/* The host's markers come first, since only they have the user's numbers. */
static bool list_stored_steps(Pile *pile, Error *err) {
    for (int on_host = 1; on_host >= 0; on_host--)
        for (size_t i = 0; i < pile->threads.count; i++) {
            const PileThread *thread = &pile->threads.items[i];
            if ((pile_process_kind(pile, thread) == PROCESS_HOST) == on_host && !name_stored_steps(pile, thread, err))
                return false;
        }
    return builder_merge_stored_groups(pile->builder, err);
}

/* ---- Steps by time ---- */

/* Leaves out the markers that are inside another. */
static bool find_host_markers(const Pile *pile, PileMarkers *markers, Error *err) {
    for (size_t i = 0; i < pile->threads.count; i++) {
        const PileThread *thread = &pile->threads.items[i];
        for (size_t row = 0; pile_role(pile, thread) == TRACK_THREAD && row < thread->events.count; row++) {
            const PileEvent *event = &thread->events.items[row];
            if (label_has(&pile->labels.items[event->label], KEY_STEP_NUM) && event->dur_ps &&
                !array_push(markers, ((PileMarker){pile_span(event), thread, event}), err))
                return false;
        }
    }
    if (!pile_sort_markers(markers, err))
        return false;
    size_t kept = 0;
    for (size_t i = 0; i < markers->count; i++)
        if (!kept || !span_contains(markers->items[kept - 1].span, markers->items[i].span))
            markers->items[kept++] = markers->items[i];
    markers->count = kept;
    return true;
}

static bool add_host_steps(Pile *pile, const PileMarkers *markers, Error *err) {
    for (size_t i = 0; i < markers->count; i++) {
        const PileMarker *marker = &markers->items[i];
        const Label *label = &pile->labels.items[marker->event->label];
        int64_t number;
        bool numbered = step_number(label, &number);
        number = numbered ? number : (int64_t)i;
        if (!pile_add_step(pile, arena_printf(&pile->text, "%s %" PRId64, label->name, number), number, numbered,
                           marker->thread, marker->event, err))
            return false;
    }
    for (size_t i = 0; i < pile->threads.count; i++)
        if (pile_role(pile, &pile->threads.items[i]) == TRACK_THREAD)
            pile_follow_markers(markers, &pile->threads.items[i].events);
    return true;
}

static bool list_launches(const Pile *pile, Origins *launches, Error *err) {
    for (size_t i = 0; i < pile->threads.count; i++) {
        const PileThread *thread = &pile->threads.items[i];
        for (size_t row = 0; pile_role(pile, thread) == TRACK_THREAD && row < thread->events.count; row++) {
            const PileEvent *event = &thread->events.items[row];
            if (event->flags & EVENT_HAS_KEY && !array_push(launches, ((Origin){event->key, .step = event->step}), err))
                return false;
        }
    }
    return origins_sort(launches, err);
}

static bool follow_launches(Pile *pile, Error *err) {
    Origins launches = {0};
    bool ok = list_launches(pile, &launches, err);
    for (size_t i = 0; ok && i < pile->threads.count; i++) {
        PileThread *thread = &pile->threads.items[i];
        for (size_t row = 0, hint = 0; pile_role(pile, thread) == TRACK_STREAM && row < thread->events.count; row++) {
            PileEvent *event = &thread->events.items[row];
            const Origin *launch = event->flags & EVENT_HAS_KEY ? origins_find(&launches, event->key, &hint) : NULL;
            if (launch)
                event->step = launch->step;
        }
    }
    array_free(&launches);
    return ok;
}

/* ---- TPUs ---- */

static bool is_core_steps(const Pile *pile, const PileThread *thread) {
    return pile_role(pile, thread) == TRACK_STEPS && pile_process_kind(pile, thread) == PROCESS_TPU;
}

static bool follow_core_steps(Pile *pile, const PileThread *steps, Error *err) {
    PileMarkers markers = {0};
    bool ok = true;
    for (size_t row = 0; ok && row < steps->events.count; row++)
        ok = array_push(&markers, ((PileMarker){.span = pile_span(&steps->events.items[row])}), err);
    for (size_t i = 0; ok && i < pile->threads.count; i++) {
        PileThread *thread = &pile->threads.items[i];
        if (thread->process == steps->process && thread->lane != LANE_COUNTERS)
            pile_follow_markers(&markers, &thread->events);
    }
    array_free(&markers);
    return ok;
}

/* The nth step of every core is one step. It is the host's nth too if both have as many, and otherwise the host's
 * markers are dropped. */
static bool find_tpu_steps(Pile *pile, PileMarkers *host_markers, Error *err) {
    size_t count = 0;
    for (size_t i = 0; i < pile->threads.count; i++) {
        const PileThread *thread = &pile->threads.items[i];
        if (!is_core_steps(pile, thread))
            continue;
        count = max_size(count, thread->events.count);
        if (!follow_core_steps(pile, thread, err))
            return false;
    }
    if (!count || count == host_markers->count)
        return true;
    host_markers->count = 0;
    for (size_t i = 0; i < count; i++)
        if (!pile_add_step(pile, arena_printf(&pile->text, "%zu", i), (int64_t)i, false, NULL, NULL, err))
            return false;
    return true;
}

bool xprof_find_steps(Pile *pile, Error *err) {
    PileMarkers markers = {0};
    bool stored = false;
    if (!pile_take_stored_steps(pile, &stored, err))
        return false;
    bool ok = stored ? list_stored_steps(pile, err)
                     : find_host_markers(pile, &markers, err) && find_tpu_steps(pile, &markers, err) &&
                           (!markers.count || (add_host_steps(pile, &markers, err) && follow_launches(pile, err)));
    array_free(&markers);
    return ok;
}
