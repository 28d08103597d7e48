/* analysis.h: tensorflow.ProfileAnalysis, answered by the handlers of the plugin routes.
 * Failures go in a call's status: the plugin and TensorFlow's client never read `error_message`. */
#pragma once

#include "http/grpc/server.h"

#define ANALYSIS_SERVICE "/tensorflow.ProfileAnalysis/"

/* Of a TPU's master, and of its workers' profilers. */
enum { ANALYSIS_USUAL_PORT = 8466 };

/* Their context is a Site. */
extern const GrpcMethod analysis_methods[];
