/* xspace_allocators.h: reads the MemoryAllocation and MemoryDeallocation events of an indexed XSpace.
 * The index says where they are and in which step; their stats are parsed in place, a chunk to a task. */
#pragma once

#include "analyzer/base/progress.h"
#include "analyzer/model/allocator_log.h"

/* `path` and `fingerprint` are as for arg_reader_open, but the file is opened only if it has such events.
 * `log` is zeroed, and is to be freed even after a failure. */
bool xspace_read_allocators(const char *path, uint64_t fingerprint, const Trace *trace, Progress progress,
                            AllocatorLog *log, Error *err);
