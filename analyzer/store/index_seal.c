#include "analyzer/store/index_seal.h"

#include <contrail/record.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "analyzer/base/file.h"
#include "analyzer/base/hash.h"
#include "analyzer/base/util.h"
#include "analyzer/store/index.h"

typedef struct {
    uint64_t blobs_begin, blobs_end;
    int64_t sealed_at;
    uint64_t checksum;
} Seal;

static bool hash_range(const File *file, uint64_t begin, uint64_t end, uint64_t *hash, Error *err) {
    uint8_t bytes[64 << 10];
    for (size_t size; begin < end; begin += size) {
        size = min_size(sizeof bytes, end - begin);
        if (!file_read(file, begin, bytes, size, err))
            return false;
        *hash = hash_mix(*hash, hash_bytes(bytes, size));
    }
    return true;
}

static bool hash_tables(const File *file, const Seal *seal, uint64_t size, uint64_t *hash, Error *err) {
    *hash = hash_mix(INDEX_VERSION, size);
    return hash_range(file, 0, seal->blobs_begin, hash, err) && hash_range(file, seal->blobs_end, size, hash, err);
}

bool index_seal(const char *path, uint64_t blobs_begin, uint64_t blobs_end, Error *err) {
    CONTRAIL_SCOPE("seal index");
    /* In the past, so that any later write shows, and even, since some file systems keep no odd seconds. */
    Seal seal = {blobs_begin, blobs_end, (time(NULL) - 2) / 2 * 2, 0};
    struct timespec times[] = {{.tv_nsec = UTIME_OMIT}, {.tv_sec = seal.sealed_at}};
    File file = {.fd = open(path, O_RDWR | O_APPEND | O_CLOEXEC)};
    off_t size = file.fd < 0 ? -1 : lseek(file.fd, 0, SEEK_END);
    bool ok = size >= 0 && hash_tables(&file, &seal, (uint64_t)size, &seal.checksum, err) &&
              file_write_all(file.fd, &seal, sizeof seal) && futimens(file.fd, times) == 0;
    if (!ok)
        error_errno(err, ERROR_WRITE, "cannot write the index");
    file_close(&file);
    return ok;
}

static bool changed(Error *err) {
    return error_set(err, ERROR_BAD_INDEX, "the index is damaged: it has changed since it was built");
}

static bool check_seal(const File *file, Error *err) {
    Seal seal;
    uint64_t checksum;
    return (file->size > sizeof seal || changed(err)) &&
           file_read(file, file->size - sizeof seal, &seal, sizeof seal, err) &&
           (file->mtime_ns / 1000000000 == seal.sealed_at || changed(err)) &&
           hash_tables(file, &seal, file->size - sizeof seal, &checksum, err) &&
           (checksum == seal.checksum || changed(err));
}

bool index_check_seal(const char *path, Error *err) {
    File file;
    if (!file_open(path, &file, err))
        return error_context(err, "the index");
    bool ok = check_seal(&file, err);
    file_close(&file);
    return ok || (err->kind == ERROR_IO ? error_context(err, "the index") : changed(err));
}
