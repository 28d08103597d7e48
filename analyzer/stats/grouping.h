/* grouping.h: finds the steps. Each root passes its step to everything that it contains or is linked to.
 * The work is done on anchors alone; the other events follow as runs of rows. */
#pragma once

#include "analyzer/stats/links.h"

/* Fills the builder's groups and each track's step runs. A trace that came grouped keeps the steps it has. */
bool grouping_run(TraceBuilder *builder, AnchorGraph *graph, Error *err);
