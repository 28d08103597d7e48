#include "analyzer/base/file_stamp.h"

#include <time.h>

#include "analyzer/base/hash.h"

/* Two writes within one tick of the file system's clock leave the same time, and some clocks tick in whole seconds. */
static bool has_settled(struct timespec changed) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    double age_s = difftime(now.tv_sec, changed.tv_sec) + (double)(now.tv_nsec - changed.tv_nsec) / 1e9;
    return age_s > (changed.tv_nsec ? 0.05 : 3);
}

/* Unlike the modification time, no program can set the time of the last change. */
bool file_stamp(const struct stat *status, uint64_t *stamp) {
    uint64_t inode = hash_mix(hash_mix(0, status->st_dev), status->st_ino);
    uint64_t changed = hash_mix(inode, (uint64_t)file_time_ns(status->st_ctim));
    *stamp = hash_mix(hash_mix(changed, (uint64_t)status->st_size), (uint64_t)file_time_ns(status->st_mtim));
    return has_settled(status->st_ctim);
}
