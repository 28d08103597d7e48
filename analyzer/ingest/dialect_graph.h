/* dialect_graph.h: what the files of dialect_graph share. It reads the runs of TensorFlow 1's graph nodes: timeline
 * JSON, and the piles of the RunMetadata and tfprof readers.
 *
 * A process is named by a device string (tf_devices.h). A node's run has the category "Op" and the arguments `name` and
 * `op`. A reader that knows its Session.run adds `group_id`, which becomes the step's id, and `step_num`.
 *
 * A Trace proto may have the same rows for its GPUs. It has no nodes and no runs, and its host is dialect_xprof's. */
#pragma once

#include "analyzer/ingest/dialect.h"

static inline bool graph_is_node(const Label *label) { return label_has(label, KEY_NAME) && label_has(label, KEY_OP); }

/* Once the threads are placed: adds a step for each Session.run, and a derived track with their markers. */
bool graph_find_runs(Pile *pile, Error *err);
