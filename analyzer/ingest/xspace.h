/* xspace.h: reads a `.xplane.pb` file, whose schema is proto/xplane.proto. */
#pragma once

#include "analyzer/base/file.h"
#include "analyzer/base/progress.h"
#include "analyzer/model/builder.h"

/* Fills a new builder, on all cores. */
bool xspace_read(const File *file, TraceBuilder *builder, Progress progress, Error *err);
