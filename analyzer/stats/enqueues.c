#include "analyzer/stats/enqueues.h"

#include "analyzer/base/text.h"
#include "analyzer/model/cursor.h"

static bool is_enqueue(const EventType *type) {
    return type->step_class == CLASS_TO_DEVICE && *type->op.name && text_starts(type->op.type, "InfeedEnqueue");
}

static bool measure_thread(const TraceBuilder *builder, uint32_t track, Enqueues *enqueues, Error *err) {
    Cursor cursor = {.builder = builder, .columns = COLUMN_BIT(COLUMN_TYPE)};
    Span last = SPAN_NONE;
    bool ok = cursor_add_track(&cursor, track, err);
    for (const Place *place; ok && (ok = cursor_next(&cursor, &place, err)) && place;) {
        if (!is_enqueue(&builder->trace.types.items[place_type(place)]))
            continue;
        if (span_exists(last)) {
            enqueues->busy_ps += (double)span_length(last);
            enqueues->span_ps += (double)(place->span.start_ps - last.start_ps);
        }
        last = place->span;
    }
    cursor_free(&cursor);
    return ok;
}

bool enqueues_measure(const TraceBuilder *builder, Enqueues *enqueues, Error *err) {
    bool has_any = false, ok = true;
    *enqueues = (Enqueues){0};
    for (size_t i = 0; !has_any && i < builder->trace.types.count; i++)
        has_any = is_enqueue(&builder->trace.types.items[i]);
    for (uint32_t i = 0; has_any && ok && i < builder->trace.tracks.count; i++)
        ok = builder->trace.tracks.items[i].role != TRACK_THREAD || measure_thread(builder, i, enqueues, err);
    return ok;
}
