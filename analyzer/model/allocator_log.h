/* allocator_log.h: what the memory allocators of one host reported: an event for each block given out or taken back.
 * The events may spill to disk. Each distinct text is held in memory once. A zeroed log is empty. */
#pragma once

#include "analyzer/base/arena.h"
#include "analyzer/base/map.h"
#include "analyzer/model/event.h"

/* What a block is for. */
typedef enum { LABEL_OP, LABEL_REGION, LABEL_DATA_TYPE, LABEL_SHAPE, LABEL_COUNT } BlockLabel;

/* What an event does not report. Its members then hold stand-ins, which the SQL tables do not show as facts. */
enum {
    LACKS_DETAILS = 1 << 0,  /* The requested size, the lifetime peak and fragmentation. */
    LACKS_CAPACITY = 1 << 1, /* And so available_bytes. */
    LACKS_ADDRESS = 1 << 2,  /* A made-up one pairs a free with the allocation that it most likely ends. */
    LACKS_TOTAL = 1 << 3,    /* allocated_bytes is the least that the events so far and to come allow. */
};

typedef struct {
    int64_t time_ps;
    uint64_t source_offset; /* Gives the order of the file. */
    uint64_t event_id;      /* Only from an XSpace. */

    /* The allocator after the event. */
    int64_t reserved_bytes, allocated_bytes, available_bytes; /* No two overlap. */
    int64_t pool_bytes;          /* What a caching allocator holds, given out or not; 0 if it is not reported. */
    int64_t lifetime_peak_bytes; /* Since the process started. */
    double fragmentation;

    /* The block. */
    int64_t requested_bytes, size_bytes;
    uint64_t address;
    uint32_t labels[LABEL_COUNT]; /* In AllocatorLog.texts, as is `allocator`. */

    uint32_t allocator;
    int32_t step_id;      /* Or NO_STEP. */
    int32_t near_step_id; /* Set by the analysis: without a step of its own, the one after the last that it saw. */
    bool is_free;
    uint8_t lacks;
} AllocatorEvent;

typedef struct {
    ARRAY(AllocatorEvent) events; /* In no order; fewer than 2^32 - 1. */
    ARRAY(const char *) texts;    /* The first is "". */
    int64_t origin_ps;            /* The earliest of the times from which the source counts those of the events. */
    Map text_by_hash;
    Arena arena;
} AllocatorLog;

/* Sizes come from the trace, so sums of them stop at the ends of the range. */
static inline int64_t memory_add(int64_t a, int64_t b) {
    int64_t sum;
    return __builtin_add_overflow(a, b, &sum) ? (a < 0 ? INT64_MIN : INT64_MAX) : sum;
}

/* Finds the place of `text`, which is valid UTF-8, and adds a copy if it is new. */
bool allocator_log_intern(AllocatorLog *log, const char *text, uint32_t *id, Error *err);
/* Fails with ERROR_LIMIT if the log would hold too many. */
bool allocator_log_add(AllocatorLog *log, const AllocatorEvent *events, size_t count, Error *err);
void allocator_log_free(AllocatorLog *log);
