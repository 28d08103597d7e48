/* busy.h: the share of each part of a window in which any of some tracks has a slice. */
#pragma once

#include "analyzer/timeline/scan.h"

/* Up to this many chunks in the window, every event is read and the shares are exact. Past it the tracks are thinned to
 * at least BUSY_SLOTS slots a bucket and BUSY_LEAST_SLOTS in all, and a merged slice counts as lasting to its slot's
 * end. */
enum { BUSY_EXACT_CHUNKS = 256, BUSY_SLOTS = 8, BUSY_LEAST_SLOTS = 8192 };

typedef struct {
    const uint32_t *tracks; /* Only threads, streams and lines of ops among them count. */
    size_t track_count;
    Span window; /* Within TIMELINE_MOST_PS of 0. */
    size_t bucket_count;
} BusyQuery;

/* Fills `bucket_count` shares, each from 0 to 1. */
bool busy_measure(const Trace *trace, BusyQuery query, double *shares, Error *err);
