/* derived.h: what the makers of derived tracks share. */
#pragma once

#include "analyzer/model/track_writer.h"

/* An event of a derived track, before it is written. */
typedef struct {
    Span span;
    uint32_t type;
    int32_t step;
} Slice;
typedef ARRAY(Slice) Slices;

/* `name` may be NULL, from a builder_printf that failed. */
bool derived_add_track(TraceBuilder *builder, uint32_t process, const char *name, uint32_t view_id, TrackRole role,
                       uint32_t *track, Error *err);
/* A type of KIND_SUMMARY, told from others by its process, names, flags and metadata. */
bool derived_add_type(TraceBuilder *builder, EventType type, uint32_t *index, Error *err);
/* The name of a step, whether or not it has a group. NULL if memory runs out. */
const char *derived_step_name(TraceBuilder *builder, int32_t step);

static inline RawEvent derived_event(Slice slice) {
    return (RawEvent){.start_ps = slice.span.start_ps,
                      .dur_ps = span_length(slice.span),
                      .type = slice.type,
                      .flags = slice.step == NO_STEP ? 0 : RAW_STEP,
                      .step = slice.step};
}

/* The slices are in order of start. */
bool derived_write_slices(TrackWriter *writer, const Slice *slices, size_t count, bool last, Error *err);
/* Writes a whole track. */
bool derived_write_track(TraceBuilder *builder, uint32_t track, const Slices *slices, Error *err);
