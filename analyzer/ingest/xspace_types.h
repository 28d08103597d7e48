/* xspace_types.h: what an XSpace event is, from its name and the stats that describe it. Asked once per type. */
#pragma once

#include "analyzer/ingest/xspace_tables.h"
#include "analyzer/model/builder.h"

/* Events whose links follow from their name and other stats, rather than from producer and consumer ids. */
typedef enum {
    RULE_NONE,
    RULE_EXECUTOR,
    RULE_GET_NEXT,
    RULE_TPU_EXECUTE,
    RULE_REQUEST_SOURCE,
    RULE_REQUEST_TARGET,
    RULE_PROGRAM_SOURCE,
    RULE_PROGRAM_TARGET,
    RULE_TPU_MODULE,
    RULE_TASK_START,
    RULE_TASK_STOP,
    RULE_PIPELINE_RUN,
} LinkRule;

/* What a line's events share. */
typedef struct {
    TraceBuilder *builder;
    const PlaneTables *tables;
    uint32_t process;
    TrackRole role;
    int64_t base_ps;    /* Offsets count from here. */
    uint32_t pid_class; /* Contexts join only within one operating-system process. */
    uint64_t ordinal;   /* Of a TPU core. */
} LineContext;

/* All that tells one type from another. */
typedef struct {
    uint64_t name_id;
    int64_t repeats;
    uint64_t counter_name_id;
    bool instant; /* Set on GPU streams only. */
    const StatSet *stats;
} TypeKey;

typedef struct {
    uint32_t type, inner_type;
    uint32_t flags; /* RAW_ flags that every event of the type has. */
    LinkRule rule;
} TypeInfo;

/* Adds the type to the builder under `hash`, unless another thread has. */
bool xspace_add_type(const LineContext *line, const TypeKey *key, uint64_t hash, TypeInfo *info, Error *err);
