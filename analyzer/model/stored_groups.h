/* stored_groups.h: the steps of a trace that came grouped. Several events may name each. */
#pragma once

#include "analyzer/model/builder.h"

/* What one event says of its step. `name` lives as long as the builder, and may be ""; `number` may be NULL. */
Group group_stored(int32_t id, const char *name, const int64_t *number);
/* Leaves one of the builder's groups for each id: the first that has a name, else the first. */
bool builder_merge_stored_groups(TraceBuilder *builder, Error *err);
