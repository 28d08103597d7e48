/* source_groups.h: the step ids that events had before inferred steps took their place. XProf's routes show these.
 * They are groups that made no step, such as the program runs of a TPU; most traces without steps have none. */
#pragma once

#include "analyzer/model/event.h"

/* The group of the events from `first_id` up to the next run. */
typedef struct {
    uint64_t first_id;
    int32_t group_id;
} GroupRun;

typedef struct {
    bool are_replaced; /* Otherwise an event's step is its group. */
    ARRAY(GroupRun) runs;
} SourceGroups;

/* `*hint` is 0, or where the last search ended. */
static inline int32_t source_group(const SourceGroups *groups, uint64_t event_id, int32_t step_id, size_t *hint) {
    if (!groups->are_replaced)
        return step_id;
    size_t after = *hint;
    FIND_NEAR(after, groups->runs.count, groups->runs.items[after].first_id > event_id);
    *hint = after;
    return after ? groups->runs.items[after - 1].group_id : NO_STEP;
}
