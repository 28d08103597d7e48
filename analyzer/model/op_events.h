/* op_events.h: the events of a built trace as runs of its devices' ops. */
#pragma once

#include "analyzer/base/arena.h"
#include "analyzer/base/progress.h"
#include "analyzer/model/event.h"

#define NO_OP UINT32_MAX

/* A row of the SQL table `ops`. */
typedef struct {
    const char *program_id, *name, *category;
    bool is_xla;
} ListedOp;

typedef struct {
    uint32_t op; /* NO_OP for a type that counts towards no device's ops. */
    bool has_breakdown;
    double time_scale;
    OpWork work;
} OpType;

/* What a loaded trace leaves out about its devices' ops. */
typedef struct {
    Arena text;
    ARRAY(ListedOp) ops;
    ARRAY(OpType) types; /* One for each of the trace's. */
} OpList;

void op_list_free(OpList *list);

/* A TPU's times are on its own clock. Only ops count as children. */
typedef struct {
    Span span;
    int64_t self_ps;
    uint32_t track, type;
    int32_t step_id;
    uint64_t source_offset;
} OpEvent;

typedef bool OpEventVisitor(void *context, const OpEvent *event, Error *err);

/* Visits the events of each track of `process` that has this role and is not derived, in order. */
bool op_events_visit(const Trace *trace, uint32_t process, TrackRole role, Progress progress, OpEventVisitor *visit,
                     void *context, Error *err);
