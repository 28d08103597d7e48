/* trace_query.h: what a request to the streaming trace viewer asks for. */
#pragma once

#include "http/plugin/lane_scan.h"
#include "http/plugin/view.h"

typedef enum { QUERY_WINDOW, QUERY_SEARCH, QUERY_DETAILS } QueryKind;

typedef struct {
    QueryKind kind;
    Span window;
    int64_t resolution; /* Slots across the window; 0 for no thinning. */
    bool full_dma;
    bool full_args;
    bool is_plain; /* For viewers that cannot ask for details, and take each counter sample as an event. */
    Buffer
        label; /* The start of the JSON names that match: with the closing quote for details, without for a search. */
    int64_t dur_ps;
    uint64_t event_id;
} TraceQuery;

/* Whether it says `format=pb`. Other values are left over from other tools, and mean JSON. */
bool trace_query_wants_proto(const Request *request);

/* Free it after a failure too. */
bool trace_query_read(const Request *request, TraceQuery *query, Error *err);
void trace_query_free(TraceQuery *query);

/* What to read of one process. */
LaneQuery trace_query_for(const TraceQuery *query, const View *view, const Process *process);

/* `label` is from view_label. A window takes every name. */
static inline bool trace_query_takes_label(const TraceQuery *query, Bytes label) {
    return !query->label.size ||
           (label.size >= query->label.size && memcmp(label.data, query->label.data, query->label.size) == 0);
}
/* Whether the event has the times of a details request. */
bool trace_query_takes_times(const TraceQuery *query, const Event *event);
