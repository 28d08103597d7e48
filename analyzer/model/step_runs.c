#include "analyzer/model/step_runs.h"

bool step_runs_set(StepRuns *runs, uint32_t row, int32_t step, Error *err) {
    if (runs->count && array_last(runs)->row == row)
        runs->count--;
    StepRun run = {row, step};
    return step == (runs->count ? array_last(runs)->step : NO_STEP) || array_push(runs, run, err);
}

void step_runs_fill(const StepRuns *runs, uint64_t first_row, Chunk *chunk) {
    chunk->present &= ~COLUMN_BIT(COLUMN_STEP);
    size_t next;
    FIND_FIRST(next, runs->count, runs->items[next].row > first_row);
    for (size_t at = 0; at < chunk->count; next++) {
        int32_t value = next ? runs->items[next - 1].step + 1 : 0;
        size_t end = next < runs->count ? min_size(runs->items[next].row - first_row, chunk->count) : chunk->count;
        chunk->present |= value ? COLUMN_BIT(COLUMN_STEP) : 0;
        for (; at < end; at++)
            chunk->step[at] = value;
    }
}
