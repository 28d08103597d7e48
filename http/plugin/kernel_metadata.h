/* kernel_metadata.h: what the author of a kernel, such as a Pallas one, attached to it for the profiler. */
#pragma once

#include "analyzer/base/buffer.h"
#include "analyzer/store/index_db.h"

/* Appends, as a JSON string, the JSON that an instruction's text has under xprof_metadata in its attribute
 * kernel_metadata: an empty one if there is none that parses. `db` only does the parsing. */
void kernel_metadata_write(Buffer *out, IndexDb *db, const char *expression);
