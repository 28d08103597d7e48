/* capture.h: profiles running jobs through their ProfilerService, and puts the traces into one run of a logdir. */
#pragma once

#include <stdatomic.h>

#include "analyzer/base/text_list.h"
#include "http/grpc/client.h"

typedef struct {
    const GrpcAddress *workers;
    size_t worker_count;
    const char *repository_root; /* LOGDIR/plugins/profile. It is made if it is missing. */
    const char *session_id;      /* The run's folder in it. NULL for the local time. */
    int64_t duration_ms, delay_ms, attempts;
    uint32_t host_level, device_level, python_level;
    bool include_dataset_ops;
    const atomic_bool
        *end_early;    /* Once it is true, the workers are told to stop, and their traces are kept. Or NULL. */
    Progress progress; /* If it cancels, the calls are dropped. */
} CaptureOptions;

typedef struct {
    char session_id[256];
    size_t saved_count; /* The workers whose trace, with events, is in the run's folder. */
    bool is_idle;       /* Every worker answered, and none had an event. */
    TextList warnings;  /* What became of each of the others. */
} CaptureResult;

/* Fails, with a message that names each cause, unless some trace was saved. Free `warnings` either way. */
bool capture_run(const CaptureOptions *options, CaptureResult *result, Error *err);
