/* view.h: one host, opened for a trace viewer's answer. It holds one lease, and the source too once arguments are read.
 */
#pragma once

#include "analyzer/ingest/args.h"
#include "analyzer/store/index_groups.h"
#include "http/plugin/layout.h"
#include "http/server/request.h"

typedef struct {
    size_t offset, size; /* In View.labels; size is 0 until the type is met. */
} LabelPlace;

typedef struct {
    Cache *cache;
    const HostFile *file;
    Lease *lease;
    const Trace *trace;
    const TraceInfo *info;
    const SourceGroups *groups;
    Layout layout;
    LabelPlace *label_places; /* By type. */
    Buffer labels;
    Buffer plain_label, step_label; /* Scratch. */
    ArgReader *arg_reader;
    size_t group_hint;
} View;

/* Builds the index if need be, and again if it proves damaged. There is nothing to close after a failure. */
bool view_open(View *view, Cache *cache, const HostFile *file, Progress progress, LayoutStyle style, uint64_t first_pid,
               Error *err);
/* `failure` is why the work on it stopped, or NULL. A damaged index is discarded. */
void view_close(View *view, const Error *failure);

/* Its step as XProf has it, which is never an inferred one. */
static inline int32_t view_group(View *view, const Event *event) {
    return source_group(view->groups, event->id, event->step_id, &view->group_hint);
}

static inline const EventType *view_type(const View *view, const Event *event) {
    return &view->trace->types.items[event->type];
}

/* The event's name, valid until the next call. */
bool view_plain_label(View *view, const Event *event, const char **label, Error *err);

bool view_make_label(View *view, const Event *event, Bytes *label, Error *err);
/* The event's name as a quoted JSON string, valid until the next call. A type's is escaped once. */
static inline bool view_label(View *view, const Event *event, Bytes *label, Error *err) {
    LabelPlace place = view->label_places[event->type];
    if (UNLIKELY(!place.size))
        return view_make_label(view, event, label, err);
    *label = (Bytes){(const uint8_t *)view->labels.data + place.offset, place.size};
    return true;
}

/* The name of the step that the event starts, if it is shown under that name; else "". Valid until the next call. */
bool view_root_name(View *view, const Event *event, const char **name, Error *err);
/* Appends the name of a step as a JSON string, if the `steps` table has it. */
bool view_name_step(View *view, int32_t step_id, Buffer *out, Error *err);
/* As arg_reader_read. Messages name the file. */
bool view_args(View *view, const Event *event, const ArgList **args, Error *err);

/* Appends each of the host's import issues to a JSON list of strings, given without its brackets. */
bool view_add_warnings(View *view, Buffer *warnings, Error *err);
/* The same for our own timeline, which also shows inferred steps. */
bool view_add_own_warnings(View *view, Buffer *warnings, Error *err);
