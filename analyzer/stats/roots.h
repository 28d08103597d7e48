/* roots.h: which events may start a step, and in what order they are tried. */
#pragma once

#include "analyzer/stats/links.h"

/* Marks of all tracks, with their anchors numbered as in the graph, and so ascending. */
typedef ARRAY(Mark) Marks;

typedef struct {
    const Mark *mark;
    int64_t level;
} Root;

typedef struct {
    ARRAY(Root) list;
    bool are_iterations; /* Of TensorFlow loops: each starts a step, whatever is above it. */
} Roots;

/* Also adds an edge from each iteration's first event to its others. `roots` is zeroed, and borrows `marks`. */
bool roots_find(TraceBuilder *builder, const Marks *marks, AnchorGraph *graph, Roots *roots, Error *err);
