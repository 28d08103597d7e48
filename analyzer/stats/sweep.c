#include "analyzer/stats/sweep.h"

bool busy_add(BusyList *busy, Span span, Error *err) {
    Busy *last = busy->count ? array_last(busy) : NULL;
    Busy added = {span, last ? last->before_ps + span_length(last->span) : 0};
    if (!last || span.start_ps > last->span.end_ps)
        return array_push(busy, added, err);
    last->span = span_join(last->span, span);
    return true;
}

int64_t busy_before(const BusyList *busy, int64_t time_ps, size_t *hint) {
    size_t after = *hint;
    FIND_NEAR(after, busy->count, busy->items[after].span.start_ps >= time_ps);
    *hint = after;
    const Busy *last = after ? &busy->items[after - 1] : NULL;
    return last ? last->before_ps + min_i64(time_ps, last->span.end_ps) - last->span.start_ps : 0;
}

Sweep sweep_begin(PieceRange a, PieceRange b, const BusyList *busy, int64_t start_ps) {
    Sweep sweep = {.a = a, .b = b, .busy = busy, .now_ps = start_ps, .until_ps[CLASS_NONE] = INT64_MAX};
    for (int step_class = CLASS_NONE + 1; step_class <= CLASS_LAST_SWEPT; step_class++)
        sweep.until_ps[step_class] = INT64_MIN;
    return sweep;
}

/* No piece starts before `to_ps` that the sweep has not taken in. */
static void give_time(Sweep *sweep, int64_t to_ps, int64_t class_ps[CLASS_COUNT]) {
    for (int step_class = sweep->highest_class; sweep->now_ps < to_ps; step_class--) {
        int64_t end_ps = min_i64(to_ps, sweep->until_ps[step_class]), wait_ps = 0;
        if (end_ps <= sweep->now_ps) {
            sweep->highest_class -= step_class == sweep->highest_class;
            continue;
        }
        if (sweep->busy && (step_class <= CLASS_HOST || step_class == CLASS_INPUT_WAIT)) {
            int64_t before_ps = busy_before(sweep->busy, sweep->now_ps, &sweep->hint);
            wait_ps = busy_before(sweep->busy, end_ps, &sweep->hint) - before_ps;
        }
        sweep->wait_ps += wait_ps;
        class_ps[step_class] += end_ps - sweep->now_ps - wait_ps;
        sweep->now_ps = end_ps;
    }
}

void sweep_until(Sweep *sweep, int64_t end_ps, int64_t class_ps[CLASS_COUNT]) {
    PieceRange *a = &sweep->a, *b = &sweep->b;
    while (a->next != a->end || b->next != b->end) {
        bool from_a = b->next == b->end || (a->next != a->end && a->next->span.start_ps < b->next->span.start_ps);
        PieceRange *range = from_a ? a : b;
        const Piece *piece = range->next;
        if (piece->span.start_ps >= end_ps)
            break;
        range->next++;
        if (piece->step_class > CLASS_LAST_SWEPT)
            continue;
        int64_t *until_ps = &sweep->until_ps[piece->step_class];
        if (piece->span.start_ps > *until_ps) /* Otherwise it only prolongs its class. */
            give_time(sweep, piece->span.start_ps, class_ps);
        *until_ps = max_i64(*until_ps, piece->span.end_ps);
        sweep->highest_class = (int)max_i64(sweep->highest_class, piece->step_class);
    }
    give_time(sweep, end_ps, class_ps);
}
