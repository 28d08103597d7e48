/* tf_graph.h: the GraphDefs that come with RunMetadata, in any order and number, and the shapes seen at run time.
 * Only the best kind of graph that a file has defines its nodes. A zeroed TfGraph is empty. */
#pragma once

#include "analyzer/ingest/tf_flops.h"
#include "analyzer/ingest/tf_import.h"
#include "proto/tensorflow.pb-c.h"

/* Worst first. */
typedef enum {
    GRAPH_OF_LABELS, /* The runs' own, which name only types and inputs. */
    GRAPH_AS_RUN,    /* After optimization. */
    GRAPH_AS_WRITTEN,
} GraphKind;

typedef struct Definition Definition;

typedef struct {
    ARRAY(Definition *) definitions;
    ARRAY(TensorShape) run_shapes;
    Map definition_by_name, run_shape_by_output, trainable;
    GraphKind best;
    Arena arena;
} TfGraph;

bool tf_graph_read(TfGraph *graph, TfImport *import, Extent graph_def, GraphKind kind, Error *err);
/* Its graph, and which variables are trainable. */
bool tf_graph_read_meta(TfGraph *graph, TfImport *import, Extent meta_graph_def, Error *err);
/* `inputs` is as in a label: "a, b:1, ^c". The first label and shapes of a node count. */
bool tf_graph_add_run(TfGraph *graph, const char *name, const char *type, const char *inputs,
                      const Contrail__TfNodeRun *run, Error *err);
/* As far as it is known yet; else NULL. */
const char *tf_graph_type(const TfGraph *graph, const char *name);

/* Adds the defined nodes and their inputs to those that ran. */
bool tf_graph_finish(const TfGraph *graph, NodeGraph *out, Error *err);
void tf_graph_free(TfGraph *graph);

/* "?x10", "scalar", or "" if the rank is unknown. It lives as long as `out`. */
bool tf_shape_text(NodeGraph *out, TensorShape shape, const char **text, Error *err);
