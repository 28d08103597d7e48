/* trace_slices.h: writes plain, flow and async events in the streaming form. This is the timeline's inner loop. */
#pragma once

#include "http/plugin/trace_json.h"

typedef struct {
    EventList *list;
    View *view;
    bool full_args; /* Instead of `uid`. */
    Buffer *frame;  /* As for trace_args_write; the event then refers to frame 1. */
    uint64_t host_hash;
    uint64_t pid;
    Buffer head; /* The lane's trace_json_lane_head. */
} SliceWriter;

SliceWriter slice_writer(EventList *list, View *view, bool full_args, Buffer *frame);
void slice_writer_free(SliceWriter *writer);

/* Says where the events that follow belong. */
bool slice_writer_enter(SliceWriter *writer, uint64_t pid, uint32_t tid, Error *err);
/* `label` is from view_label. The caller flushes. */
bool slice_writer_put(SliceWriter *writer, const Event *event, Bytes label, Error *err);
