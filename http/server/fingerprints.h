/* fingerprints.h: file_fingerprint for files that are asked about again and again.
 * Reading the samples takes longer than sending a kept answer, so a file whose inode shows no change is not read. */
#pragma once

#include "analyzer/base/error.h"

/* Safe from any thread. */
bool fingerprints_get(const char *path, uint64_t *fingerprint, Error *err);
