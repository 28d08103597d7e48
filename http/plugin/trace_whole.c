/* The tool `trace_viewer`: the events of one host with all their arguments, as plain Chrome trace JSON. */
#include "analyzer/base/text.h"
#include "http/plugin/lane_scan.h"
#include "http/plugin/trace_args.h"
#include "http/plugin/trace_json.h"
#include "http/plugin/trace_query.h"
#include "http/plugin/trace_streaming.h"

static bool write_event(EventList *list, View *view, uint64_t pid, uint32_t tid, const Event *event, Error *err) {
    Buffer *out = list->out;
    Bytes label;
    if (!view_label(view, event, &label, err))
        return false;
    trace_json_separate(list);
    trace_json_lane_head(out, pid, tid);
    buffer_append(out, label.data, label.size);
    buffer_puts(out, ",\"ts\":");
    trace_json_time(out, event->start_ps);
    if (event->dur_ps) {
        buffer_puts(out, ",\"ph\":\"X\",\"dur\":");
        trace_json_time(out, event->dur_ps);
    } else {
        buffer_puts(out, ",\"ph\":\"i\",\"s\":\"t\"");
    }
    if (!trace_args_write(out, view, event, NULL, err))
        return false;
    buffer_putc(out, '}');
    return reply_flush(list->reply, err);
}

static bool write_lane(EventList *list, View *view, LaneScan *scan, uint64_t pid, const Lane *lane, Error *err) {
    /* XProf names this thread here, and leaves its slices to the streaming form. */
    if (text_equal(view->trace->tracks.items[lane->tracks[0]].name, "Async XLA Ops"))
        return true;
    lane_scan_start(scan, view->trace, lane, (LaneQuery){.window = SPAN_ALL});
    for (const Event *event; lane_scan_next(scan, &event, err);) {
        if (!event)
            return true;
        if (!write_event(list, view, pid, lane->tid, event, err))
            return false;
    }
    return false;
}

static bool write_events(EventList *list, View *view, Error *err) {
    LaneScan scan = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < view->layout.groups.count; i++) {
        const LaneGroup *group = &view->layout.groups.items[i];
        for (size_t j = 0; ok && j < group->lane_count; j++)
            ok = write_lane(list, view, &scan, group->pid, &group->lanes[j], err);
    }
    lane_scan_free(&scan);
    return ok;
}

static bool write_document(Reply *reply, View *view, Error *err) {
    Buffer warnings = {0};
    EventList list = trace_json_open(reply);
    bool ok = view_add_warnings(view, &warnings, err) && trace_json_metadata(&list, view, err) &&
              write_events(&list, view, err);
    trace_json_separate(&list);
    buffer_puts(list.out, "{}]");
    if (warnings.size)
        trace_json_wrap(list.out, ",\"warnings\":[", &warnings, "]");
    buffer_putc(list.out, '}');
    buffer_free(&warnings);
    return ok;
}

bool trace_whole_answer(const Request *request, const Selection *selection, Reply *reply, Error *err) {
    if (selection->count > 1)
        return error_set(err, ERROR_USAGE, "trace_viewer shows one host, not %zu; name one, as in host=%s",
                         selection->count, selection->hosts[0]->name);
    if (trace_query_wants_proto(request))
        return trace_streaming_whole_proto(request, selection, reply, err);
    View view;
    if (!view_open(&view, request->cache, selection->hosts[0], reply_progress(reply), LAYOUT_WHOLE, 0, err))
        return false;
    bool ok = write_document(reply, &view, err);
    view_close(&view, ok ? NULL : err);
    return ok;
}
