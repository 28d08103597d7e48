/* capture_reply.h: turns a ProfileResponse into files of the run. The reply is walked in place, never unpacked. */
#pragma once

#include "http/grpc/capture_folder.h"
#include "http/grpc/capture_outcome.h"

/* `reply` has WIRE_SLACK bytes after it. Sets the outcome's kind and detail. */
void capture_reply_save(Bytes reply, const CaptureFolder *folder, const atomic_bool *is_cancelled, Outcome *outcome);
