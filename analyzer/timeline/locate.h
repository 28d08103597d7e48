/* locate.h: finds the longest event of a type, whose duration the totals already know. */
#pragma once

#include "analyzer/base/progress.h"
#include "analyzer/timeline/scan.h"

/* Sets `*found` to the first shown event of this type that lasts `dur_ps`; its id is NO_EVENT if there is none.
 * The scan is thinned to that duration, so the longer it is the less is read. */
bool locate_event(const Trace *trace, uint32_t type, int64_t dur_ps, Progress progress, Event *found, Error *err);
