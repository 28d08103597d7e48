#include "analyzer/record/status.h"

#include <stdio.h>

#include "analyzer/base/error.h"
#include "analyzer/base/util.h"

static _Thread_local char last_error[sizeof((Error *)0)->message];

const char *contrail_status_text(contrail_status status) {
    static const char *const texts[] = {
        [CONTRAIL_OK] = "success",
        [CONTRAIL_ERROR_ARGUMENT] = "an argument is missing or out of range",
        [CONTRAIL_ERROR_ALREADY_STARTED] = "another profiling session is active",
        [CONTRAIL_ERROR_NOT_STARTED] = "no profiling session is active",
        [CONTRAIL_ERROR_REMOTE_SESSION] = "the active profiling session belongs to a remote client",
        [CONTRAIL_ERROR_MEMORY] = "out of memory",
        [CONTRAIL_ERROR_WRITE] = "the trace cannot be written",
        [CONTRAIL_ERROR_SERVER_RUNNING] = "the profiler server is already running",
        [CONTRAIL_ERROR_NO_SERVER] = "the profiler server is not running",
        [CONTRAIL_ERROR_LISTEN] = "the profiler server cannot listen there",
    };
    return status >= 0 && (size_t)status < COUNT_OF(texts) ? texts[status] : "unknown status";
}

const char *contrail_last_error(void) { return last_error; }

contrail_status status_explain(contrail_status status, const char *message) {
    snprintf(last_error, sizeof last_error, "%s", message);
    return status;
}
