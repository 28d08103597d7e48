/* links.h: joins the two ends of every link, by sorting both sides. */
#pragma once

#include "analyzer/model/builder.h"

/* Anchors are numbered over all tracks. A step passes along an edge. */
typedef struct {
    uint32_t from, to;
} Edge;

typedef struct {
    ARRAY(uint32_t) first_anchor; /* By track, and then the number of anchors. */
    ARRAY(Edge) edges;
} AnchorGraph;

static inline uint32_t graph_anchor_count(const AnchorGraph *graph) { return *array_last(&graph->first_anchor); }

/* Stores the links in the trace and, unless it came grouped, lists the edges that they make. Events must have their
 * ids. Uses up the builder's link ends. `graph` is zeroed. */
bool links_join(TraceBuilder *builder, AnchorGraph *graph, Error *err);
void graph_free(AnchorGraph *graph);
