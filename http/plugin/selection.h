/* selection.h: the run and the hosts that a request names. */
#pragma once

#include "http/server/request.h"

typedef struct {
    const RunInfo *run;
    const HostFile **hosts; /* At least one, in the order asked for, each once. */
    size_t count;
    const RunInfo *other_run; /* NULL, unless some of the hosts are of this one. */
} Selection;

/* Reads `run` (default: the newest), then `hosts`, else `host`. None, or ALL_HOSTS, means all of them. */
bool selection_read(const Request *request, Selection *selection, Error *err);
/* For answers from the run's programs: all of its hosts, whichever are named, and none if it has only programs. */
bool selection_read_programs(const Request *request, Selection *selection, Error *err);
bool selection_of_programs(const Request *request, const RunInfo *run, Selection *selection, Error *err);
/* The two halves of selection_read. */
const RunInfo *selection_run(const Request *request, Error *err);
bool selection_of_run(const Request *request, const RunInfo *run, Selection *selection, Error *err);

/* Builds the missing indexes side by side. Their failures are left for whoever then acquires them. */
bool selection_index(const Selection *selection, Cache *cache, Progress progress, Error *err);

/* The hosts as the request spells them, or NULL for all. */
const char *selection_names(const Request *request);

/* For answers that follow from the route, the parameters and the run's files. A Preparer recalls, and its handler
 * approves. An answer goes on without a host that it cannot load, and is not kept if the machine was to blame:
 * `mishaps_before` is cache_mishaps() from before the work. */
void selection_recall(const Request *request, const Selection *selection);
void selection_approve(const Request *request, const Selection *selection, uint64_t mishaps_before);
