/* step_runs.h: the step ids of a track's rows, as runs. They are known only once the whole trace has been read. */
#pragma once

#include "analyzer/model/chunk.h"

/* The step of the rows from `row` up to the next run. Rows before the first run have none. */
typedef struct {
    uint32_t row;
    int32_t step;
} StepRun;
typedef ARRAY(StepRun) StepRuns;

/* Sets the step from `row` on. Rows do not descend. */
bool step_runs_set(StepRuns *runs, uint32_t row, int32_t step, Error *err);
/* Fills the step column of the chunk that starts at `first_row`; it is present only if some row has a step. */
void step_runs_fill(const StepRuns *runs, uint64_t first_row, Chunk *chunk);
