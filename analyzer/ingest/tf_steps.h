/* tf_steps.h: reads RunMetadata, each the record of one Session.run, into the pile and the graph of nodes. */
#pragma once

#include "analyzer/ingest/tf_graph.h"

/* Set `import` and zero the rest. */
typedef struct {
    TfImport *import;
    TfGraph graph;
    int32_t step_count;
    Map last_step_by_node; /* In NodeGraph.steps. */
    int64_t untimed_runs, stray_runs;
} TfSteps;

/* It is a step only if some node ran in it. Its graphs count either way. */
bool tf_steps_read(TfSteps *steps, Extent run_metadata, int64_t step_num, Error *err);
bool tf_steps_read_stats(TfSteps *steps, Extent step_stats, int64_t step_num, Error *err);
/* After the last. */
bool tf_steps_finish(TfSteps *steps, Error *err);
void tf_steps_free(TfSteps *steps);
