/* step_totals.h: totals over the events of some steps. Chunks that have none of those steps are not unpacked. */
#pragma once

#include "analyzer/base/map.h"
#include "analyzer/model/totals.h"

/* The keys of `steps` are step ids. `totals` is zeroed. */
bool step_totals(const Trace *trace, const Map *steps, Totals *totals, Error *err);
