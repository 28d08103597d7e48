/* diagnostics.h: what the tools that show steps say about the trace itself. */
#pragma once

#include "http/plugin/data_table.h"
#include "http/plugin/gather.h"

typedef struct {
    TextList warnings, errors;
} Diagnostics;

/* For gather_open, along with xprof_hosts. */
extern const IndexTable xprof_issues;

/* Follows xprof_steps_align. With `from_profiler`, it includes the messages that the profiler left in the trace. Free
 * it even after a failure. */
bool diagnostics_read(Gathered *gathered, bool from_profiler, Diagnostics *diagnostics, Error *err);
void diagnostics_free(Diagnostics *diagnostics);

/* `warnings` is as for data_table_end. */
bool diagnostics_write_table(const Diagnostics *diagnostics, const char *warnings, DataTable *table, Error *err);
/* Reads them and writes them as a table. */
bool diagnostics_write(Gathered *gathered, bool from_profiler, DataTable *table, Error *err);
