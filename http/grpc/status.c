#include "http/grpc/status.h"

#include <stdarg.h>
#include <stdio.h>

#include "analyzer/base/util.h"

const char *grpc_code_name(GrpcCode code) {
    static const char *const names[] = {
        "OK",        "CANCELLED",       "UNKNOWN",           "INVALID_ARGUMENT",   "DEADLINE_EXCEEDED",
        "NOT_FOUND", "ALREADY_EXISTS",  "PERMISSION_DENIED", "RESOURCE_EXHAUSTED", "FAILED_PRECONDITION",
        "ABORTED",   "OUT_OF_RANGE",    "UNIMPLEMENTED",     "INTERNAL",           "UNAVAILABLE",
        "DATA_LOSS", "UNAUTHENTICATED",
    };
    return names[(size_t)code < COUNT_OF(names) ? code : GRPC_UNKNOWN];
}

void grpc_status_fill(GrpcStatus *status, GrpcCode code, GrpcOrigin origin, const char *format, ...) {
    va_list args;
    status->code = code;
    status->origin = origin;
    va_start(args, format);
    vsnprintf(status->message, sizeof status->message, format, args);
    va_end(args);
}
