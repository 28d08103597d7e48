/* event_file_scan.h: whether a file is a TensorBoard event file with a profile in it, at the least cost.
 *
 * The scan goes from record to record, looks at the first bytes of each, and stops at the first profile. The process
 * remembers how far it got in a large file, so asking again costs only what was appended. Safe from any thread. */
#pragma once

#include "analyzer/base/file.h"
#include "analyzer/base/util.h"

/* `head` is as in read.h. */
bool event_file_has_profile(const File *file, Bytes head);
