/* node_graph.h: the nodes of a dataflow graph, and what each cost in each step. Only some formats have one.
 * A zeroed NodeGraph is empty. The costs can spill; the rest is held in memory. Text is valid UTF-8, and "" if absent.
 */
#pragma once

#include "analyzer/base/arena.h"
#include "analyzer/base/array.h"
#include "analyzer/base/map.h"

#define NO_FRAME MAP_MISSING
enum { COUNT_UNKNOWN = -1, CONTROL_INPUT = -1 };

typedef struct {
    const char *name, *type;
    const char *device; /* Where it ran, in lower case. */
    const char *tags;   /* Further types, with commas between: "_trainable_variables". */
    const char *shape;  /* Of a variable or placeholder: "3x3x16". */
    int64_t params;     /* Or COUNT_UNKNOWN, like the next. */
    int64_t flops;      /* Of one run. */
    uint32_t frame;     /* The innermost of the call stack that made it. */
    bool in_graph;      /* Otherwise it is known only because it ran. */
} GraphNode;

typedef struct {
    uint32_t node, position, source;
    int32_t output;    /* Of the source, or CONTROL_INPUT. */
    const char *shape; /* "?x10" */
} GraphInput;

/* Frames form a tree, in which a caller comes before those it calls. */
typedef struct {
    uint32_t parent;
    int32_t line;
    const char *file, *function;
} GraphFrame;

/* Sums over the runs of a node in a step. */
typedef struct {
    int64_t runs, host_ps, device_ps;
    int64_t requested_bytes, peak_bytes, residual_bytes, output_bytes;
} NodeCost;

typedef struct {
    uint32_t node;
    int32_t step_id;
    int64_t step_num;
    NodeCost cost;
} NodeStep;

typedef struct {
    ARRAY(GraphNode) nodes;
    ARRAY(GraphInput) inputs;
    ARRAY(GraphFrame) frames;
    ARRAY(NodeStep) steps; /* At most one for a node and a step id. */
    Map node_by_name, frame_by_key;
    Arena text;
} NodeGraph;

/* MAP_MISSING if there is none. */
uint32_t node_graph_find(const NodeGraph *graph, Bytes name);
/* These find or add, and copy the text. A new node has only its name. */
bool node_graph_node(NodeGraph *graph, Bytes name, uint32_t *index, Error *err);
bool node_graph_frame(NodeGraph *graph, uint32_t parent, Bytes file, int32_t line, Bytes function, uint32_t *index,
                      Error *err);
/* A clean copy that lives as long as the graph. */
bool node_graph_keep(NodeGraph *graph, Bytes text, const char **kept, Error *err);
void node_graph_free(NodeGraph *graph);

/* For counts: a negative one is taken as 0, and the result stops at INT64_MAX. */
static inline int64_t count_add(int64_t a, int64_t b) {
    int64_t sum;
    return __builtin_add_overflow(max_i64(a, 0), max_i64(b, 0), &sum) ? INT64_MAX : sum;
}
static inline int64_t count_multiply(int64_t a, int64_t b) {
    int64_t product;
    return __builtin_mul_overflow(max_i64(a, 0), max_i64(b, 0), &product) ? INT64_MAX : product;
}
void node_cost_add(NodeCost *sum, const NodeCost *added);
