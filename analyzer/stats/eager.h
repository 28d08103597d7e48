/* eager.h: which ops TensorFlow ran one by one, outside any function. */
#pragma once

#include "analyzer/model/builder.h"

/* What an event's nearest call is of. */
enum { UNDER_FUNCTION_CALL, UNDER_OP_CALL };

/* `calls` has those labels in place of steps. Sets TYPE_EAGER, and reads only the chunks that have an op's call. */
bool eager_mark_types(TraceBuilder *builder, uint32_t track, const StepRuns *calls, Error *err);
