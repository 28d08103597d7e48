/* launches.h: each GPU's "Launch Stats" track, with one slice per step over the host calls that launched its work. */
#pragma once

#include "analyzer/model/builder.h"

bool launches_derive(TraceBuilder *builder, Error *err);
