/* encode.h: a finished trace as an XSpace. docs/recorder.md states the layout, which every later release must read. */
#pragma once

#include "analyzer/base/buffer.h"
#include "analyzer/record/session.h"

/* Appends to `out`. It can only run out of memory. */
bool record_encode(const contrail_trace *trace, const char *host, Buffer *out, Error *err);
