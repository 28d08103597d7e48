/* index_seal.h: tells a whole index from one that is cut short, has been written to, or has rotted.
 *
 * Checking every page would cost as much as parsing the trace. Blobs have their own checksums; the seal covers the
 * pages before and after them, which hold the tables, and the file's modification time. It follows the last page,
 * where SQLite does not look. */
#pragma once

#include "analyzer/base/error.h"

/* Bytes [blobs_begin, blobs_end) of the closed file are left to the blobs' checksums. */
bool index_seal(const char *path, uint64_t blobs_begin, uint64_t blobs_end, Error *err);
/* ERROR_BAD_INDEX unless the file is as it was sealed. */
bool index_check_seal(const char *path, Error *err);
