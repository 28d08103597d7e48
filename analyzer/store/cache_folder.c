#include "analyzer/store/cache_folder.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "analyzer/base/text.h"
#include "analyzer/store/index.h"

#define HEX4 "[0-9a-f][0-9a-f][0-9a-f][0-9a-f]"
#define SHELF_PATTERN "v[0-9]*-" HEX4 HEX4 HEX4 HEX4
#define TEMPORARY_PREFIX "contrail-index-"

typedef enum { REMOVE_NOTHING, REMOVE_LEFTOVERS, REMOVE_PARTS, REMOVE_ALL } Removal;

typedef struct {
    char name[40];
    time_t used;
    uint64_t size_bytes;
    bool has_index; /* Otherwise it has only kept answers, or a part of a source. */
} ShelfInfo;

typedef ARRAY(ShelfInfo) ShelfList;

static bool matches(const char *pattern, const char *name) { return fnmatch(pattern, name, 0) == 0; }

static int open_folder(int parent_fd, const char *name) {
    return openat(parent_fd, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC | O_NOFOLLOW);
}

static void wait_for_lock(int fd, int kind) {
    while (flock(fd, kind) != 0 && errno == EINTR) {
    }
}

static bool claim(int fd) { return flock(fd, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK; }

/* Returns the size of the parts that remain. */
static uint64_t sweep_shelf(int shelf_fd, Removal removal) {
    uint64_t size_bytes = 0;
    int fd = open_folder(shelf_fd, ".");
    DIR *listing = fd < 0 ? NULL : fdopendir(fd);
    if (!listing) {
        if (fd >= 0)
            close(fd);
        return 0;
    }
    for (const struct dirent *entry; (entry = readdir(listing));) {
        const char *name = entry->d_name;
        bool is_sparse = text_equal(name, SHELF_COPY) || text_equal(name, SHELF_COPY_MARKS);
        bool is_part = is_sparse || text_ends(name, ".sqlite") || text_ends(name, SHELF_ANSWER_ENDING);
        bool is_leftover = text_contains(name, ".sqlite.tmp-");
        struct stat status;
        if (removal == REMOVE_ALL
                ? is_part || is_leftover || text_equal(name, "lock")
                : (removal == REMOVE_LEFTOVERS && is_leftover) || (removal == REMOVE_PARTS && is_part))
            unlinkat(shelf_fd, name, 0);
        if (is_part && fstatat(shelf_fd, name, &status, AT_SYMLINK_NOFOLLOW) == 0)
            size_bytes += max_size((size_t)(is_sparse ? status.st_blocks * 512 : status.st_size), 1);
    }
    closedir(listing);
    return size_bytes;
}

/* As sweep_shelf, but a shelf in use is left alone, and one without a part is removed. */
static uint64_t tidy_shelf(int root_fd, const char *name, Removal removal) {
    int fd = open_folder(root_fd, name);
    if (fd < 0)
        return 0;
    if (removal != REMOVE_NOTHING && !claim(fd))
        removal = REMOVE_NOTHING;
    uint64_t size_bytes = sweep_shelf(fd, removal);
    if (!size_bytes && removal != REMOVE_NOTHING) {
        unlinkat(fd, "lock", 0);
        unlinkat(root_fd, name, AT_REMOVEDIR);
    }
    close(fd);
    return size_bytes;
}

bool cache_folder_make(const char *path, bool is_private, Error *err) {
    char part[PATH_MAX];
    if (snprintf(part, sizeof part, "%s", path) >= (int)sizeof part)
        return error_set(err, ERROR_WRITE, "the path of the cache is too long");
    if (!file_make_folders(part, is_private ? 0700 : 0777))
        return error_errno(err, ERROR_WRITE, "cannot make %s", path);
    if (is_private)
        chmod(path, 0700);
    return true;
}

bool shelf_hold(Shelf *shelf, const char *root, uint64_t key, bool create, Error *err) {
    enum { ROOM_FOR_NAMES = 128, ATTEMPTS = 100 };
    shelf->fd = -1;
    if (strlen(root) > sizeof shelf->path - ROOM_FOR_NAMES)
        return error_set(err, ERROR_WRITE, "the path of the cache is too long");
    snprintf(shelf->path, sizeof shelf->path, "%s/v%d-%016" PRIx64, root, INDEX_VERSION, key);
    /* Another process may remove the shelf at any moment until it is locked. */
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        if (create && mkdir(shelf->path, 0777) != 0 && errno != EEXIST)
            break;
        int fd = open_folder(AT_FDCWD, shelf->path);
        if (fd < 0 && !(create && errno == ENOENT))
            break;
        if (fd < 0)
            continue;
        wait_for_lock(fd, LOCK_SH);
        struct stat held, named;
        if (fstat(fd, &held) == 0 && stat(shelf->path, &named) == 0 && held.st_ino == named.st_ino) {
            futimens(fd, NULL);
            shelf->fd = fd;
            return true;
        }
        close(fd);
    }
    return error_errno(err, ERROR_WRITE, "cannot write in %s", root);
}

void shelf_release(Shelf *shelf) {
    if (shelf->fd < 0)
        return;
    bool is_empty = sweep_shelf(shelf->fd, REMOVE_NOTHING) == 0;
    close(shelf->fd);
    shelf->fd = -1;
    if (is_empty)
        tidy_shelf(AT_FDCWD, shelf->path, REMOVE_LEFTOVERS);
}

void shelf_clear(const Shelf *shelf) { sweep_shelf(shelf->fd, REMOVE_PARTS); }

int shelf_lock(const Shelf *shelf, Error *err) {
    int fd = openat(shelf->fd, "lock", O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0666);
    if (fd < 0) {
        error_errno(err, ERROR_WRITE, "cannot write in %s", shelf->path);
        return -1;
    }
    wait_for_lock(fd, LOCK_EX);
    /* Without working locks, what looks like a leftover may be another builder's work. */
    if (flock(fd, LOCK_EX | LOCK_NB) == 0)
        sweep_shelf(shelf->fd, REMOVE_LEFTOVERS);
    return fd;
}

static bool list_shelves(DIR *root, Removal removal, ShelfList *shelves, CacheUsage *usage, Error *err) {
    for (const struct dirent *entry; (entry = readdir(root));) {
        ShelfInfo shelf = {0};
        struct stat status;
        size_t size = strlen(entry->d_name);
        if (size >= sizeof shelf.name || !matches(SHELF_PATTERN, entry->d_name) ||
            fstatat(dirfd(root), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) != 0)
            continue;
        memcpy(shelf.name, entry->d_name, size);
        shelf.used = status.st_mtime;
        shelf.size_bytes = tidy_shelf(dirfd(root), shelf.name, removal);
        char base[sizeof shelf.name + 16];
        snprintf(base, sizeof base, "%s/base.sqlite", shelf.name);
        shelf.has_index = faccessat(dirfd(root), base, F_OK, 0) == 0;
        if (shelf.size_bytes && !array_push(shelves, shelf, err))
            return false;
        usage->index_count += shelf.has_index;
        usage->size_bytes += shelf.size_bytes;
    }
    return true;
}

static int compare_use(const void *left, const void *right) {
    const ShelfInfo *a = left, *b = right;
    return (a->used > b->used) - (a->used < b->used);
}

static bool survey(const char *root, Removal removal, uint64_t limit_bytes, int64_t spare_seconds, CacheUsage *usage,
                   Error *err) {
    *usage = (CacheUsage){0};
    DIR *listing = opendir(root);
    if (!listing)
        return errno == ENOENT || error_errno(err, ERROR_IO, "the cache %s cannot be read", root);
    ShelfList shelves = {0};
    bool ok = list_shelves(listing, removal, &shelves, usage, err);
    if (shelves.count)
        qsort(shelves.items, shelves.count, sizeof *shelves.items, compare_use);
    for (size_t i = 0; ok && i < shelves.count && usage->size_bytes > limit_bytes; i++) {
        const ShelfInfo *shelf = &shelves.items[i];
        if ((spare_seconds && time(NULL) - shelf->used < spare_seconds) ||
            tidy_shelf(dirfd(listing), shelf->name, REMOVE_ALL))
            continue;
        usage->index_count -= shelf->has_index;
        usage->removed_count += shelf->has_index;
        usage->size_bytes -= shelf->size_bytes;
        usage->removed_bytes += shelf->size_bytes;
    }
    array_free(&shelves);
    closedir(listing);
    return ok;
}

bool cache_folder_trim(const char *root, uint64_t limit_bytes, int64_t spare_seconds, CacheUsage *usage, Error *err) {
    return survey(root, REMOVE_LEFTOVERS, limit_bytes, spare_seconds, usage, err);
}

bool cache_folder_measure(const char *root, CacheUsage *usage, Error *err) {
    return survey(root, REMOVE_NOTHING, UINT64_MAX, 0, usage, err);
}

void cache_folder_remove(const char *root) {
    DIR *listing = opendir(root);
    if (!listing)
        return;
    for (const struct dirent *entry; (entry = readdir(listing));) {
        int fd = matches(SHELF_PATTERN, entry->d_name) ? open_folder(dirfd(listing), entry->d_name) : -1;
        if (fd < 0)
            continue;
        sweep_shelf(fd, REMOVE_ALL);
        close(fd);
        unlinkat(dirfd(listing), entry->d_name, AT_REMOVEDIR);
    }
    closedir(listing);
    rmdir(root);
}

static void remove_if_abandoned(const char *path) {
    enum { TIME_TO_LOCK_SECONDS = 60 }; /* A root is made first and locked after. */
    struct stat status;
    int fd = open_folder(AT_FDCWD, path);
    if (fd < 0)
        return;
    if (fstat(fd, &status) == 0 && status.st_uid == geteuid() && time(NULL) - status.st_mtime > TIME_TO_LOCK_SECONDS &&
        flock(fd, LOCK_EX | LOCK_NB) == 0)
        cache_folder_remove(path);
    close(fd);
}

bool cache_folder_temporary(Shelf *root, Error *err) {
    const char *parent = file_temp_folder();
    DIR *listing = opendir(parent);
    for (const struct dirent *entry; listing && (entry = readdir(listing));)
        if (matches(TEMPORARY_PREFIX "??????", entry->d_name) &&
            snprintf(root->path, sizeof root->path, "%s/%s", parent, entry->d_name) < (int)sizeof root->path)
            remove_if_abandoned(root->path);
    if (listing)
        closedir(listing);
    snprintf(root->path, sizeof root->path, "%s/" TEMPORARY_PREFIX "XXXXXX", parent);
    root->fd = mkdtemp(root->path) ? open_folder(AT_FDCWD, root->path) : -1;
    if (root->fd < 0)
        return error_errno(err, ERROR_WRITE, "cannot write in %s", parent);
    wait_for_lock(root->fd, LOCK_SH);
    return true;
}
