/* selection.h: the run and the hosts that a request names. */
#pragma once

#include "http/server/request.h"

typedef struct {
    const RunInfo *run;
    const HostFile **hosts; /* At least one, in the order asked for, each once. */
    size_t count;
} Selection;

/* Reads `run` (default: the newest), then `hosts`, else `host`. None, or ALL_HOSTS, means all of them. */
bool selection_read(const Request *request, Selection *selection, Error *err);

/* Builds the missing indexes side by side. Their failures are left for whoever then acquires them. */
bool selection_index(const Selection *selection, Cache *cache, Progress progress, Error *err);
