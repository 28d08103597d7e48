/* samples.h: what a track of counters shows in a window. Each type of event on it is a counter. */
#pragma once

#include "analyzer/timeline/slices.h"

/* Up to this many chunks, a window's samples are all read. */
enum { SAMPLES_EXACT_CHUNKS = 64 };

/* Sets `firsts` to the first sample of each counter, in order. */
bool samples_list_counters(Scan *scan, const Trace *trace, uint32_t track, SliceList *firsts, Error *err);

/* Sets `samples` to those of a thinned query, in order: of each counter its last before the window, its first after it,
 * and in each slot its first, least, greatest and last. Past SAMPLES_EXACT_CHUNKS a slot has only its first. */
bool samples_read(Scan *scan, const Trace *trace, ScanQuery query, SliceList *samples, Error *err);
