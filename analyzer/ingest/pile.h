/* pile.h: the events of a format that promises no order and names things as it goes: Chrome's trace model.
 *
 * A reader heaps events up by thread. pile_finish then pairs begins with ends, rebases and sorts, lets a dialect say
 * what the threads and events mean (dialect.h), and writes the tracks. The events may spill to disk; each distinct
 * label is held in memory once. A pile belongs to one thread at a time. */
#pragma once

#include "analyzer/base/buffer.h"
#include "analyzer/base/progress.h"
#include "analyzer/ingest/arg_copies.h"
#include "analyzer/ingest/arg_keys.h"
#include "analyzer/model/builder.h"

/* A moment on the source's clock, which may be the Unix one: too wide for picoseconds alone. */
typedef struct {
    int64_t ns;     /* PILE_NO_TIME if it is missing, or too large to hold. */
    int32_t odd_ps; /* 0 to 999. */
} PileTime;
#define PILE_NO_TIME INT64_MIN

/* What many events have in common. All text is valid UTF-8. */
typedef struct {
    const char *name, *category;
    uint64_t present;    /* A bit for each ArgKey below KEY_TRAITS that its events have... */
    const char **traits; /* ...and their values, in that order. Lists are JSON without spaces. */
    bool repaired;       /* Some of its text was not valid UTF-8. */
} Label;

static inline bool label_has(const Label *label, ArgKey key) { return label->present >> key & 1; }
/* "" if it has none. */
static inline const char *label_trait(const Label *label, ArgKey key) {
    return label_has(label, key) ? label->traits[__builtin_popcountll(label->present & ((1ULL << key) - 1))] : "";
}

typedef enum {
    PHASE_SLICE, /* Or an instant. The only phase that a dialect sees, but on threads of counters. */
    PHASE_BEGIN,
    PHASE_END,
    PHASE_SAMPLE,
    PHASE_CORE_SLICE, /* For dialects to set: `key` and `other_key` are its start and duration on a TPU core's clock. */
    PHASE_FLOW_START,
    PHASE_FLOW_STEP,
    PHASE_FLOW_END,
} Phase;

enum {
    EVENT_HAS_KEY = 1 << 0,
    EVENT_HAS_OTHER_KEY = 1 << 1,
    EVENT_HAS_END_ARGS = 1 << 2,  /* `other_key` is the `source` of the event that ended it. */
    EVENT_BINDS_NEXT = 1 << 3,    /* A flow's point belongs to the next slice, not the one around it. */
    EVENT_BINDS_EXACTLY = 1 << 4, /* ...or to the one with its start and duration. */
    EVENT_BAD_TIME = 1 << 5,      /* Its start or duration was absurd. It is now an instant. */
    EVENT_LAUNCHES = 1 << 6,      /* For dialects to set: its `key` links it to the events that have the next flag... */
    EVENT_LAUNCHED = 1 << 7,      /* ...and the same `key`. */
};

typedef struct {
    union {
        int64_t start_ns; /* While the pile is filled, with `odd_ps`. */
        int64_t start_ps; /* Once it has settled, with `step`. */
    };
    int64_t dur_ps;
    uint64_t source; /* Its copied arguments (arg_copies.h), or 0. */
    /* Its correlation id; on async and flow events their id; on a sample the bits of its value; on a `[memory]` event
     * its "Total Allocated". */
    uint64_t key;
    /* Its "External id" or "group_id"; on a `[memory]` event its "Bytes". */
    uint64_t other_key;
    uint32_t label;
    uint32_t type; /* Set by the dialect. */
    union {
        int32_t odd_ps;
        int32_t step; /* NO_STEP until the dialect sets it. */
    };
    uint8_t phase, flags;
} PileEvent;
typedef ARRAY(PileEvent) PileEvents;

static inline Span pile_span(const PileEvent *event) {
    return (Span){event->start_ps, event->start_ps + event->dur_ps};
}

/* One pid and tid can hold several lists of events that must not nest in each other. */
typedef enum {
    LANE_THREAD,
    LANE_GPU_WORK, /* These three go by Kineto's categories. */
    LANE_GPU_RANGES,
    LANE_GPU_WAITS,
    LANE_ASYNC,    /* One for each process and category, which is its `tid`. */
    LANE_COUNTERS, /* One for each process. A label has the counter's name, its id as KEY_NAME, and the series as its
                      category. */
} PileLane;

typedef struct {
    const char *pid;           /* As the source writes it, without quotes. */
    const char *name, *labels; /* From metadata events; "" without. */
    int64_t sort_index;
} PileProcess;

typedef struct {
    uint32_t process; /* In Pile.processes. */
    PileLane lane;
    const char *tid, *name; /* The name is "" without a metadata event. */
    bool has_sort_index;
    int64_t sort_index;
    PileEvents events; /* Once settled: by start, longer first. */
    PileEvents flows;
    uint32_t track; /* Set by pile_place. */
} PileThread;

typedef struct {
    uint32_t thread;
    size_t row;
} PilePlace;

typedef struct {
    TraceBuilder *builder;
    ARRAY(PileProcess) processes;
    ARRAY(PileThread) threads;
    ARRAY(Label) labels;
    Arena text;
    Map process_by_key, thread_by_key, label_by_key, type_by_label, placed;

    /* What a JSON document says beside its events. */
    bool has_schema_version;
    int64_t base_ns;         /* Times count from this Unix time; 0 if it is not given. */
    const char *device_name; /* Of the first GPU; "" if it is not given. */

    Span span; /* Of the slices, once settled. */
    /* Arguments that pile_add_slice has yet to store, and whose they are. */
    Buffer copies;
    ARRAY(PilePlace) copied;
    CopyPacker packer;
} Pile;

void pile_init(Pile *pile, TraceBuilder *builder);
void pile_free(Pile *pile);

/* These find or add. Adding may move the earlier ones. Text need not be valid UTF-8, and is copied. */
bool pile_process(Pile *pile, Bytes pid, uint32_t *index, Error *err);
bool pile_thread(Pile *pile, Bytes pid, Bytes tid, PileLane lane, uint32_t *index, Error *err);
/* `traits` is by ArgKey, and is read where `present` has a bit. */
bool pile_label(Pile *pile, Bytes name, Bytes category, uint64_t present, const Bytes *traits, uint32_t *index,
                Error *err);
/* A clean copy that lives as long as the pile. */
bool pile_keep(Pile *pile, Bytes text, const char **kept, Error *err);

/* For readers of binary formats. It is as if a JSON trace had this complete event. */
typedef struct {
    uint32_t thread;
    const char *name, *category;
    PileTime start;
    int64_t dur_ps;
    const Arg *args; /* Not ARG_BYTES. */
    size_t arg_count;
    uint64_t plain_keys; /* A bit for each ArgKey that is only an argument here, and no trait. */
} PileSlice;
bool pile_add_slice(Pile *pile, const PileSlice *slice, Error *err);

/* Writes everything to the builder. `format` names the source in `hosts`; NULL leaves that to the dialect. */
bool pile_finish(Pile *pile, const char *format, Progress progress, Error *err);
