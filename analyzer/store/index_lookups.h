/* index_lookups.h: what the timeline asks of an index's tables. Each costs at most a pass over its types or steps. */
#pragma once

#include "analyzer/store/index.h"

/* Each of these visits the rows that it finds, whose columns have the names of docs/sql.md. */

/* step_id, step_num, name, start_ps and dur_ps of every step, in order of time. */
bool lookup_steps(Index *index, IndexRowVisitor *visit, void *context, Error *err);
/* The step_num of one step. */
bool lookup_step_num(Index *index, int32_t step_id, IndexRowVisitor *visit, void *context, Error *err);
/* The row of `ops` that a type's events count towards. */
bool lookup_op(Index *index, uint32_t type, IndexRowVisitor *visit, void *context, Error *err);
/* occurrences, total_ps and self_ps of the type's row of `event_names`. */
bool lookup_same_name(Index *index, const Trace *trace, uint32_t type, IndexRowVisitor *visit, void *context,
                      Error *err);

typedef ARRAY(uint64_t) NumberList;
/* Sets `counts` to the number of events of each type. */
bool lookup_type_counts(Index *index, const Trace *trace, NumberList *counts, Error *err);
/* Appends, ascending, the ids of the events that start a step whose name has `text` in it, in any ASCII case. */
bool lookup_step_roots(Index *index, const char *text, NumberList *ids, Error *err);

typedef enum { ROW_OP, ROW_KERNEL, ROW_OPERATOR, ROW_SCOPE, ROW_STEP } RowKind;

/* Names rows of a table. A scope stands for the ops in it, at any depth. */
typedef struct {
    RowKind kind;
    const char *name, *step_num;
    const char *side, *program_id; /* "" matches any. */
    const char *op_name;           /* NULL matches any; "" is a kernel without an op. */
    const char *max_ps;            /* Of a kernel's row, which tells its launch shape from the others. Empty for any. */
    const char *input_shapes, *input_types; /* Of an operator. If the first is NULL, any match. */
} RowKey;

typedef struct {
    bool is_found;
    bool is_user_numbered; /* Of a step. */
    int64_t start_ps;      /* Of a step. */
    uint32_t type;         /* Of an event. */
    int64_t dur_ps;
} Longest;

/* The longest occurrence of those rows. A step that the user numbered goes before one that only has that id. */
bool lookup_longest(Index *index, const RowKey *key, Longest *longest, Error *err);
