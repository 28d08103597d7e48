/* reach.h: the runs in a folder that a request names.
 * A path is within reach if, with its links resolved, it lies under the logdir or an allowed path, or is one that
 * discovery finds by a link in the logdir. That is asked of the folder, and again of each folder and trace in it. */
#pragma once

#include "http/server/site.h"

/* As discover_sessions. ERROR_FORBIDDEN does not tell whether the folder exists. */
bool reach_sessions(const SiteSettings *settings, Arena *arena, const char *path, SessionDepth depth, RunList *list,
                    Error *err);
