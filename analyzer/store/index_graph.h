/* index_graph.h: the index's tables of a dataflow graph. They are empty for most formats. */
#pragma once

#include "analyzer/model/node_graph.h"
#include "analyzer/store/index_db.h"

#define NODE_COLUMNS                                                                                             \
    "name TEXT, type TEXT, device TEXT, tags TEXT, shape TEXT, params INTEGER, flops INTEGER, frame_id INTEGER," \
    " in_graph INTEGER"
#define FRAME_COLUMNS "frame_id INTEGER, parent_id INTEGER, file TEXT, line INTEGER, function TEXT"
#define NODE_COST_COLUMNS                                                                         \
    "step_id INTEGER, step_num INTEGER, occurrences INTEGER, host_ps INTEGER, device_ps INTEGER," \
    " requested_bytes INTEGER, peak_bytes INTEGER, residual_bytes INTEGER, output_bytes INTEGER"

/* A query for some steps puts its own `step_range` in front. */
#define GRAPH_SCHEMA                                                                                               \
    "CREATE TABLE graph_nodes(node_id INTEGER PRIMARY KEY, " NODE_COLUMNS ");"                                     \
    "CREATE TABLE graph_inputs(node_id INTEGER, position INTEGER, source_id INTEGER, output INTEGER, shape TEXT);" \
    "CREATE TABLE graph_frames(" FRAME_COLUMNS ");"                                                                \
    "CREATE TABLE graph_costs(node_id INTEGER, " NODE_COST_COLUMNS ");"                                            \
    "CREATE VIEW step_range(first_step, last_step) AS VALUES (-9223372036854775808, 9223372036854775807);"

bool index_write_graph(IndexDb *db, const NodeGraph *graph, Error *err);
