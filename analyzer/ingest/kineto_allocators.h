/* kineto_allocators.h: reads the "[memory]" events of an indexed PyTorch trace, from the copies of their arguments.
 *
 * Each device is an allocator. Its usage is "Total Allocated"; "Total Reserved" includes that, and is its pool. */
#pragma once

#include "analyzer/base/progress.h"
#include "analyzer/model/allocator_log.h"

/* `log` is zeroed, and is to be freed even after a failure. */
bool kineto_read_allocators(const Trace *trace, const TraceInfo *info, Progress progress, AllocatorLog *log,
                            Error *err);
