/* analysis_client.h: asks a ProfileAnalysis service for a tool's answer. */
#pragma once

#include "http/server/request.h"

typedef struct {
    const char *repository_root, *session_id, *tool;
    const char *host; /* "" for all. */
    const Parameter *parameters;
    size_t parameter_count;
} ToolQuestion;

typedef struct {
    ByteArray message; /* Holds the output. The caller frees it. */
    Bytes output;
    bool is_proto;
} ToolData;

/* It has no deadline, since a service may first have to index the trace; `progress` cancels it. An error names the
 * service, and is ERROR_REMOTE unless the service blames the question. */
bool analysis_fetch(const GrpcAddress *service, const ToolQuestion *question, Progress progress, ToolData *data,
                    Error *err);
