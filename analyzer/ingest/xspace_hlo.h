/* xspace_hlo.h: gives XLA ops their type and origin, from the programs in the metadata plane.
 * Only programs that ran are read, one at a time. */
#pragma once

#include "analyzer/ingest/xspace_tables.h"
#include "analyzer/model/builder.h"

bool xspace_name_xla_ops(const File *file, const PlaneTables *programs, TraceBuilder *builder, Error *err);
