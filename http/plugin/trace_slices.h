/* trace_slices.h: writes plain, flow and async events in the streaming form. This is the timeline's inner loop. */
#pragma once

#include "http/plugin/trace_json.h"

/* These four hold for the binary form too. */
static inline bool slice_is_async(const View *view, const Event *event) {
    return event->flow != FLOW_NONE && view_type(view, event)->flags & TYPE_ASYNC;
}
uint64_t slice_host_hash(const View *view);
/* Hosts reuse flow ids, and an arrow must not join two of them. This one is below 2^53, so it survives a double. */
uint64_t slice_flow_id(uint64_t host_hash, const Event *event);
/* NULL if the flow's category has no name. */
const char *slice_category_name(const Event *event);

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
