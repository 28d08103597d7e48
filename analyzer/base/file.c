#include "analyzer/base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analyzer/base/env.h"
#include "analyzer/base/hash.h"
#include "analyzer/base/remote.h"
#include "analyzer/base/util.h"

static atomic_uint_fast64_t faults;
static _Thread_local uint64_t own_faults;

uint64_t file_faults(void) { return faults; }
uint64_t file_own_faults(void) { return own_faults; }

/* Returns false. */
static bool count_fault(const Error *err) {
    faults += err->kind != ERROR_NOT_FOUND;
    own_faults += err->kind != ERROR_NOT_FOUND;
    return false;
}

static bool open_remote(const char *path, File *file, Error *err) {
    const RemoteStores *stores = remote_stores(err);
    *file = (File){.fd = -1, .path = path};
    if (stores && stores->open(file, err))
        return true;
    file_close(file);
    return count_fault(err);
}

bool file_open(const char *path, File *file, Error *err) {
    if (remote_is_url(path))
        return open_remote(path, file, err);
    struct stat status;
    /* O_NONBLOCK: opening a named pipe would otherwise wait for a writer. */
    *file = (File){.fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK), .path = path};
    if (file->fd < 0 || fstat(file->fd, &status) != 0) {
        error_errno(err, ERROR_IO, "cannot be opened");
        file_close(file);
        return false;
    }
    if (!S_ISREG(status.st_mode)) {
        file_close(file);
        return error_set(err, ERROR_UNSUPPORTED, "is not a regular file");
    }
    file->size = (uint64_t)status.st_size;
    file->mtime_ns = (int64_t)((uint64_t)status.st_mtim.tv_sec * 1000000000U + (uint64_t)status.st_mtim.tv_nsec);
    return true;
}

void file_close(File *file) {
    if (file->fd >= 0)
        close(file->fd);
    if (file->remote)
        remote_stores(&(Error){0})->close(file->remote);
    file->fd = -1;
    file->remote = NULL;
}

bool file_read(const File *file, uint64_t offset, void *out, size_t size, Error *err) {
    if (file->remote)
        return remote_stores(err)->read(file->remote, offset, out, size, err) || count_fault(err);
    for (size_t done = 0; done < size;) {
        ssize_t got = pread(file->fd, (char *)out + done, size - done, (off_t)(offset + done));
        if (got == 0)
            return error_at(err, ERROR_CHANGED, offset + done, "the file shrank while it was being read");
        if (got < 0 && errno != EINTR)
            return error_errno(err, ERROR_IO, "cannot be read at byte %llu", (unsigned long long)offset + done) ||
                   count_fault(err);
        done += got > 0 ? (size_t)got : 0;
    }
    return true;
}

bool file_fingerprint(const File *file, uint64_t *fingerprint, Error *err) {
    enum { SAMPLES = 16, SAMPLE_BYTES = 4096 };
    uint8_t sample[SAMPLE_BYTES];
    if (file->remote) {
        *fingerprint = file->version;
        return true;
    }
    uint64_t hash = hash_mix(hash_mix(0, file->size), (uint64_t)file->mtime_ns);
    bool whole = file->size <= (uint64_t)SAMPLES * SAMPLE_BYTES;
    for (uint64_t i = 0; i < SAMPLES; i++) {
        uint64_t offset = whole ? i * SAMPLE_BYTES : (file->size - SAMPLE_BYTES) * i / (SAMPLES - 1);
        if (offset >= file->size)
            break;
        size_t size = min_size(SAMPLE_BYTES, file->size - offset);
        if (!file_read(file, offset, sample, size, err))
            return false;
        hash = hash_mix(hash, hash_bytes(sample, size));
    }
    *fingerprint = hash;
    return true;
}

bool file_fingerprint_path(const char *path, uint64_t *fingerprint, Error *err) {
    File file;
    bool ok = file_open(path, &file, err) && file_fingerprint(&file, fingerprint, err);
    file_close(&file);
    return ok;
}

bool file_check_unchanged(const File *file, uint64_t fingerprint, Error *err) {
    uint64_t now;
    return file_fingerprint(file, &now, err) &&
           (now == fingerprint || error_set(err, ERROR_CHANGED, "has changed since it was indexed; ask again"));
}

const char *file_fetch(const File *file, Progress progress, Error *err) {
    const char *path = file->remote ? remote_stores(err)->fetch(file->remote, progress, err) : file->path;
    return path || count_fault(err) ? path : NULL;
}

bool file_status(const char *path, struct stat *status) {
    File file;
    if (!remote_is_url(path))
        return stat(path, status) == 0;
    if (!open_remote(path, &file, &(Error){0}))
        return false;
    *status = (struct stat){.st_mode = S_IFREG,
                            .st_ino = file.version,
                            .st_size = (off_t)file.size,
                            .st_mtim = {file.mtime_ns / 1000000000, file.mtime_ns % 1000000000}};
    file_close(&file);
    return true;
}

bool file_real_path(const char *path, char real_path[PATH_MAX]) {
    size_t size = strlen(path);
    if (!remote_is_url(path))
        return realpath(path, real_path) != NULL;
    while (path[size - 1] == '/' && path[size - 2] != ':' && path[size - 3] != ':')
        size--;
    if (size >= PATH_MAX)
        return false;
    memcpy(real_path, path, size);
    real_path[size] = '\0';
    return true;
}

bool file_write_all(int fd, const void *data, size_t size) {
    for (size_t done = 0; done < size;) {
        ssize_t wrote = write(fd, (const char *)data + done, size - done);
        if (wrote < 0 && errno != EINTR)
            return false;
        done += wrote > 0 ? (size_t)wrote : 0;
    }
    return true;
}

bool file_write_at(int fd, uint64_t offset, const void *data, size_t size) {
    for (size_t done = 0; done < size;) {
        ssize_t wrote = pwrite(fd, (const char *)data + done, size - done, (off_t)(offset + done));
        if (wrote < 0 && errno != EINTR)
            return false;
        done += wrote > 0 ? (size_t)wrote : 0;
    }
    return true;
}

bool file_make_folders(char *path, mode_t mode) {
    struct stat status;
    for (char *end = path; *end;) {
        end = strchrnul(end + 1, '/');
        char next = *end;
        *end = '\0';
        if (stat(path, &status) != 0 && mkdir(path, mode) != 0 && errno != EEXIST)
            return false;
        *end = next;
    }
    return true;
}

void file_put_uri(Buffer *uri, const char *path) {
    buffer_puts(uri, path[0] == '/' ? "file://" : "file:");
    for (const char *c = path; *c; c++) {
        if (strchr("%?#", *c))
            buffer_printf(uri, "%%%02x", *c);
        else
            buffer_putc(uri, *c);
    }
}

const char *file_temp_folder(void) {
    const char *folder = env_setting("TMPDIR");
    return folder ? folder : "/tmp";
}
