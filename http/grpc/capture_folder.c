#include "http/grpc/capture_folder.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "analyzer/base/text.h"
#include "http/remote/listings.h"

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
    if (*root != '/' && !remote_is_url(root) && !getcwd(here, sizeof here))
        return error_errno(err, ERROR_IO, "cannot tell the current folder");
    while (text_starts(root, "./"))
        root += 1 + strspn(root + 1, "/");
    const char *slash = *here && here[1] ? "/" : "";
    if (snprintf(folder->root, sizeof folder->root, "%s%s%s", here, slash, root) >= (int)sizeof folder->root)
        return error_set(err, ERROR_USAGE, "the logdir's path is too long");
    return remote_is_url(root) || file_make_folders(folder->root, 0777) ||
           error_errno(err, ERROR_WRITE, "cannot write to the logdir: %.800s", folder->root);
}

typedef struct {
    char text[sizeof(((CaptureFolder *)0)->path) + NAME_MAX + 1];
} Url;

static Url url_of(const CaptureFolder *folder, const char *name) {
    Url url;
    snprintf(url.text, sizeof url.text, "%s/%.*s", folder->path, NAME_MAX, name);
    return url;
}

static bool claim(CaptureFolder *folder, bool *is_taken, Error *err) {
    snprintf(folder->path, sizeof folder->path, "%s/%s", folder->root, folder->name);
    Listing listing = {0};
    bool is_remote = remote_is_url(folder->path);
    bool ok = is_remote
                  ? bucket_list(url_of(folder, "").text, &listing, err) || error_context(err, "%.800s", folder->root)
                  : mkdir(folder->path, 0777) == 0;
    *is_taken = is_remote ? listing.all.count > 0 : !ok && errno == EEXIST;
    bucket_free_listing(&listing);
    if (*is_taken)
        return error_set(err, ERROR_USAGE, "the run %s exists already", folder->name);
    return ok || (!is_remote && error_errno(err, ERROR_WRITE, "cannot write to the logdir: %.800s", folder->root));
}

/* A later second keeps the name one that every reader takes for a time, and the runs in their order. */
static bool claim_by_time(CaptureFolder *folder, time_t first, Error *err) {
    bool is_taken = true;
    for (time_t second = first; is_taken && second < first + MOST_LATER_SECONDS; second++) {
        struct tm parts;
        strftime(folder->name, sizeof folder->name, "%Y_%m_%d_%H_%M_%S", localtime_r(&second, &parts));
        if (claim(folder, &is_taken, err))
            return true;
    }
    return false;
}

/* So that no job is disturbed for a trace that cannot be saved. The object is hidden, should it have to stay. */
static bool try_writing(const CaptureFolder *folder, Error *err) {
    Url url;
    snprintf(url.text, sizeof url.text, "%s/.%s.trial", folder->root, folder->name);
    if (!bucket_write(url.text, text_bytes("\n"), (Progress){0}, err))
        return error_context(err, "cannot write to the logdir: %.800s", folder->root);
    bucket_delete(url.text, &(Error){0});
    return true;
}

bool capture_folder_open(CaptureFolder *folder, const char *root, const char *name, int64_t delay_ms, Error *err) {
    if (name && !capture_name_is_plain(text_bytes(name), NAME_MAX))
        return error_set(err, ERROR_USAGE, "'%.200s' cannot name a run: use letters, digits and _.-", name);
    snprintf(folder->name, sizeof folder->name, "%s", name ? name : "");
    if (!make_root(folder, root, err) ||
        !(name ? claim(folder, &(bool){false}, err) : claim_by_time(folder, time(NULL) + delay_ms / 1000, err)))
        return false;
    folder->fd = remote_is_url(root) ? -1 : open(folder->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder->fd >= 0 || remote_is_url(root))
        return folder->fd >= 0 || try_writing(folder, err);
    error_fill_errno(err, ERROR_WRITE, "cannot write to the logdir: %.800s", folder->path);
    rmdir(folder->path);
    return false;
}

void capture_folder_close(CaptureFolder *folder) {
    if (folder->fd < 0) {
        listings_forget();
        return;
    }
    close(folder->fd);
    rmdir(folder->path);
}

bool capture_folder_has(const CaptureFolder *folder, const char *name) {
    struct stat status;
    if (folder->fd < 0)
        return listings_object(url_of(folder, name).text, &(ObjectInfo){0}, &(Error){0});
    return fstatat(folder->fd, name, &status, 0) == 0;
}

static bool is_wanted(void *is_cancelled, uint64_t bytes) {
    (void)bytes;
    return !atomic_load((atomic_bool *)is_cancelled);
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
    if (folder->fd < 0)
        return bucket_write(url_of(folder, name).text, data, (Progress){is_wanted, (void *)is_cancelled}, err) ||
               error_context(err, "%.800s", folder->path);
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

void capture_folder_remove(const CaptureFolder *folder, const char *name) {
    if (folder->fd >= 0)
        unlinkat(folder->fd, name, 0);
    else if (capture_folder_has(folder, name) && bucket_delete(url_of(folder, name).text, &(Error){0}))
        listings_forget();
}
