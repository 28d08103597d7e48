/* event.h: one event of a built trace, and its arguments. */
#pragma once

#include <string.h>

#include "analyzer/model/trace.h"

#define NO_EVENT UINT64_MAX
enum { NO_STEP = -1 };

/* A flow is an arrow on a timeline, through the events that share a category and an id. */
typedef enum { FLOW_NONE, FLOW_END, FLOW_START, FLOW_MIDDLE } FlowDirection;
enum { FLOW_CATEGORY_LAUNCH = 9 };

typedef struct {
    uint64_t id;        /* Unique on its host, and the same whenever the file is indexed. */
    uint64_t parent_id; /* Or NO_EVENT. */
    int64_t start_ps, dur_ps, self_ps;
    uint32_t track, type;
    int32_t step_id; /* Or NO_STEP. */
    int32_t depth;   /* Its row within the track. Slices of one row never overlap. */
    bool linked_from_parent;
    FlowDirection flow;
    uint32_t flow_category; /* The profiler's context type, below 64. */
    uint64_t flow_id;
    uint64_t source_offset; /* Where the source keeps its arguments, or 0. */
    int64_t values[VALUE_COUNT];
} Event;

static inline bool trace_shows_event(const Trace *trace, const Event *event) {
    return trace_shows_track(trace, &trace->tracks.items[event->track]) &&
           !(trace->types.items[event->type].flags & TYPE_HIDDEN);
}

static inline double event_counter_value(const Event *event) {
    double value;
    memcpy(&value, &event->values[VALUE_COUNTER], sizeof value);
    return value;
}

typedef enum { ARG_INT, ARG_UINT, ARG_DOUBLE, ARG_TEXT, ARG_BYTES } ArgKind;

typedef struct {
    const char *key;
    ArgKind kind;
    union {
        int64_t integer;
        uint64_t natural;
        double real;
        const char *text; /* Valid UTF-8. */
        Bytes bytes;
    };
} Arg;

typedef ARRAY(Arg) ArgList;
