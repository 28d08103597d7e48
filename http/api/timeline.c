#include "http/api/timeline.h"

#include <inttypes.h>
#include <stdlib.h>

#include "analyzer/timeline/slices.h"
#include "http/api/json.h"
#include "http/plugin/selection.h"

bool timeline_answer(const Request *request, HostHandler *handler, Reply *reply, Error *err) {
    Selection selection;
    View view;
    if (!selection_read(request, &selection, err))
        return false;
    if (selection.count > 1)
        return error_set(err, ERROR_USAGE, "this route answers for one host; name one of the %zu in host, such as %s",
                         selection.count, selection.hosts[0]->name);
    if (!view_open(&view, request->cache, selection.hosts[0], reply_progress(reply), LAYOUT_STREAMING, 0, err))
        return false;
    bool ok = handler(request, &view, reply, err);
    view_close(&view, ok ? NULL : err);
    return ok;
}

bool timeline_integer(const Request *request, const char *name, int64_t least, int64_t most, int64_t *value,
                      Error *err) {
    *value = least;
    return (*request_text(request, name) || error_set(err, ERROR_USAGE, "%s is missing", name)) &&
           request_integer(request, name, least, most, value, err);
}

bool timeline_window(const Request *request, Span *window, Error *err) {
    const int64_t most_ps = TIMELINE_MOST_PS - 1;
    return timeline_integer(request, "start_ps", -most_ps, most_ps, &window->start_ps, err) &&
           timeline_integer(request, "end_ps", -most_ps, most_ps, &window->end_ps, err) &&
           (span_exists(*window) || error_set(err, ERROR_USAGE, "end_ps is before start_ps"));
}

bool timeline_tracks(const Request *request, const Trace *trace, size_t most, TrackList *tracks, Error *err) {
    const char *list = request_text(request, "tracks");
    bool *is_listed = arena_new(request->arena, bool, trace->tracks.count + 1);
    *tracks = (TrackList){.ids = arena_new(request->arena, uint32_t, strlen(list) / 2 + 1)};
    if (!tracks->ids || !is_listed)
        return error_memory(err);
    char *end = NULL;
    for (const char *next = list; !end || *end; next = end + 1) {
        uint64_t id = strtoull(next, &end, 10);
        if (*next < '0' || *next > '9' || (*end && *end != ','))
            return error_set(err, ERROR_USAGE, "tracks takes ids with commas between, not '%.100s'", list);
        if (id >= trace->tracks.count || !trace_shows_track(trace, &trace->tracks.items[id]))
            return error_set(err, ERROR_NOT_FOUND, "this host's timeline has no track %" PRIu64, id);
        if (!is_listed[id])
            tracks->ids[tracks->count++] = (uint32_t)id;
        is_listed[id] = true;
    }
    return tracks->count <= most ||
           error_set(err, ERROR_USAGE, "tracks takes at most %zu ids, not %zu", most, tracks->count);
}

static ShownProcess show_group(const Trace *trace, const LaneGroup *group, uint32_t *ids) {
    size_t count = 0;
    for (const Lane *lane = group->lanes; lane < group->lanes + group->lane_count; lane++)
        for (size_t i = 0; i < lane->track_count; i++)
            if (trace_shows_track(trace, &trace->tracks.items[lane->tracks[i]]))
                ids[count++] = lane->tracks[i];
    return (ShownProcess){(uint32_t)(group->process - trace->processes.items), {ids, count}};
}

bool timeline_processes(Arena *arena, const View *view, ProcessList *processes, Error *err) {
    static const Side sides[] = {SIDE_DEVICE, SIDE_HOST};
    const Layout *layout = &view->layout;
    uint32_t *ids = arena_new(arena, uint32_t, layout->tracks.count + 1);
    *processes = (ProcessList){.items = arena_new(arena, ShownProcess, layout->groups.count + 1)};
    if (!ids || !processes->items)
        return error_memory(err);
    for (size_t side = 0; side < COUNT_OF(sides); side++) {
        for (size_t i = 0; i < layout->groups.count; i++) {
            if (process_side(layout->groups.items[i].process) != sides[side])
                continue;
            ShownProcess shown = show_group(view->trace, &layout->groups.items[i], ids);
            ids += shown.tracks.count;
            processes->items[processes->count] = shown;
            processes->count += shown.tracks.count > 0;
        }
    }
    return true;
}

bool timeline_reference_members(Buffer *out, View *view, const Event *event, Error *err) {
    Bytes label;
    if (!view_label(view, event, &label, err))
        return false;
    json_put_integer(out, "\"id\":", (int64_t)event->id);
    json_put_integer(out, ",\"track\":", event->track);
    json_put_integer(out, ",\"row\":", event->depth);
    json_put_integer(out, ",\"start_ps\":", event->start_ps);
    json_put_integer(out, ",\"dur_ps\":", event->dur_ps);
    buffer_puts(out, ",\"label\":");
    buffer_append(out, label.data, label.size);
    return true;
}

bool timeline_reference(Buffer *out, const char *before, View *view, const Event *event, Error *err) {
    buffer_puts(out, before);
    if (event->id == NO_EVENT) {
        buffer_puts(out, "null");
        return true;
    }
    buffer_putc(out, '{');
    bool ok = timeline_reference_members(out, view, event, err);
    buffer_putc(out, '}');
    return ok;
}
