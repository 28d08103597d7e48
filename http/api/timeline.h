/* timeline.h: what the routes of the timeline share. */
#pragma once

#include "http/plugin/view.h"

typedef bool HostHandler(const Request *request, View *view, Reply *reply, Error *err);
/* Opens the one host that the request names, or its run's only one, and answers from it. */
bool timeline_answer(const Request *request, HostHandler *handler, Reply *reply, Error *err);

/* As request_integer, but the value must be there. */
bool timeline_integer(const Request *request, const char *name, int64_t least, int64_t most, int64_t *value,
                      Error *err);
/* Reads `start_ps` and `end_ps`. */
bool timeline_window(const Request *request, Span *window, Error *err);

typedef struct {
    uint32_t *ids; /* In the request's arena. Each is a track that timelines show, and is there once. */
    size_t count;
} TrackList;
/* Reads `tracks`. */
bool timeline_tracks(const Request *request, const Trace *trace, size_t most, TrackList *tracks, Error *err);

typedef struct {
    uint32_t id;
    TrackList tracks; /* At least one, in the order in which they are drawn. */
} ShownProcess;
typedef struct {
    ShownProcess *items;
    size_t count;
} ProcessList;
/* The processes that have something to draw, devices first. */
bool timeline_processes(Arena *arena, const View *view, ProcessList *processes, Error *err);

/* Appends `before`, and then the event as a reference, or null if its id is NO_EVENT. */
bool timeline_reference(Buffer *out, const char *before, View *view, const Event *event, Error *err);
/* The members of a reference, without its braces. */
bool timeline_reference_members(Buffer *out, View *view, const Event *event, Error *err);
