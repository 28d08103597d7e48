#include "http/plugin/trace_json.h"

#include <inttypes.h>

EventList trace_json_open(Reply *reply) {
    EventList list = {.reply = reply, .out = reply_body(reply)};
    buffer_puts(list.out, "{\"displayTimeUnit\":\"ns\",\"metadata\":{\"highres-ticks\":true},\"traceEvents\":[");
    return list;
}

void trace_json_lane_head(Buffer *out, uint64_t pid, uint32_t tid) {
    buffer_puts(out, "{\"pid\":");
    buffer_uint(out, pid);
    buffer_puts(out, ",\"tid\":");
    buffer_uint(out, tid);
    buffer_puts(out, ",\"name\":");
}

/* Appends "FIRST" SEPARATOR "SECOND" as one JSON string. */
static void write_joined(Buffer *out, const char *first, const char *separator, const char *second) {
    Buffer joined = {0};
    buffer_printf(&joined, "%s%s%s", first, separator, second);
    buffer_json_string(out, buffer_text(&joined));
    out->failed |= joined.failed;
    buffer_free(&joined);
}

/* The viewers take the host for a details request from the start of the process's name. */
static void write_process(EventList *list, const View *view, const LaneGroup *group) {
    Buffer *out = list->out;
    trace_json_separate(list);
    buffer_printf(out, "{\"pid\":%" PRIu64 ",\"name\":\"process_name\",\"ph\":\"M\",\"args\":{\"name\":", group->pid);
    if (view->layout.style == LAYOUT_STREAMING) {
        write_joined(out, view->file->name, " ", group->process->name);
        buffer_printf(out, "},\"thread_count\":%zu},", group->lane_count - group->lanes[0].is_counters);
    } else {
        buffer_json_string(out, group->process->name);
        buffer_puts(out, "}},");
    }
    buffer_printf(
        out, "{\"pid\":%" PRIu64 ",\"name\":\"process_sort_index\",\"ph\":\"M\",\"args\":{\"sort_index\":%" PRIu64 "}}",
        group->pid, group->pid);
}

static void write_thread(EventList *list, LayoutStyle style, uint64_t pid, uint32_t tid, const char *name) {
    Buffer *out = list->out;
    trace_json_separate(list);
    if (*name || style == LAYOUT_STREAMING) {
        trace_json_lane_head(out, pid, tid);
        buffer_puts(out, "\"thread_name\",\"ph\":\"M\",\"args\":{\"name\":");
        buffer_json_string(out, name);
        buffer_puts(out, "}},");
    }
    trace_json_lane_head(out, pid, tid);
    buffer_puts(out, "\"thread_sort_index\",\"ph\":\"M\",\"args\":{\"sort_index\":");
    buffer_uint(out, tid);
    buffer_puts(out, "}}");
}

bool trace_json_metadata(EventList *list, const View *view, Error *err) {
    for (size_t i = 0; i < view->layout.groups.count; i++) {
        const LaneGroup *group = &view->layout.groups.items[i];
        write_process(list, view, group);
        for (const Lane *lane = group->lanes; lane < group->lanes + group->lane_count; lane++) {
            if (!lane->is_counters)
                write_thread(list, view->layout.style, group->pid, lane->tid,
                             view->trace->tracks.items[lane->tracks[0]].name);
            if (!reply_flush(list->reply, err))
                return false;
        }
    }
    return true;
}

void trace_json_warning(Buffer *warnings, const char *subject, const char *message) {
    if (warnings->size)
        buffer_putc(warnings, ',');
    write_joined(warnings, subject, ": ", message);
}

void trace_json_wrap(Buffer *out, const char *before, const Buffer *part, const char *after) {
    buffer_puts(out, before);
    buffer_append(out, part->data, part->size);
    buffer_puts(out, after);
    out->failed |= part->failed;
}
