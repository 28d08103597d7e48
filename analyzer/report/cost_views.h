/* cost_views.h: what the views `hlo`, `roofline` and `op_profile` share: the peaks, and the time that has no costs. */
#pragma once

#include "analyzer/report/view.h"

extern const char *const peak_options[];

/* As view_table, but the statement can read two more tables:
 *   peaks   one row of the first device's bandwidths, which stand for all, or of those asked for; and `on_tpu`
 *   costed  `hlo_ops` added up over hosts. `flops_ps` and `bytes_ps` are the run time in which those are known, and
 *           `uncosted_ps` the self time in which either is not. A rate or a share that is not known is NULL.
 * It adds the facts of docs/commands.md, and notes for people. */
bool cost_view_table(const ViewRequest *request, const char *statement, const char *const *shown, const char *why_empty,
                     Report *report, Error *err);

/* The side whose ops have a roofline: the host's only in a run without devices. */
#define MAIN_SIDE "(SELECT main_side FROM peaks)"
