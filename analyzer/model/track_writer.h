/* track_writer.h: turns one track's events, in order of start, into stored chunks.
 *
 * One pass gives each event its parent, row, self time and zoom level, and notes what step grouping will need. A chunk
 * is held only while an event in it can still gain children, so memory follows the depth, not the length. */
#pragma once

#include "analyzer/model/builder.h"

/* Rows of one track, whether nested or only overlapping. */
enum { MOST_DEPTH = 16384 };

/* Which members of a RawEvent are set, and what else the writer must know of it. */
enum {
    RAW_LINK_BITS = (1 << 9) - 1, /* Its COLUMN_LINK; with a direction, `flow_id` is set. */
    RAW_HIDDEN = 1 << 9,
    RAW_OP = 1 << 10, /* Nests among ops, on the clock of its VALUE_OP_ values if it has values. */
    RAW_STEP = 1 << 11,
    RAW_VALUES = 1 << 12,
    RAW_LAUNCH = 1 << 13,
    RAW_PRODUCES = 1 << 14,
    RAW_CONSUMES = 1 << 15,
    /* `produces` or `consumes` is a key that no other event produces, and is the `flow_id` too. A consumer directly
     * inside its producer, as most are, is then linked on the spot and costs grouping nothing. */
    RAW_UNIQUE_KEY = 1 << 16,
    RAW_PAIR_SOURCE = 1 << 17,
    RAW_PAIR_TARGET = 1 << 18,
    RAW_PAIR_ITERATION = 1 << 19, /* `pair` is in DOMAIN_ITERATION, not DOMAIN_LAUNCH. */
    RAW_ASYNC = 1 << 20,
    RAW_MARK = 1 << 21,
    RAW_TASK_START = 1 << 22, /* What follows on this thread, up to RAW_TASK_STOP, shares this event's step. */
    RAW_TASK_STOP = 1 << 23,
    RAW_STAGE = 1 << 24, /* Takes `inner_type` when it is inside another stage. */
    RAW_TOTAL = 1 << 25, /* Of many occurrences, with no start of its own. RAW_ASYNC is set too. */
    RAW_MARK_SHIFT = 26, /* The MARK_ flags. */
};

/* Most events set only the first cache line. */
typedef struct {
    int64_t start_ps, dur_ps; /* The duration is not negative, and both are within 2^61 of 0. */
    uint64_t source_offset;
    uint32_t type, flags;
    uint64_t flow_id, produces, consumes;
    uint32_t produce_domain, consume_domain;

    uint64_t pair;
    int64_t values[VALUE_COUNT];
    int64_t step_num, iter_num, run_id;
    int32_t step;
    uint32_t inner_type;
} RawEvent;

/* Track order: by start, longer first. */
static inline bool span_before(Span a, Span b) {
    return a.start_ps != b.start_ps ? a.start_ps < b.start_ps : a.end_ps > b.end_ps;
}
static inline Span raw_span(const RawEvent *event) { return (Span){event->start_ps, event->start_ps + event->dur_ps}; }

typedef struct TrackWriter TrackWriter;

TrackWriter *track_writer_new(TraceBuilder *builder, uint32_t track, Error *err);
void track_writer_free(TrackWriter *writer);

/* Adds events that start no earlier than those before. `last` ends the track. Chunks that are now complete are put on
 * `*finished`, also after a failure; the caller hands them to builder_store_chunks, which need not hold up the next
 * call. */
bool track_writer_add(TrackWriter *writer, const RawEvent *events, size_t count, bool last, OpenChunk **finished,
                      Error *err);
/* The same, storing the chunks at once. */
bool track_writer_write(TrackWriter *writer, const RawEvent *events, size_t count, bool last, Error *err);
