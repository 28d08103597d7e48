/* verdict.h: what limits a job's step time, in words. The thresholds for input are those of XProf. */
#pragma once

#include "analyzer/base/buffer.h"
#include "analyzer/model/trace.h"
#include "analyzer/stats/step_merge.h"

/* Appends a few sentences to `out`, and returns one word for programs: "input", "moderately_input",
 * "potentially_input", or else the largest of "compute", "communication", "copy", "host" and "idle".
 * `hosts` has been through step_merge, which counted at least one step. */
const char *verdict_write(const StepSummary *summary, const HostSteps *hosts, size_t host_count, DeviceType device,
                          Buffer *out);

/* The same from the time waited for input in a whole trace. It writes nothing unless that is most of the story. */
const char *verdict_write_without_steps(double input_ps, double span_ps, Buffer *out);
