#include "analyzer/timeline/gaps.h"

static double cells_per_ps(const Node *node) { return NODE_CELLS / ((double)span_length(node->span) + 1); }

/* Rounding does no harm, since a later time never gets an earlier cell. */
static size_t cell_of(const Node *node, double scale, int64_t time_ps) {
    return (size_t)min_i64((int64_t)((double)(time_ps - node->span.start_ps) * scale), NODE_CELLS - 1);
}

void gaps_mark(Node *node, const Chunk *chunk) {
    double scale = cells_per_ps(node);
    int64_t busy_to_ps = node->span.start_ps, cell_ps = span_length(node->span) / NODE_CELLS;
    memset(node->gaps, 0, sizeof node->gaps);
    for (size_t at = 0; at < chunk->count; at++) {
        if (chunk->start[at] - busy_to_ps > cell_ps) {
            size_t end = cell_of(node, scale, chunk->start[at]);
            for (size_t cell = cell_of(node, scale, busy_to_ps) + 1; cell < end; cell++)
                node->gaps[cell / 64] |= UINT64_C(1) << cell % 64;
        }
        busy_to_ps = max_i64(busy_to_ps, chunk->start[at] + chunk->dur[at]);
    }
}

bool gaps_may_touch(const Node *node, Span window) {
    if (!span_touches(node->span, window))
        return false;
    double scale = cells_per_ps(node);
    size_t first = cell_of(node, scale, max_i64(window.start_ps, node->span.start_ps));
    size_t last = cell_of(node, scale, min_i64(window.end_ps, node->span.end_ps));
    for (size_t cell = first; cell <= last; cell++)
        if (!(node->gaps[cell / 64] >> cell % 64 & 1))
            return true;
    return first > last; /* A window that ends before it starts asks for what contains it. */
}
