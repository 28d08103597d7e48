/* analysis_methods.h: the methods of ProfileAnalysis, which have a file each. */
#pragma once

#include "http/grpc/analysis.h"
#include "http/grpc/analysis_root.h"
#include "proto/profile_analysis.pb-c.h"

typedef void AnalysisMethod(void *site, const ProtobufCMessage *message, GrpcCall *call);

AnalysisMethod analysis_enum_sessions, analysis_tool_data, analysis_new_session;

/* With the code that stands for the error's HTTP status. */
void analysis_refuse(GrpcCall *call, Arena *arena, const Error *err);
