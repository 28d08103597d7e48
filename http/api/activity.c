/* The route api/activity: how busy each process is over a window. */
#include <math.h>

#include "analyzer/base/parallel.h"
#include "analyzer/timeline/busy.h"
#include "http/api/api.h"
#include "http/api/json.h"
#include "http/api/timeline.h"

enum { MOST_BUCKETS = 4096, SHARE_DECIMALS = 4, SHARE_UNITS = 10000 };

typedef struct {
    const Trace *trace;
    ProcessList processes;
    Span window;
    size_t bucket_count;
    double *shares; /* Process after process. */
} Answer;

static bool measure_process(void *context, size_t task, int worker, Error *err) {
    (void)worker;
    const Answer *answer = context;
    TrackList tracks = answer->processes.items[task].tracks;
    BusyQuery query = {tracks.ids, tracks.count, answer->window, answer->bucket_count};
    return busy_measure(answer->trace, query, &answer->shares[task * answer->bucket_count], err);
}

static void write_processes(Buffer *out, const Answer *answer) {
    const double *share = answer->shares;
    buffer_puts(out, "{\"processes\":[");
    for (size_t i = 0; i < answer->processes.count; i++) {
        json_put_integer(out, i ? ",{\"id\":" : "{\"id\":", answer->processes.items[i].id);
        for (size_t bucket = 0; bucket < answer->bucket_count; bucket++, share++) {
            buffer_puts(out, bucket ? "," : ",\"busy\":[");
            buffer_decimal(out, llround(*share * SHARE_UNITS), SHARE_DECIMALS);
        }
        buffer_puts(out, "]}");
    }
    buffer_puts(out, "]}");
}

static bool answer_activity(const Request *request, View *view, Reply *reply, Error *err) {
    Answer answer = {.trace = view->trace};
    int64_t buckets;
    if (!timeline_window(request, &answer.window, err) ||
        !timeline_integer(request, "buckets", 1, MOST_BUCKETS, &buckets, err) ||
        !timeline_processes(request->arena, view, &answer.processes, err))
        return false;
    answer.bucket_count = (size_t)buckets;
    answer.shares = arena_new(request->arena, double, 1 + (answer.processes.count * answer.bucket_count));
    if (!(answer.shares || error_memory(err)) || !parallel_for(answer.processes.count, measure_process, &answer, err))
        return false;
    write_processes(reply_body(reply), &answer);
    return true;
}

bool api_activity(const Request *request, Reply *reply, Error *err) {
    return timeline_answer(request, answer_activity, reply, err);
}
