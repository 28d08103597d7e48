#include "http/server/fingerprints.h"

#include <pthread.h>
#include <sys/stat.h>
#include <time.h>

#include "analyzer/base/file.h"
#include "analyzer/base/hash.h"

enum { SLOTS = 4096 };

typedef struct {
    uint64_t stamp, fingerprint;
} Slot;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Slot slots[SLOTS];

/* Unlike the modification time, no program can set the time of the last change. */
static uint64_t stamp_of(const File *file, const struct stat *status) {
    uint64_t inode = hash_mix(hash_mix(0, status->st_dev), status->st_ino);
    uint64_t changed = hash_mix(hash_mix(inode, (uint64_t)status->st_ctim.tv_sec), (uint64_t)status->st_ctim.tv_nsec);
    return hash_mix(hash_mix(changed, file->size), (uint64_t)file->mtime_ns);
}

/* Two writes within one tick of the file system's clock leave the same time, and some clocks tick in whole seconds. */
static bool has_settled(struct timespec changed) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    double age_s = difftime(now.tv_sec, changed.tv_sec) + (double)(now.tv_nsec - changed.tv_nsec) / 1e9;
    return age_s > (changed.tv_nsec ? 0.05 : 3);
}

static bool fingerprint_open_file(const File *file, uint64_t *fingerprint, Error *err) {
    struct stat status;
    if (fstat(file->fd, &status) != 0 || !has_settled(status.st_ctim))
        return file_fingerprint(file, fingerprint, err);
    uint64_t stamp = stamp_of(file, &status);
    pthread_mutex_lock(&lock);
    Slot known = slots[stamp % SLOTS];
    pthread_mutex_unlock(&lock);
    *fingerprint = known.fingerprint;
    if (known.stamp == stamp)
        return true;
    if (!file_fingerprint(file, fingerprint, err))
        return false;
    pthread_mutex_lock(&lock);
    slots[stamp % SLOTS] = (Slot){stamp, *fingerprint};
    pthread_mutex_unlock(&lock);
    return true;
}

/* The file is opened even so: only that makes NFS ask its server. */
bool fingerprints_get(const char *path, uint64_t *fingerprint, Error *err) {
    File file;
    bool ok = file_open(path, &file, err) && fingerprint_open_file(&file, fingerprint, err);
    file_close(&file);
    return ok;
}
