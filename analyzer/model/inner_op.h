/* inner_op.h: what is inside a TensorCore's op: the instructions of a fusion, and the ops that it hands to a
 * SparseCore. Neither counts towards any total. */
#pragma once

#include "analyzer/model/op_events.h"

typedef struct {
    uint32_t parent; /* Its place in the list, which is an earlier one. NO_OP for a TensorCore's op. */
    bool is_sparse;  /* It ran on a SparseCore. Other inner ops have no time. */
    const char *program_id, *name, *expression, *category, *origin, *source, *stack;
    double occurrences, total_ps, self_ps, dma_stall_ps, energy_j;
    OpWork work; /* Of all its occurrences. */
} InnerOp;

/* The list starts with the ops of an OpList, in its order. */
typedef struct {
    Arena text;
    ARRAY(InnerOp) ops;
} InnerOps;

/* With empty texts, and of no program. */
static inline InnerOp inner_op_new(uint32_t parent, const char *name, const char *category) {
    return (InnerOp){parent, .program_id = "0", name, "", category, "", "", ""};
}
