#include "http/grpc/analysis.h"

#include "analyzer/base/text.h"
#include "analyzer/report/escape.h"
#include "http/grpc/analysis_methods.h"

const GrpcMethod analysis_methods[] = {
    {ANALYSIS_SERVICE "EnumSessions", &contrail__enum_sessions_request__descriptor, analysis_enum_sessions},
    {ANALYSIS_SERVICE "GetSessionToolData", &contrail__tool_data_request__descriptor, analysis_tool_data},
    {ANALYSIS_SERVICE "NewSession", &contrail__new_session_request__descriptor, analysis_new_session},
    {0},
};

static GrpcCode code_of(ErrorKind kind) {
    switch (kind) {
    case ERROR_USAGE:
        return GRPC_INVALID_ARGUMENT;
    case ERROR_FORBIDDEN:
        return GRPC_PERMISSION_DENIED;
    case ERROR_NOT_FOUND:
        return GRPC_NOT_FOUND;
    case ERROR_CHANGED:
        return GRPC_ABORTED;
    case ERROR_TRUNCATED:
    case ERROR_MALFORMED:
    case ERROR_UNSUPPORTED:
        return GRPC_FAILED_PRECONDITION;
    case ERROR_LIMIT:
    case ERROR_MEMORY:
        return GRPC_RESOURCE_EXHAUSTED;
    case ERROR_REMOTE:
        return GRPC_UNAVAILABLE;
    default:
        return GRPC_INTERNAL;
    }
}

void analysis_refuse(GrpcCall *call, Arena *arena, const Error *err) {
    Buffer shown = {0};
    escape_terminal(&shown, err->message);
    const char *message = text_clean_copy(arena, (Bytes){(const uint8_t *)shown.data, min_size(shown.size, 700)});
    grpc_refuse(call, code_of(err->kind), "%s", message && !shown.failed ? message : "out of memory");
    buffer_free(&shown);
}
