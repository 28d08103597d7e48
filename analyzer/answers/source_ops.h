/* source_ops.h: the ops of a run's devices (on a CPU, XLA's ops), added up over hosts, each with its Python stack.
 * The index has the stack of most. Their programs are read for the rest, one at a time, and for the functions' names.
 */
#pragma once

#include "analyzer/answers/source_tree.h"
#include "analyzer/store/run.h"

typedef struct {
    const char *side, *name, *type, *framework_op;
    const char *program_text; /* Its program's id in digits, or NULL if it is not XLA's. */
    uint64_t program_id;
    int64_t occurrences, self_ps;
    Stack stack; /* As the index has it. */
    const RunHost *first_host;

    uint32_t frame;    /* NO_SOURCE if it has none. */
    const char *basis; /* Where the frame is from, or why there is none: see docs/xla.md. */
    bool is_in_program, is_mixed;
    const char *program_fault; /* Why its program could not be read, or NULL. */
} SourceOp;

/* A zeroed one is empty. Free it even after a failure. */
typedef struct {
    ARRAY(SourceOp) all;
    SourceTree tree;
    Arena text;
} SourceOps;

bool source_ops_find(SourceOps *ops, const Run *run, const StepRange *steps, Error *err);
void source_ops_free(SourceOps *ops);
