#include "analyzer/ingest/pile_origins.h"

#include "analyzer/base/sort.h"

static bool origin_before(const Origin *a, const Origin *b) { return a->id < b->id; }
DEFINE_SORT(sort_by_id, Origin, origin_before)

bool origins_sort(Origins *origins, Error *err) { return sort_by_id(origins->items, origins->count, err); }
