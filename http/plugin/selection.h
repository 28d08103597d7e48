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

/* Appends the run's hosts for a message, cut short if they are many. */
void selection_name_hosts(const RunInfo *run, Buffer *out);

/* Whether the failure lies in the file itself, so that trying again gives the same. */
bool selection_is_unusable(const Error *err);
