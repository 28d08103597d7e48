/* The route api/area: the time in a part of the timeline, by name and by stack. */
#include "analyzer/timeline/area.h"

#include "http/api/api.h"
#include "http/api/json.h"
#include "http/api/timeline.h"

enum { MOST_NAMES = 1000 };

static bool write_area(Reply *reply, const Area *area, Error *err) {
    Buffer *out = reply_body(reply);
    json_put_integer(out, "{\"event_count\":", (int64_t)area->event_count);
    json_put_integer(out, ",\"name_count\":", (int64_t)area->names.count);
    buffer_printf(out, ",\"is_flame_cut\":%s,\"names\":[", area->is_flame_cut ? "true" : "false");
    for (size_t i = 0; i < min_size(area->names.count, MOST_NAMES); i++) {
        const AreaName *name = &area->names.items[i];
        json_put_text(out, i ? ",{\"name\":" : "{\"name\":", name->name);
        json_put_integer(out, ",\"occurrences\":", name->occurrences);
        json_put_integer(out, ",\"total_ps\":", name->total_ps);
        json_put_integer(out, ",\"self_ps\":", name->self_ps);
        buffer_putc(out, '}');
    }
    buffer_puts(out, "],\"flame\":[");
    for (size_t i = 0; i < area->flame.count; i++) {
        const FlameNode *node = &area->flame.items[i];
        json_put_text(out, i ? ",{\"name\":" : "{\"name\":", node->name);
        json_put_integer(out, ",\"parent\":", node->parent);
        json_put_integer(out, ",\"occurrences\":", node->occurrences);
        json_put_integer(out, ",\"total_ps\":", node->total_ps);
        buffer_putc(out, '}');
        if (!reply_flush(reply, err))
            return false;
    }
    buffer_puts(out, "]}");
    return true;
}

static bool answer(const Request *request, View *view, Reply *reply, Error *err) {
    Span window;
    TrackList tracks;
    Area area = {0};
    bool ok = timeline_window(request, &window, err) && timeline_tracks(request, view->trace, SIZE_MAX, &tracks, err) &&
              area_measure(view->trace, tracks.ids, tracks.count, window, reply_while_wanted(reply), &area, err) &&
              write_area(reply, &area, err);
    area_free(&area);
    return ok;
}

bool api_area(const Request *request, Reply *reply, Error *err) { return timeline_answer(request, answer, reply, err); }
