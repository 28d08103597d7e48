/* job.h: what `capture` and `monitor` share: the flags of capture_tpu_profile that name a running job. */
#pragma once

#include "cli/command.h"
#include "http/grpc/capture.h"

// clang-format off
#define MONITOR_FLAGS \
    {"num_queries", 0, "N", "In monitoring, how many times to ask (default: 100)"}, \
    {"display_timestamp", 0, NULL, "In monitoring, have each answer say its time (default: true)"}
#define TPU_NAME_FLAGS \
    {"tpu", 0, "NAME", "Refused: Contrail looks up no TPU by name"}, \
    {"tpu_zone", 0, "ZONE", "Refused likewise"}, \
    {"gcp_project", 0, "NAME", "Refused likewise"}
// clang-format on

/* Sets the options' workers and their duration. */
bool job_read(const Arguments *arguments, int64_t default_duration_ms, Arena *arena, CaptureOptions *options,
              Error *err);
