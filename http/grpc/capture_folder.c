#include "http/grpc/capture_folder.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "analyzer/base/file.h"
#include "analyzer/base/text.h"

enum { MOST_LATER_SECONDS = 3600, PIECE_BYTES = 8 << 20 };

bool capture_name_is_plain(Bytes name, size_t most_bytes) {
    for (size_t i = 0; i < name.size; i++) {
        uint8_t c = name.data[i];
        if (!c || (!isalnum(c) && !strchr("_.@^+=:-", c)) || (c == '.' && (!i || name.data[i - 1] == '.')))
            return false;
    }
    return name.size && name.size <= most_bytes;
}

/* Links stay as they are: another machine is likelier to know the path that the user wrote. */
static bool make_root(CaptureFolder *folder, const char *root, Error *err) {
    char here[PATH_MAX] = "";
    if (*root != '/' && !getcwd(here, sizeof here))
        return error_errno(err, ERROR_IO, "cannot tell the current folder");
    while (text_starts(root, "./"))
        root += 1 + strspn(root + 1, "/");
    const char *slash = *here && here[1] ? "/" : "";
    if (snprintf(folder->root, sizeof folder->root, "%s%s%s", here, slash, root) >= (int)sizeof folder->root)
        return error_set(err, ERROR_USAGE, "the logdir's path is too long");
    for (char *end = folder->root; *end;) {
        end = strchrnul(end + 1, '/');
        char next = *end;
        *end = '\0';
        if (access(folder->root, F_OK) != 0 && mkdir(folder->root, 0777) != 0 && errno != EEXIST)
            return error_errno(err, ERROR_WRITE, "cannot write to the logdir: %.800s", folder->root);
        *end = next;
    }
    return true;
}

static bool claim(CaptureFolder *folder) {
    snprintf(folder->path, sizeof folder->path, "%s/%s", folder->root, folder->name);
    return mkdir(folder->path, 0777) == 0;
}

/* A later second keeps the name one that every reader takes for a time, and the runs in their order. */
static bool claim_by_time(CaptureFolder *folder, time_t first) {
    for (time_t second = first; second < first + MOST_LATER_SECONDS; second++) {
        struct tm parts;
        strftime(folder->name, sizeof folder->name, "%Y_%m_%d_%H_%M_%S", localtime_r(&second, &parts));
        if (claim(folder))
            return true;
        if (errno != EEXIST)
            break;
    }
    return false;
}

bool capture_folder_open(CaptureFolder *folder, const char *root, const char *name, int64_t delay_ms, Error *err) {
    if (name && !capture_name_is_plain(text_bytes(name), NAME_MAX))
        return error_set(err, ERROR_USAGE, "'%.200s' cannot name a run: use letters, digits and _.-", name);
    snprintf(folder->name, sizeof folder->name, "%s", name ? name : "");
    if (!make_root(folder, root, err))
        return false;
    if (name ? !claim(folder) : !claim_by_time(folder, time(NULL) + delay_ms / 1000))
        return errno == EEXIST ? error_set(err, ERROR_USAGE, "the run %s exists already", folder->name)
                               : error_errno(err, ERROR_WRITE, "cannot write to the logdir: %.800s", folder->root);
    folder->fd = open(folder->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder->fd >= 0)
        return true;
    error_fill_errno(err, ERROR_WRITE, "cannot write to the logdir: %.800s", folder->path);
    rmdir(folder->path);
    return false;
}

void capture_folder_close(CaptureFolder *folder) {
    close(folder->fd);
    rmdir(folder->path);
}

bool capture_folder_has(const CaptureFolder *folder, const char *name) {
    struct stat status;
    return fstatat(folder->fd, name, &status, 0) == 0;
}

static bool write_pieces(int fd, Bytes data, const atomic_bool *is_cancelled) {
    for (size_t done = 0; done < data.size; done += PIECE_BYTES) {
        errno = ECANCELED;
        if (atomic_load(is_cancelled) || !file_write_all(fd, data.data + done, min_size(data.size - done, PIECE_BYTES)))
            return false;
    }
    return true;
}

bool capture_folder_write(const CaptureFolder *folder, const char *name, Bytes data, const atomic_bool *is_cancelled,
                          Error *err) {
    char draft[PATH_MAX];
    snprintf(draft, sizeof draft, ".%s.part", name);
    int fd = openat(folder->fd, draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    bool ok = fd >= 0 && write_pieces(fd, data, is_cancelled);
    ok = (fd < 0 || close(fd) == 0) && ok && renameat(folder->fd, draft, folder->fd, name) == 0;
    if (!ok) {
        error_fill_errno(err, ERROR_WRITE, "cannot write to %.800s", folder->path);
        capture_folder_remove(folder, draft);
    }
    return ok;
}

void capture_folder_remove(const CaptureFolder *folder, const char *name) { unlinkat(folder->fd, name, 0); }
