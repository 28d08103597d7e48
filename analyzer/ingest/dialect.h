/* dialect.h: what a producer means by its processes, threads and events. Each is a file, listed in pile_finish.c.
 *
 * A dialect gets a settled pile. It gives every thread that has events a track, and every event a type. It may also
 * set steps, mark launches, and fill in the builder's `info`; the count and type of the devices follow from the
 * processes. */
#pragma once

#include "analyzer/ingest/pile.h"

typedef struct {
    const char *format;               /* For `hosts`. */
    bool (*claims)(const Pile *pile); /* Asked before the pile has settled. */
    bool (*interpret)(Pile *pile, Error *err);
    /* Its captures are short, so a time far from the others is a fault of the profiler. */
    bool is_brief;
} Dialect;

extern const Dialect dialect_kineto, dialect_graph, dialect_xprof, dialect_plain;

/* Where a thread is drawn. Placements with the same `kind` and `id` share a process, which takes the first's name. */
typedef struct {
    ProcessKind kind;
    int64_t id; /* A device's number; otherwise anything that tells processes apart. */
    const char *process_name, *track_name;
    TrackRole role;
} Placement;

/* Adds a thread that the source does not have, and takes over its events unless it fails. The earlier ones may move. */
bool pile_add_thread(Pile *pile, PileThread thread, uint32_t *index, Error *err);

/* Under the source's own names, as a host's thread, async work or counters. */
Placement pile_default_place(const Pile *pile, const PileThread *thread);
/* Adds the thread's track, and its process if that is new. The names are copied; NULL means that memory ran out. */
bool pile_place(Pile *pile, PileThread *thread, Placement placement, Error *err);

/* Finds or adds the process alone. */
bool pile_place_process(Pile *pile, Placement placement, uint32_t *index, Error *err);
/* Of a placed thread's track. One without events has none, and counts as TRACK_OTHER. */
static inline TrackRole pile_role(const Pile *pile, const PileThread *thread) {
    return thread->events.count ? pile->builder->trace.tracks.items[thread->track].role : TRACK_OTHER;
}
/* Of its process, likewise. */
static inline ProcessKind pile_process_kind(const Pile *pile, const PileThread *thread) {
    const Trace *trace = &pile->builder->trace;
    return thread->events.count ? trace->processes.items[trace->tracks.items[thread->track].process].kind
                                : PROCESS_OTHER;
}
bool pile_has_role(const Pile *pile, TrackRole role);

/* Fills in `type`, which comes with its name, category, process and the kind that suits its track. What it points to
 * need only last as long as `scratch`. */
typedef bool Describe(const Pile *pile, const Label *label, TrackRole role, Arena *scratch, EventType *type,
                      Error *err);
/* Types the events of a placed thread, asking once for each process, role and label. `describe` may be NULL, and is
 * not asked about async events or counters. */
bool pile_type_events(Pile *pile, PileThread *thread, Describe *describe, Error *err);
/* The type that pile_type_events starts from. */
EventType pile_default_type(const Pile *pile, const PileThread *thread, const Label *label);

/* Adds the step with the next id, which is the count of those before. `marker` may be NULL; else it is an event of
 * `thread`, whose type has TYPE_STEP_MARKER and TYPE_NAMED_ROOT. A step without a marker on the host spans only its
 * work on the GPUs. The name is copied. */
bool pile_add_step(Pile *pile, const char *name, int64_t number, bool user_numbered, const PileThread *thread,
                   const PileEvent *marker, Error *err);

/* Gives each event the step that its `group_id` names, and sets `*found` if any has one. */
bool pile_take_stored_steps(Pile *pile, bool *found, Error *err);

/* An event that spans a step. */
typedef struct {
    Span span;
    const PileThread *thread;
    const PileEvent *event;
} PileMarker;
typedef ARRAY(PileMarker) PileMarkers;

bool pile_sort_markers(PileMarkers *markers, Error *err);
/* Puts each event into the step in which it starts. The nth of the sorted markers is that of step n. */
void pile_follow_markers(const PileMarkers *markers, PileEvents *events);

/* For a dialect whose types depend on more than the label. The key is what pile_type_events would use, to be mixed
 * with the rest; `type_by_label` has the types that were added. Events with a bad time are kept out of statistics. */
static inline uint64_t pile_type_key(const Track *track, const PileThread *thread, const PileEvent *event) {
    uint64_t form = (event->flags & (EVENT_BAD_TIME | EVENT_HAS_END_ARGS)) | track->role << 8 | thread->lane << 16;
    return hash_mix(hash_mix(form, track->process), event->label);
}
bool pile_add_type(Pile *pile, uint64_t key, EventType type, const PileEvent *event, uint32_t *index, Error *err);

/* The number in a pid or tid: 7 for "7" and for "stream 7". */
int64_t pile_number(const char *id, int64_t otherwise);
/* Puts events that a dialect has added into the order of a settled pile. */
bool pile_sort(PileEvents *events, Error *err);
