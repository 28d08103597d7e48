/* search.h: counts the slices that match a text, and finds the one next to a position.
 * Text is matched once for each type, and the count comes from the totals. Chunks are read, for their starts and types
 * alone, from the position to the match, and to the nearer end of the trace for the match's place among the others. */
#pragma once

#include "analyzer/base/progress.h"
#include "analyzer/timeline/scan.h"

/* Matches are ordered by these. */
typedef struct {
    int64_t start_ps, id;
} SearchPosition;

typedef struct {
    const char *text; /* A part of a type's name or of one of its labels, in any ASCII case. */
    bool is_backward;
    SearchPosition from;
    const uint64_t *type_counts; /* The events of each type. */
    const uint64_t *root_ids;    /* Events that match by the name of the step that they start. */
    size_t root_count;
} SearchQuery;

typedef struct {
    uint64_t count;
    Event match; /* The nearest beyond `from`. Its id is NO_EVENT if there is none. */
    uint64_t index;
} SearchResult;

bool search_run(const Trace *trace, SearchQuery query, Progress progress, SearchResult *result, Error *err);
