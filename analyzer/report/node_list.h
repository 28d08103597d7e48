/* node_list.h: what the views scope, op_types, graph and code arrange: the nodes of each host's graph with their means
 * for a step, or, for a run of another format, its ops with their totals. It is held in memory. */
#pragma once

#include "analyzer/report/view.h"
#include "analyzer/store/index_db.h"

typedef struct {
    const char *name;
    const char *type, *device, *shape, *input_shapes; /* NULL if unknown. */
    uint64_t host;                                    /* A hash of its name. */
    uint32_t frame_id;                                /* Or NO_FRAME. */
    bool is_accounted;                                /* --account_type_regexes lets it count. */
    Figures figures;
} ListedNode;

typedef struct {
    ARRAY(ListedNode) nodes; /* By name. */
    bool has_graph;          /* They are nodes, not ops. */
    int64_t step_count;      /* With a graph: how many steps the means are over. */
    uint32_t known;          /* A bit for each measure that the trace has. */
    Arena text;
} NodeList;

/* Fills the report's table from a list that is not empty. */
typedef bool NodeArranger(const ViewRequest *request, const NodeList *list, Report *report, Error *err);

/* The whole of one of those views. If it needs a graph, `why_no_graph` is said for other formats; else it is NULL. */
bool node_view_build(const ViewRequest *request, NodeArranger *arrange, const char *why_no_graph, Report *report,
                     Error *err);

/* NULL for a measure that the trace lacks. */
static inline Cell node_list_cell(const NodeList *list, const Figures *figures, size_t measure) {
    return list->known >> measure & 1 ? cell_integer(figures->of[measure]) : cell_null();
}
static inline Cell node_list_step_cell(const NodeList *list) {
    return list->has_graph ? cell_integer(list->step_count) : cell_null();
}
static inline Cell node_list_share_cell(int64_t part, int64_t whole) {
    return whole ? cell_real(100 * (double)part / (double)whole) : cell_null();
}

/* Sets the columns that people see: those of --select, `shares`, which ends with NULL, and `last`. `whole` is the sum
 * of all rows. */
void node_list_choose_columns(const NodeOptions *options, const Figures *whole, const char *const *shares,
                              const char *last, Table *table);

extern const char no_row_passes[];
