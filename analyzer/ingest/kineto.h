/* kineto.h: what the files of dialect_kineto share. It reads the traces of PyTorch's profiler.
 *
 * The host's threads are walked first, to find the calls that each event is inside. Work on a GPU then takes its
 * operator and step from the launch with its correlation id. */
#pragma once

#include "analyzer/ingest/dialect.h"
#include "analyzer/ingest/kineto_names.h"
#include "analyzer/ingest/pile_origins.h"

/* What a label's events are on the host. */
typedef enum {
    ROLE_OTHER,
    ROLE_MEMORY,
    ROLE_MODULE, /* The Python call of an nn.Module. */
    ROLE_PYTHON,
    /* PyTorch's own tables list those from here on. */
    ROLE_STEP,
    ROLE_RUNTIME,
    ROLE_ANNOTATION,
    ROLE_OP,
} HostRole;

/* A label inside a chain of modules, annotations and ops. The first is the empty chain. */
typedef struct {
    const Call *call;           /* Of the event itself; NULL for a module. */
    const Call *launcher;       /* What GPU work from inside it belongs to; may be NULL. */
    const char *scope;          /* Of what is inside it... */
    const char *launcher_scope; /* ...and of `launcher`. */
    uint32_t label;
} Context;

typedef struct {
    Pile *pile;
    ARRAY(uint8_t) roles; /* A HostRole for each label. */
    ARRAY(Context) contexts;
    Map context_by_key;
    uint32_t step_label;   /* Of any one step: all of them share their contexts. */
    Origins launches, ops; /* By correlation id, and by external id. */
    int64_t flattened;     /* Events that found no room for a context of their own. */
} Kineto;

/* Finds the steps, and gives each event of the host's threads the one in which it starts. */
bool kineto_find_steps(Kineto *kineto, Error *err);
/* Types the events of a host's thread, and lists its launches and ops. */
bool kineto_walk_thread(Kineto *kineto, PileThread *thread, Error *err);
/* Once the host's threads have been walked: types the GPUs' events, and gives them steps. */
bool kineto_tie_gpus(Kineto *kineto, Error *err);
/* Adds a thread of counters for the memory events. */
bool kineto_add_memory_curves(Kineto *kineto, Error *err);
