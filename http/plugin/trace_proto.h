/* trace_proto.h: the binary form of the trace tools: XProf's TraceDataResponse, in one zstd frame.
 * The frame must state the message's size, so nothing is sent until the message is whole. It is written straight to
 * the wire format, in arrays that spill to disk, since a tree of messages would take tens of times the room. */
#pragma once

#include "http/plugin/trace_counters.h"

typedef struct TraceProto TraceProto;

/* Without `with_serials`, events carry no id for a details request. */
TraceProto *trace_proto_new(bool with_serials, Error *err);
void trace_proto_free(TraceProto *proto);

/* Names the host's processes and threads. The events that follow are of this view. */
bool trace_proto_add_host(TraceProto *proto, View *view, Error *err);

/* Adds an event to the thread being read, which trace_proto_end_thread then names. */
bool trace_proto_add_event(TraceProto *proto, const Event *event, Error *err);
bool trace_proto_end_thread(TraceProto *proto, uint64_t pid, uint32_t tid, Error *err);
/* After a process's last thread. */
bool trace_proto_end_process(TraceProto *proto, uint64_t pid, Error *err);

/* Between threads. `counters` is finished, and its labels are plain text. */
bool trace_proto_add_counters(TraceProto *proto, const Counters *counters, uint64_t pid, Error *err);

/* A checkbox of the viewer. */
bool trace_proto_add_detail(TraceProto *proto, const char *name, bool value, Error *err);

/* `span` is that of the whole trace, or SPAN_NONE. */
bool trace_proto_send(TraceProto *proto, Span span, Reply *reply, Error *err);
