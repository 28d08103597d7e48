/* file_stamp.h: a key under which to remember, within one process, what was learnt from a file. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

/* Any write changes the stamp. False if the file changed so lately that the next write might not. */
bool file_stamp(const struct stat *status, uint64_t *stamp);

static inline int64_t file_time_ns(struct timespec time) {
    return (int64_t)((uint64_t)time.tv_sec * 1000000000U + (uint64_t)time.tv_nsec);
}
