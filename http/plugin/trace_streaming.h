/* trace_streaming.h: what the tool `trace_viewer` borrows from `trace_viewer@`. */
#pragma once

#include "http/plugin/tools.h"

/* Every event of one host in the binary form, under its processes' own pids and without serials. */
ToolAnswer trace_streaming_whole_proto;
