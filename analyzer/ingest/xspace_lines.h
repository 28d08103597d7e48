/* xspace_lines.h: reads the events of all lines into a builder, on all cores and in blocks of a fixed size.
 *
 * One thread can be most of a file, so lines are split too. A block is read and decoded by whichever thread takes it.
 * Two short steps go in order along a line: finding where the block's first event starts, and nesting. */
#pragma once

#include "analyzer/base/progress.h"
#include "analyzer/ingest/xspace_outline.h"
#include "analyzer/ingest/xspace_types.h"

typedef struct {
    OutlineLine *line;
    LineContext context;
    uint32_t track;
} LineJob;

/* Events are taken to be sorted, and a line's id, name and time to come before them. Where that proves untrue, or a
 * plane proves to be cut off, this corrects the outline and sets `*again`: the builder is then of no use. */
bool xspace_read_lines(const File *file, Outline *outline, const LineJob *jobs, size_t job_count, Progress progress,
                       bool *again, Error *err);
