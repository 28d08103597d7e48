/* pool_tracks.h: for each thread of a pool, a track with a slice over every task that it ran. */
#pragma once

#include "analyzer/model/builder.h"

bool pool_tracks_derive(TraceBuilder *builder, Error *err);
