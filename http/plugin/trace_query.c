#include "http/plugin/trace_query.h"

#include <math.h>

#include "analyzer/base/text.h"

/* As in XProf, whose viewer loads a smaller host whole. */
enum { LEAST_THINNED_EVENTS = 500000 };

static int64_t to_integer(long double value) {
    return value >= 0x1p63L ? INT64_MAX : value <= -0x1p63L ? INT64_MIN : (int64_t)value;
}

static bool read_ps(const Request *request, const char *name, int64_t *time_ps, Error *err) {
    long double time_ms;
    if (!request_number(request, name, &time_ms, err))
        return false;
    *time_ps = to_integer(roundl(time_ms * 1e9L));
    return true;
}

static bool read_count(const Request *request, const char *name, int64_t *count, Error *err) {
    long double value;
    if (!request_number(request, name, &value, err))
        return false;
    *count = to_integer(value);
    return value >= 0 || error_set(err, ERROR_USAGE, "%s must be a number that is not negative", name);
}

static bool read_window(const Request *request, TraceQuery *query, Error *err) {
    Span *window = &query->window;
    long double start_ms;
    if (!request_number(request, "start_time_ms", &start_ms, err) ||
        !read_ps(request, "end_time_ms", &window->end_ps, err) ||
        !read_count(request, "resolution", &query->resolution, err))
        return false;
    /* XProf multiplies as doubles and drops the fraction, so its window may start 1 ps early, and ours does too. */
    window->start_ps = *request_text(request, "start_time_ms")
                           ? min_i64(to_integer(roundl(start_ms * 1e9L)), to_integer((double)start_ms * 1e9))
                           : INT64_MIN;
    if (!window->end_ps)
        window->end_ps = INT64_MAX;
    return span_exists(*window) || error_set(err, ERROR_USAGE, "end_time_ms must not be less than start_time_ms");
}

static bool read_details(const Request *request, TraceQuery *query, Error *err) {
    int64_t id;
    if (!read_ps(request, "start_time_ms", &query->window.start_ps, err) ||
        !read_ps(request, "duration_ms", &query->dur_ps, err) || !read_count(request, "unique_id", &id, err))
        return false;
    query->event_id = (uint64_t)id;
    return true;
}

/* An event may have no name, and is then asked for by its other parameters alone. */
static bool asks_for_details(const Request *request) {
    return *request_text(request, "event_name") ||
           (*request_text(request, "unique_id") && *request_text(request, "duration_ms") &&
            !*request_text(request, "end_time_ms") && !*request_text(request, "resolution") &&
            !*request_text(request, "search_prefix"));
}

bool trace_query_wants_proto(const Request *request) { return text_equal(request_text(request, "format"), "pb"); }

bool trace_query_read(const Request *request, TraceQuery *query, Error *err) {
    *query = (TraceQuery){.window = SPAN_ALL, .full_dma = request_switch(request, "full_dma")};
    query->full_args = query->is_plain = request_switch(request, "plain");
    const char *prefix = request_text(request, "search_prefix");
    if (asks_for_details(request)) {
        query->kind = QUERY_DETAILS;
        query->full_args = true;
        buffer_json_string(&query->label, request_text(request, "event_name"));
        return query->label.failed ? error_memory(err) : read_details(request, query, err);
    }
    if (!*prefix)
        return read_window(request, query, err);
    query->kind = QUERY_SEARCH;
    query->full_args |= request_switch(request, "search_metadata");
    buffer_json_string(&query->label, prefix);
    if (query->label.failed)
        return error_memory(err);
    query->label.size--;
    return true;
}

void trace_query_free(TraceQuery *query) { buffer_free(&query->label); }

/* Rounded down, so that a slice one slot wide is never too short. */
static int64_t slot_ps(const TraceQuery *query, const View *view) {
    Span shown = {max_i64(query->window.start_ps, view->info->span.start_ps),
                  min_i64(query->window.end_ps, view->info->span.end_ps)};
    bool thins = view->layout.event_count >= LEAST_THINNED_EVENTS;
    if (!query->resolution || !thins || !span_exists(shown))
        return 0;
    uint64_t slot = ((uint64_t)shown.end_ps - (uint64_t)shown.start_ps) / (uint64_t)query->resolution;
    return slot > INT64_MAX ? INT64_MAX : (int64_t)slot;
}

LaneQuery trace_query_for(const TraceQuery *query, const View *view, const Process *process) {
    LaneQuery lane = {.window = query->window, .slot_ps = slot_ps(query, view)};
    if (process->kind == PROCESS_TPU || process->kind == PROCESS_SPARSE_CORE)
        lane.middles = query->full_dma ? MIDDLES_UNTHINNED : MIDDLES_DROPPED;
    return lane;
}

static uint64_t distance(int64_t a, int64_t b) { return a > b ? (uint64_t)a - (uint64_t)b : (uint64_t)b - (uint64_t)a; }

/* A viewer holds times as doubles and converts them twice, so the last three bits of a large one may be wrong.
 * The 1 ps is the length under which an instant is shown. */
bool trace_query_takes_times(const TraceQuery *query, const Event *event) {
    uint64_t rounding = (distance(event->start_ps, 0) >> 50) + (distance(event->dur_ps, 0) >> 50);
    return distance(query->window.start_ps, event->start_ps) <= rounding + (rounding > 0) &&
           distance(query->dur_ps, event->dur_ps) <= rounding + (rounding > 0) + (event->dur_ps == 0);
}
