/* offload.h: each TPU core's "Host Offload Ops" tracks: a slice from the start of every copy to or from host memory
 * until it is done. */
#pragma once

#include "analyzer/model/builder.h"

bool offload_derive(TraceBuilder *builder, Error *err);
