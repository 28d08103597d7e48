/* gpu_tracks.h: the tracks derived for each GPU: steps, launches, and a restatement of every stream. */
#pragma once

#include "analyzer/stats/restate.h"

/* Also gives each event outside any step the step of the latest one before it on its GPU. The restatements are only
 * listed, with their tracks still empty. */
bool gpu_tracks_derive(TraceBuilder *builder, Restatements *restatements, Error *err);
