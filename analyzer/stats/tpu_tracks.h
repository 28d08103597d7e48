/* tpu_tracks.h: passes steps from a TPU core's leading track to its others by time, and derives the core's tracks. */
#pragma once

#include "analyzer/stats/restate.h"

/* The track whose events grouping gives a step: the core's steps if it has any, else its modules. */
bool tpu_leading_track(const Trace *trace, uint32_t process, uint32_t *track);

/* The restatements are only listed, with their tracks still empty. */
bool tpu_tracks_derive(TraceBuilder *builder, Restatements *restatements, Error *err);
