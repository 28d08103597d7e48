/* prebuild.h: indexes runs in the background, one after another, for as long as the server lives. */
#pragma once

#include "http/server/site.h"

enum { PREBUILD_MOST_WAITING = 256 };

/* Borrows the site, whose `warn` hears of each trace that cannot be indexed. */
Prebuilder *prebuild_start(const Site *site, Error *err);
/* Once the site is stopping: drops the runs that wait, and waits for the cancelled build. Takes NULL. */
void prebuild_stop(Prebuilder *prebuilder);

/* Copies the run and queues it, in place of the same folder if that waits. ERROR_LIMIT if too many do. */
bool prebuild_add(Prebuilder *prebuilder, const RunInfo *run, Error *err);
