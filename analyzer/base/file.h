/* file.h: reading and writing whole ranges of files. A path to read may be a URL (base/remote.h). */
#pragma once

#include <limits.h>
#include <sys/stat.h>

#include "analyzer/base/buffer.h"
#include "analyzer/base/progress.h"

typedef struct RemoteFile RemoteFile;

/* An open input. Reads are positioned, so threads can share it. */
typedef struct {
    int fd;
    uint64_t size;
    int64_t mtime_ns;
    const char *path; /* Borrowed. */
    /* Of a file with several hosts, set by whoever opens it: which is meant, from 1, and its share of the size. */
    size_t member;
    uint64_t member_size;
    /* Of an object in a bucket, which has no `fd`. `version` is a hash of its URL and of what tells its versions apart.
     */
    RemoteFile *remote;
    uint64_t version;
} File;

/* Opens a regular file. Messages do not name it: the caller knows what to call it. */
bool file_open(const char *path, File *file, Error *err);
void file_close(File *file);
/* Reads exactly `size` bytes; a file that has shrunk gives ERROR_CHANGED. */
bool file_read(const File *file, uint64_t offset, void *out, size_t size, Error *err);
/* Identifies the contents by size, time and a hash of samples, or by an object's version, so it holds on any machine
 * that mounts the file. */
bool file_fingerprint(const File *file, uint64_t *fingerprint, Error *err);
/* The same for a file that is not open. */
bool file_fingerprint_path(const char *path, uint64_t *fingerprint, Error *err);
/* Fails with ERROR_CHANGED unless the file still has the fingerprint that it was indexed with. */
bool file_check_unchanged(const File *file, uint64_t fingerprint, Error *err);

/* How often reading has failed in this process for a reason that may pass, such as a network's. What was worked out
 * while this rose is not to be kept, even if it only warned. */
uint64_t file_faults(void);
/* The same, in this thread. */
uint64_t file_own_faults(void);

/* Before reading all of it: brings an object at full speed. Returns a local path with the contents, or NULL. */
const char *file_fetch(const File *file, Progress progress, Error *err);

/* As stat(). An object is a regular file that has long been as it is. */
bool file_status(const char *path, struct stat *status);
/* As realpath(). A URL only loses the slashes at its end, and need not exist. */
bool file_real_path(const char *path, char real_path[PATH_MAX]);

/* Both leave the reason in errno on failure. */
bool file_write_all(int fd, const void *data, size_t size);
bool file_write_at(int fd, uint64_t offset, const void *data, size_t size);
/* Makes a folder and those above it. A failure leaves the reason in errno, and cuts `path` after the one at fault. */
bool file_make_folders(char *path, mode_t mode);
/* Appends the path as a `file:` URI, to which SQLite's parameters can be added. */
void file_put_uri(Buffer *uri, const char *path);
/* $TMPDIR, else /tmp. */
const char *file_temp_folder(void);
