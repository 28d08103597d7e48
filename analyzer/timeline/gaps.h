/* gaps.h: where in a chunk's span it has no event, so that a narrow window over an idle track reads nothing.
 * The span is cut into NODE_CELLS equal cells, and Node.gaps has a bit for each that no event touches. */
#pragma once

#include "analyzer/model/chunk.h"

/* `chunk` holds the times of `node`, whose span is set. */
void gaps_mark(Node *node, const Chunk *chunk);
/* False only if no event of the node touches the window. */
bool gaps_may_touch(const Node *node, Span window);
