/* memory_viewer.h: what the JSON of the tool memory_viewer and its page of the heap share. */
#pragma once

#include "analyzer/answers/program_memory.h"
#include "http/server/reply.h"

/* The positions that take and free a value's buffer. One that is never freed lasts to the last. */
typedef struct {
    uint32_t first, last;
    uint32_t xprof_last; /* Of a value that took over freed memory, XProf stops at its own end. */
    bool exists;
} ValueSpan;

typedef struct {
    ProgramMemory memory;
    ValueSpan *spans; /* By value. */
} MemoryViewer;

/* Whether the allocation is among those that the heap's picture stacks. */
static inline bool memory_viewer_draws(const MemoryViewer *viewer, const HloAllocation *allocation) {
    const HloUsage *usage = &viewer->memory.usage;
    return usage->heap.events && allocation->space == usage->space && allocation->kind == HLO_TEMPORARY &&
           !allocation->is_thread_local;
}

const char *memory_viewer_colour(const HloValue *value);
bool memory_viewer_write_json(MemoryViewer *viewer, Reply *reply, Error *err);
/* Each temporary as a box, by position and offset. The page has no script, and fetches nothing. */
bool memory_viewer_write_page(MemoryViewer *viewer, Reply *reply, Error *err);
