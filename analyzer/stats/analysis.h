/* analysis.h: everything that is worked out from a trace once its events have been read, in order. */
#pragma once

#include "analyzer/stats/ops.h"
#include "analyzer/stats/steps.h"

typedef struct {
    Totals totals;
    Steps steps;
    Activity *activity; /* By process. */
} Analysis;

/* Completes the builder's trace with links, steps, derived tracks and zoom summaries. `analysis` is zeroed. */
bool analysis_run(TraceBuilder *builder, Analysis *analysis, Error *err);
void analysis_free(Analysis *analysis);
