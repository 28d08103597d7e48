/* xspace_time.h: when an XSpace was captured. Finding out costs a read for each plane, and none of its events. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* False if the file does not say, or cannot be read. */
bool xspace_capture_time(const char *path, int64_t *unix_ns);
