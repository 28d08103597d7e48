/* reach.h: the runs in a folder that a request names.
 * A path is within reach if, with its links resolved, it lies under the logdir or an allowed path, or is one that
 * discovery finds by a link in the logdir. That is asked of the folder, and again of each folder and trace in it. */
#pragma once

#include "http/server/site.h"

/* As discover_sessions. ERROR_FORBIDDEN does not tell whether the folder exists. */
bool reach_sessions(const SiteSettings *settings, Arena *arena, const char *path, SessionDepth depth, RunList *list,
                    Error *err);

/* Whether the path has a '..'. It could tell whether a folder that is out of reach exists, by passing through it. */
bool reach_climbs(const char *path);
/* For writing: whether the longest part of `path` that exists lies, with its links resolved, under the logdir itself.
 * The rest must not climb. Consumes `path`. */
bool reach_is_in_logdir(const SiteSettings *settings, char *path);
