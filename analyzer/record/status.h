/* status.h: fails a public call. Both functions set what contrail_last_error gives, and return `status`. */
#pragma once

#include <contrail/record.h>

contrail_status status_explain(contrail_status status, const char *message);
static inline contrail_status status_fail(contrail_status status) {
    status_explain(status, contrail_status_text(status));
    return status;
}
