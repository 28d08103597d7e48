/* layout.h: the processes and threads under which a trace viewer shows a trace's tracks. */
#pragma once

#include "analyzer/base/buffer.h"
#include "analyzer/model/trace.h"

typedef enum {
    LAYOUT_STREAMING, /* Counters belong to no thread, and what is empty is left out. */
    LAYOUT_WHOLE,     /* Every track is a thread. */
} LayoutStyle;

/* The tracks that are drawn as one thread, or the counter tracks of one process. */
typedef struct {
    uint32_t tid;
    bool is_counters;
    const uint32_t *tracks; /* In the trace's order. The first names the thread. */
    size_t track_count;
} Lane;

typedef struct {
    const Process *process;
    uint64_t pid;
    const Lane *lanes; /* Counters first, then ascending by tid. */
    size_t lane_count;
} LaneGroup;

typedef struct {
    LayoutStyle style;
    ARRAY(LaneGroup) groups; /* Ascending by pid. */
    ARRAY(Lane) lanes;
    ARRAY(uint32_t) tracks;
    uint64_t event_count;
} Layout;

/* `first_pid` is added to every process's own. The layout borrows `trace`; free it after a failure too. */
bool layout_build(Layout *layout, const Trace *trace, LayoutStyle style, uint64_t first_pid, Error *err);
void layout_free(Layout *layout);

/* The group that shows a track in the streaming layout, or NULL. */
const LaneGroup *layout_find(const Layout *layout, const Trace *trace, uint32_t track);
