/* The tool `trace_viewer@`: a window, a search or one event's details, over any number of hosts.
 * Hosts are written one after another, each with its own metadata, so one is open at a time. What depends on all of
 * them follows the events. */
#include "http/plugin/trace_streaming.h"

#include <inttypes.h>

#include "analyzer/base/text.h"
#include "http/plugin/trace_proto.h"
#include "http/plugin/trace_query.h"
#include "http/plugin/trace_slices.h"

enum { PIDS_PER_HOST = 1000 };

typedef struct {
    const Request *request;
    const Selection *selection;
    TraceQuery query;
    uint64_t pids_per_host;
    EventList list;
    TraceProto *proto; /* If there is one it takes the events, and the list has only its reply. */
    LaneScan scan;
    Error first_failure; /* Of a host that is missing. */

    size_t loaded_hosts;
    uint64_t slice_count, sample_count;
    Span span;
    bool has_tpu;
    Buffer warnings, frame, step_name;
} Answer;

/* The next event of the lane whose name the query takes, or NULL. */
static bool next_match(Answer *answer, View *view, const Event **event, Bytes *label, Error *err) {
    do {
        if (!reply_flush(answer->list.reply, err) || !lane_scan_next(&answer->scan, event, err))
            return false;
        if (!*event)
            return true;
        if (!view_label(view, *event, label, err))
            return false;
    } while (!trace_query_takes_label(&answer->query, *label));
    return true;
}

static bool write_thread(Answer *answer, SliceWriter *writer, const LaneGroup *group, const Lane *lane, Error *err) {
    View *view = writer->view;
    lane_scan_start(&answer->scan, view->trace, lane, trace_query_for(&answer->query, view, group->process));
    if (!answer->proto && !slice_writer_enter(writer, group->pid, lane->tid, err))
        return false;
    const Event *event;
    for (Bytes label; next_match(answer, view, &event, &label, err); answer->slice_count++) {
        if (!event)
            return !answer->proto || trace_proto_end_thread(answer->proto, group->pid, lane->tid, err);
        if (!(answer->proto ? trace_proto_add_event(answer->proto, event, err)
                            : slice_writer_put(writer, event, label, err)))
            return false;
    }
    return false;
}

static bool gather_counters(Answer *answer, View *view, Counters *counters, Error *err) {
    const Event *event;
    for (Bytes label; next_match(answer, view, &event, &label, err);) {
        if (!event)
            return counters_finish(counters, err);
        const char *plain = NULL;
        if (answer->proto && !view_plain_label(view, event, &plain, err))
            return false;
        if (!counters_add(counters, view, event, plain ? text_bytes(plain) : label, err))
            return false;
    }
    return false;
}

/* A thinned scan could lose a rare counter among the others of its track, so they are thinned here, by name. */
static bool write_counters(Answer *answer, View *view, const LaneGroup *group, const Lane *lane, Error *err) {
    LaneQuery query = trace_query_for(&answer->query, view, group->process);
    Counters counters = {.slot_ps = query.slot_ps};
    lane_scan_start(&answer->scan, view->trace, lane, (LaneQuery){.window = query.window});
    bool ok = gather_counters(answer, view, &counters, err) &&
              (answer->proto            ? trace_proto_add_counters(answer->proto, &counters, group->pid, err)
               : answer->query.is_plain ? counters_write_plain(&counters, &answer->list, group->pid, err)
                                        : counters_write(&counters, &answer->list, group->pid, err));
    answer->sample_count += counters.samples.count;
    counters_free(&counters);
    return ok;
}

static bool write_lanes(Answer *answer, View *view, Error *err) {
    SliceWriter writer = slice_writer(&answer->list, view, answer->query.full_args, NULL);
    bool ok =
        answer->proto ? trace_proto_add_host(answer->proto, view, err) : trace_json_metadata(&answer->list, view, err);
    for (size_t i = 0; ok && i < view->layout.groups.count; i++) {
        const LaneGroup *group = &view->layout.groups.items[i];
        for (const Lane *lane = group->lanes; ok && lane < group->lanes + group->lane_count; lane++)
            ok = lane->is_counters ? write_counters(answer, view, group, lane, err)
                                   : write_thread(answer, &writer, group, lane, err);
        ok = ok && (!answer->proto || trace_proto_end_process(answer->proto, group->pid, err));
    }
    slice_writer_free(&writer);
    return ok;
}

/* The viewer reads the event from the end of the array. The arguments are read before anything is written, so that
 * a source that has changed can still be answered with a status. */
static bool write_details(Answer *answer, View *view, const Event *event, Error *err) {
    const LaneGroup *group = layout_find(&view->layout, view->trace, event->track);
    const Track *track = &view->trace->tracks.items[event->track];
    if (!group || track->role == TRACK_COUNTERS || view_type(view, event)->flags & TYPE_HIDDEN ||
        !trace_query_takes_times(&answer->query, event))
        return true;
    Bytes label;
    if (!view_label(view, event, &label, err))
        return false;
    if (!trace_query_takes_label(&answer->query, label))
        return true;
    const ArgList *args;
    SliceWriter writer = slice_writer(&answer->list, view, true, &answer->frame);
    bool ok = view_args(view, event, &args, err) && view_name_step(view, event->step_id, &answer->step_name, err) &&
              trace_json_metadata(&answer->list, view, err) &&
              slice_writer_enter(&writer, group->pid, track->view_id, err) &&
              slice_writer_put(&writer, event, label, err);
    slice_writer_free(&writer);
    answer->slice_count++;
    return ok;
}

static bool find_details(Answer *answer, View *view, Error *err) {
    Scan *scan = scan_new(err);
    if (!scan)
        return false;
    const Event *event;
    bool ok = scan_find(scan, view->trace, answer->query.event_id, &event, err) &&
              (!event || write_details(answer, view, event, err));
    scan_free(scan);
    return ok;
}

static bool write_view(Answer *answer, View *view, Error *err) {
    answer->loaded_hosts++;
    answer->span = span_join(answer->span, view->info->span);
    answer->has_tpu |= view->info->device_type == DEVICE_TPU;
    return view_add_warnings(view, &answer->warnings, err) &&
           (answer->query.kind == QUERY_DETAILS ? find_details(answer, view, err) : write_lanes(answer, view, err));
}

static void note_missing(Answer *answer, const HostFile *file, const Error *reason) {
    if (answer->first_failure.kind == ERROR_NONE)
        answer->first_failure = *reason;
    Buffer subject = {0};
    buffer_printf(&subject, "host %s is missing", file->name);
    trace_json_warning(&answer->warnings, buffer_text(&subject), reason->message);
    answer->warnings.failed |= subject.failed;
    buffer_free(&subject);
}

static bool write_host(Answer *answer, size_t position, Error *err) {
    const HostFile *file = answer->selection->hosts[position];
    Reply *reply = answer->list.reply;
    View view;
    if (!view_open(&view, answer->request->cache, file, reply_progress(reply), LAYOUT_STREAMING,
                   answer->pids_per_host * (position + 1), err)) {
        note_missing(answer, file, err);
        return reply_flush(reply, err);
    }
    bool ok = write_view(answer, &view, err);
    view_close(&view, ok ? NULL : err);
    return ok;
}

static bool write_hosts(Answer *answer, Error *err) {
    size_t count = answer->selection->count;
    bool is_details = answer->query.kind == QUERY_DETAILS;
    if (!selection_index(answer->selection, answer->request->cache, reply_progress(answer->list.reply), err))
        return false;
    for (size_t i = 0; i < count && !(is_details && answer->slice_count); i++)
        if (!write_host(answer, i, err))
            return false;
    if (!answer->loaded_hosts) {
        *err = answer->first_failure;
        return count > 1 ? error_context(err, "none of the %zu hosts can be read", count) : false;
    }
    return !is_details || answer->slice_count ||
           error_set(err, ERROR_NOT_FOUND,
                     "no event has this name, start, duration and unique_id; if the trace has changed, load it again");
}

static void write_ending(Answer *answer) {
    Buffer *out = answer->list.out;
    Span span = span_exists(answer->span) ? answer->span : (Span){0, 0};
    buffer_puts(out, "],\"codeLink\":\"\",\"useNewBackend\":false,\"filteredByVisibility\":true,"
                     "\"details\":[{\"name\":\"mpmd_pipeline_view\",\"value\":false}");
    if (answer->has_tpu)
        buffer_printf(out, ",{\"name\":\"full_dma\",\"value\":%s}", answer->query.full_dma ? "true" : "false");
    buffer_puts(out, "],\"fullTimespan\":[");
    buffer_decimal(out, span.start_ps, 9);
    buffer_putc(out, ',');
    buffer_decimal(out, span.end_ps, 9);
    buffer_printf(out,
                  "],\"returnedEventsSize\":%" PRIu64 ",\"showCounterMessage\":\"\",\"totalCounterEvents\":%" PRIu64
                  ",\"stackFrames\":{",
                  answer->slice_count + answer->sample_count, answer->sample_count);
    if (answer->frame.size || answer->frame.failed)
        trace_json_wrap(out, "\"1\":{\"name\":", &answer->frame, "}");
    buffer_putc(out, '}');
    if (answer->step_name.size)
        trace_json_wrap(out, ",\"stepName\":", &answer->step_name, "");
    trace_json_wrap(out, ",\"warnings\":[", &answer->warnings, "]}");
}

static void answer_free(Answer *answer) {
    trace_query_free(&answer->query);
    trace_proto_free(answer->proto);
    lane_scan_free(&answer->scan);
    buffer_free(&answer->warnings);
    buffer_free(&answer->frame);
    buffer_free(&answer->step_name);
}

static bool send_json(Answer *answer, Reply *reply, Error *err) {
    answer->list = trace_json_open(reply);
    if (!write_hosts(answer, err))
        return false;
    write_ending(answer);
    return true;
}

static bool add_proto_details(const Answer *answer, Error *err) {
    return trace_proto_add_detail(answer->proto, "mpmd_pipeline_view", false, err) &&
           (!answer->has_tpu || trace_proto_add_detail(answer->proto, "full_dma", answer->query.full_dma, err));
}

static bool send_proto(Answer *answer, bool is_whole, Reply *reply, Error *err) {
    answer->list.reply = reply;
    answer->proto = trace_proto_new(!is_whole, err);
    return answer->proto && write_hosts(answer, err) && (is_whole || add_proto_details(answer, err)) &&
           trace_proto_send(answer->proto, answer->span, reply, err);
}

bool trace_streaming_answer(const Request *request, const Selection *selection, Reply *reply, Error *err) {
    Answer answer = {.request = request, .selection = selection, .pids_per_host = PIDS_PER_HOST, .span = SPAN_NONE};
    bool ok =
        trace_query_read(request, &answer.query, err) &&
        (trace_query_wants_proto(request) && answer.query.kind != QUERY_DETAILS ? send_proto(&answer, false, reply, err)
                                                                                : send_json(&answer, reply, err));
    answer_free(&answer);
    return ok;
}

bool trace_streaming_whole_proto(const Request *request, const Selection *selection, Reply *reply, Error *err) {
    Answer answer = {
        .request = request, .selection = selection, .query = {.window = SPAN_ALL, .full_dma = true}, .span = SPAN_NONE};
    bool ok = send_proto(&answer, true, reply, err);
    answer_free(&answer);
    return ok;
}
