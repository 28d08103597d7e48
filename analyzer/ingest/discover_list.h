/* discover_list.h: puts runs and hosts in order, under unique names. discover_list.c also finds them by name. */
#pragma once

#include "analyzer/ingest/discover.h"

bool list_name_hosts(Arena *arena, RunInfo *run, Error *err);
bool list_name_runs(Arena *arena, RunList *list, Error *err);

/* NULL if no run has exactly this name. */
const RunInfo *list_find_run(const RunList *list, const char *name);
