/* builder.h: a trace while it is being made. A reader fills it, and the analyses then add to it.
 *
 * Events go to the BlobStore as soon as they are nested (see track_writer.h). What stays here is small, or is an
 * array that can spill: the few events that step grouping needs, and the ends of links that are still to be joined.
 * Processes and tracks are added by one thread while no other works; the other calls are safe from any. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "analyzer/base/arena.h"
#include "analyzer/base/map.h"
#include "analyzer/model/issue.h"
#include "analyzer/model/node_graph.h"
#include "analyzer/model/source_groups.h"
#include "analyzer/model/step_runs.h"
#include "analyzer/model/totals.h"

#define NO_ANCHOR UINT32_MAX

/* An event whose step may differ from its parent's: a root, or the target of a link. The rows up to `end_row` are its
 * descendants, and share its step but for those under further anchors. */
typedef struct {
    uint32_t row, end_row;
    uint32_t parent; /* The nearest anchor whose rows include this one... */
    bool inherits;   /* ...and whether that passes its step down to it. */
} Anchor;

enum {
    MARK_STEP_NUM = 1 << 0,
    MARK_ITER_NUM = 1 << 1,
    MARK_RUN_ID = 1 << 2,
    MARK_ITERATION = 1 << 3,    /* Executes part of iteration `iter_num` of the function run `run_id`. */
    MARK_PIPELINE_RUN = 1 << 4, /* Says that `run_id` is the input pipeline's, and so no step. */
    MARK_ROOT = 1 << 5,
};

/* What grouping must know about an anchor that may start or name a step. */
typedef struct {
    Span span;
    int64_t step_num, iter_num, run_id;
    uint32_t track, anchor, type;
    int32_t stored_step;
    uint32_t flags;
} Mark;

/* Links join a source and a target that have the same domain and key. In the first two domains a target is linked to
 * the last such source only; in those that readers number from DOMAIN_CONTEXTS, to all of them. */
enum { DOMAIN_LAUNCH, DOMAIN_ITERATION, DOMAIN_CONTEXTS };

typedef struct {
    uint64_t key;
    uint32_t domain;
    uint32_t track, row;
    uint32_t anchor; /* The event's own, or the nearest above it. */
} LinkEnd;
typedef ARRAY(LinkEnd) LinkEnds;

/* The keys that a chunk's sources matched with their own children. */
typedef struct {
    uint64_t least, most;
    uint32_t domain, chunk;
} PairedKeys;

/* Work that a thread pool ran, between its two marker events. */
typedef struct {
    Span span;
    uint32_t row; /* Of the first marker. */
} PoolTask;

typedef struct {
    ARRAY(Node) chunks;
    ARRAY(Anchor) anchors;
    ARRAY(Mark) marks;
    ARRAY(PairedKeys) paired;
    ARRAY(PoolTask) tasks;
    StepRuns steps;
    Span shown_span; /* Without hidden events. */
    Span op_span;    /* On the ops' own clock. */
    int64_t op_busy_ps;
    bool has_launches;
} TrackData;

/* The events that grouping found to belong together. */
typedef struct {
    const char *name;
    int32_t id;
    bool user_numbered; /* `number` comes from the trace, not from `id`. */
    bool named_root;    /* The root is the step's marker, and is shown under its name. */
    bool inferred;      /* Nothing marks it: it was found by what repeats. */
    int64_t number;
    uint32_t root_track, root_row;
    bool has_launched;
    Span launched; /* Its GPU work, without what only took its step for want of another; if inferred, all of it. */
} Group;

/* The host scopes that GPU work was launched in form a tree. */
typedef struct {
    int64_t id, parent_id;
} ScopeParent;

/* A chunk being filled or packed. */
typedef struct OpenChunk {
    struct OpenChunk *next;
    uint32_t track, number;
    Chunk chunk;
} OpenChunk;

/* What a thread needs to pack chunks, kept from one to the next. */
typedef struct Packer {
    struct Packer *next;
    ByteArray bytes;
    Totals totals;
} Packer;

/* What a source says about its host. */
typedef struct {
    const char *hostname;            /* NULL if it says none. */
    double matrix_unit_pct, hbm_pct; /* Utilization, from the devices' counters. */
} HostFacts;

typedef struct {
    Trace trace;
    TraceInfo info;
    HostFacts facts;
    NodeGraph graph;
    ARRAY(TrackData) data; /* By track. */
    ARRAY(Group) groups;   /* Ascending by id. */
    ARRAY(Issue) issues;
    bool grouped;               /* The source came with its steps and derived tracks. */
    bool is_restored;           /* It comes from an export, with all its steps: none is inferred. */
    bool has_final_steps;       /* GPU work in no step stays so, and does not join the step before it. */
    bool keeps_all_steps;       /* Even one that computes nothing: the user marked each. */
    SourceGroups source_groups; /* Of a restored trace whose steps were inferred. */
    ARRAY(ScopeParent) scopes;
    LinkEnds sources, targets;
    pthread_mutex_t links_lock;

    pthread_mutex_t lock;
    Arena text;
    Map type_by_key;
    atomic_size_t type_count;
    OpenChunk *spare_chunks;
    Packer *packers;
} TraceBuilder;

void builder_init(TraceBuilder *builder, BlobStore *blobs);
void builder_free(TraceBuilder *builder);

/* Their names are copied. */
bool builder_add_process(TraceBuilder *builder, Process process, uint32_t *index, Error *err);
bool builder_add_track(TraceBuilder *builder, Track track, uint32_t *index, Error *err);

/* Gives the type that was added under `key`, adding a copy of `type` if there is none. NULL text is taken as "".
 * The types may move, so no other thread may be reading them. */
bool builder_add_type(TraceBuilder *builder, uint64_t key, const EventType *type, uint32_t *index, Error *err);
/* Text that lives as long as the builder. NULL if memory runs out. */
const char *builder_printf(TraceBuilder *builder, const char *format, ...) PRINTF_LIKE(2);

/* Counts an issue. `message` is copied, and NULL stands for the usual one. A count of 0 does nothing. */
bool builder_report(TraceBuilder *builder, IssueKind kind, int64_t count, const char *message, Error *err);

/* Takes the ends, and leaves the two lists empty. Unless they `are_due`, it may leave them for a later call. */
bool builder_add_link_ends(TraceBuilder *builder, LinkEnds *sources, LinkEnds *targets, bool are_due, Error *err);

OpenChunk *builder_take_chunk(TraceBuilder *builder, Error *err);
/* Totals, packs and stores a list of finished chunks, and takes them back whether or not that succeeds. */
bool builder_store_chunks(TraceBuilder *builder, OpenChunk *list, Error *err);
void builder_drop_chunks(TraceBuilder *builder, OpenChunk *list);

/* Gives ids to the events of every track. Those of earlier tracks do not change when later ones are added. */
void builder_number_events(TraceBuilder *builder);
/* The totals of all the chunks stored so far. */
bool builder_totals(TraceBuilder *builder, Totals *totals, Error *err);

const Group *builder_find_group(const TraceBuilder *builder, int32_t id);
