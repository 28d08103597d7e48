/* pile_origins.h: the host's events by their ids, so that work on a GPU finds the launch or the op that it came from.
 * A dialect pushes them in any order, and sorts them before it looks one up. */
#pragma once

#include "analyzer/base/array.h"
#include "analyzer/base/util.h"

typedef struct {
    uint64_t id;
    uint32_t context; /* The dialect's own. */
    int32_t step;
} Origin;
typedef ARRAY(Origin) Origins;

bool origins_sort(Origins *origins, Error *err);

/* The first with this id, or NULL. Ids mostly rise with time, so the search starts where the last one ended: `*hint`,
 * which is 0 at first. */
static inline const Origin *origins_find(const Origins *origins, uint64_t id, size_t *hint) {
    FIND_NEAR(*hint, origins->count, origins->items[*hint].id >= id);
    return *hint < origins->count && origins->items[*hint].id == id ? &origins->items[*hint] : NULL;
}
