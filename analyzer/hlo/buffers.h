/* buffers.h: how much of one memory space a module uses from its start to its end, and what fills it at the peak.
 *
 * Parameters, outputs and constants are held throughout. Temporaries follow the heap trace, whose events are the
 * positions in the program. docs/xla.md has the rules for a space with no trace or with several. */
#pragma once

#include "analyzer/hlo/assignment.h"

/* A stretch of the program in which a piece of memory is in use without a break. Values that XLA updates in place, such
 * as a loop's, share one. */
typedef struct {
    const HloValue *value; /* The first to use it in this stretch. */
    const HloValue *owner; /* The first to use it at all, whose size it has. */
    int64_t size_bytes;
    bool has_lifetime;   /* Without one, it is held throughout and has no positions. */
    uint32_t start, end; /* The positions that take and free it. One that is never freed ends at the count of them. */
    uint32_t value_end;  /* Where `value` itself is freed, which may leave the memory to another. */
} HloBuffer;

static inline int64_t hlo_buffer_padding(const HloBuffer *buffer) {
    return max_i64(buffer->size_bytes - buffer->owner->unpadded_bytes, 0);
}

/* The temporaries that are alive after an event. */
typedef struct {
    int64_t bytes, unpadded_bytes;
} HloLevel;

typedef struct {
    const HloHeapEvent *events;
    ARRAY(HloLevel) levels;   /* One for each event. */
    ARRAY(HloBuffer) buffers; /* By start. */
    HloLevel peak;
    size_t peak_position; /* The first of the highest. */
} HloHeap;

/* A zeroed one is empty. It borrows the assignment. */
typedef struct {
    int64_t space;
    HloHeap heap;           /* Of the trace with the highest peak; empty if there is none. */
    ARRAY(HloBuffer) alive; /* At the peak: those held throughout, then the heap's by start. They add up to it. */
    int64_t peak_bytes, padding_bytes;
    int64_t bytes_by_kind[HLO_KIND_COUNT];
    int64_t held_bytes;      /* Of those that are held throughout... */
    int64_t untimed_bytes;   /* ...and the temporaries among them. */
    int64_t allocated_bytes; /* Of all allocations, so also the gaps between temporaries. */
} HloUsage;

/* A trace that frees what is not alive is ERROR_MALFORMED. Free it even after a failure. */
bool hlo_usage_find(HloUsage *usage, const HloAssignment *assignment, int64_t space, Error *err);
void hlo_usage_free(HloUsage *usage);
