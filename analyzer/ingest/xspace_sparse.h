/* xspace_sparse.h: the ops that SparseCores ran for a TensorCore's op.
 *
 * The op's event and the SparseCore's modules carry the same two ids. As in XProf, an op's first event stands for all
 * the others, so the figures are those of one run. */
#pragma once

#include "analyzer/model/op_events.h"

typedef struct {
    uint32_t type; /* Of its first event. */
    int64_t occurrences;
    double total_ps, self_ps, dma_stall_ps, energy_j;
} SparseOp;

typedef struct {
    uint32_t starter; /* In the OpList. */
    double span_ps;   /* Of the modules. */
    const SparseOp *ops;
    size_t op_count;
} SparseOffload;

typedef struct {
    /* Leaves `*value` alone unless the event itself has a number of this name. */
    bool (*read_number)(void *context, const OpEvent *event, const char *key, double *value, Error *err);
    /* Called once for each op that has an offload, SparseCore by SparseCore. */
    bool (*take)(void *context, const SparseOffload *offload, Error *err);
    void *context;
} SparseClient;

bool xspace_find_offloads(const Trace *trace, const OpList *list, Progress progress, SparseClient client, Error *err);
