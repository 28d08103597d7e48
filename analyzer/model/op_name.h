/* op_name.h: TensorFlow and JAX name an op as "scope/name:Type". This takes such names apart. */
#pragma once

#include "analyzer/base/arena.h"
#include "analyzer/model/trace.h"

typedef enum { OP_UNKNOWN, OP_COPY, OP_DATASET, OP_TENSORFLOW, OP_JAX } OpFamily;

typedef struct {
    OpFamily family;
    OpName op;
    const char *label; /* The short form for a timeline. */
} ParsedOp;

/* The parts live in `arena` or are borrowed from `full_name`. */
bool op_name_parse(Arena *arena, const char *full_name, ParsedOp *parsed, Error *err);
/* The same for the framework op of `type`, which may be one that is not to be taken apart. */
bool op_name_of(Arena *arena, const EventType *type, const char *full_name, ParsedOp *parsed, Error *err);
