/* trace_json.h: the pieces of trace JSON that the two trace tools share. */
#pragma once

#include "http/plugin/view.h"

/* The `traceEvents` array being written. */
typedef struct {
    Reply *reply;
    Buffer *out;
    bool started;
} EventList;

/* Writes the document up to the first event. */
EventList trace_json_open(Reply *reply);

/* Makes way for one more element. */
static inline void trace_json_separate(EventList *list) {
    if (list->started)
        buffer_putc(list->out, ',');
    list->started = true;
}

/* In microseconds, exactly. */
static inline void trace_json_time(Buffer *out, int64_t time_ps) { buffer_decimal(out, time_ps, 6); }

/* Appends `{"pid":PID,"tid":TID,"name":`, which is the same for all the events of a lane. */
void trace_json_lane_head(Buffer *out, uint64_t pid, uint32_t tid);

/* Names and orders every process and thread of the view. */
bool trace_json_metadata(EventList *list, const View *view, Error *err);

/* Adds "SUBJECT: MESSAGE" to a list of strings that is kept without its brackets. */
void trace_json_warning(Buffer *warnings, const char *subject, const char *message);
/* Appends `before`, the contents of `part`, and `after`. */
void trace_json_wrap(Buffer *out, const char *before, const Buffer *part, const char *after);
