#include "http/server/fingerprints.h"

#include <pthread.h>

#include "analyzer/base/file.h"
#include "analyzer/base/file_stamp.h"

enum { SLOTS = 4096 };

typedef struct {
    uint64_t stamp, fingerprint;
} Slot;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Slot slots[SLOTS];

static bool fingerprint_open_file(const File *file, uint64_t *fingerprint, Error *err) {
    struct stat status;
    uint64_t stamp;
    if (fstat(file->fd, &status) != 0 || !file_stamp(&status, &stamp))
        return file_fingerprint(file, fingerprint, err);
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
