#include "analyzer/store/cache_disk.h"

#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <pwd.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "analyzer/base/env.h"
#include "analyzer/base/remote.h"

enum {
    DEFAULT_LIMIT_MB = 10240,
    SPARE_SECONDS = 600, /* A run of more hosts than can be open is in use though most of its shelves are not held. */
    PART_PATH_BYTES = PATH_MAX + 96,
};

/* A part being built. */
typedef struct Draft {
    struct Draft *next;
    char path[PART_PATH_BYTES];
} Draft;

struct CacheDisk {
    Arena arena;
    CacheSettings settings;
    bool is_private, is_foreign;
    CacheWarning *warn;
    void *context;
    atomic_uint_fast64_t untrimmed_bytes;
    atomic_bool is_temporary; /* Set once, after `temporary`. */
    Shelf temporary;
    pthread_mutex_t lock;
    Draft *drafts;
};

static const char *default_folder(Arena *arena) {
    const char *base = env_setting("XDG_CACHE_HOME"), *home = env_setting("HOME");
    if (base && base[0] == '/')
        return arena_printf(arena, "%s/contrail", base);
    const struct passwd *user = home ? NULL : getpwuid(geteuid());
    return arena_printf(arena, "%s/.cache/contrail", user ? user->pw_dir : home ? home : "");
}

static bool choose_settings(CacheDisk *disk, const char *folder, Error *err) {
    const char *limit = env_setting("CONTRAIL_CACHE_LIMIT_MB");
    if (!folder || !*folder)
        folder = env_setting("CONTRAIL_CACHE_DIR");
    if (folder && remote_is_url(folder))
        return error_set(err, ERROR_USAGE, "the cache must be a folder on a disk or a shared file system, not a URL");
    disk->is_private = !folder;
    disk->settings.folder = folder ? arena_copy(&disk->arena, folder) : default_folder(&disk->arena);
    if (!disk->settings.folder)
        return error_memory(err);
    if (limit && (limit[strspn(limit, "0123456789")] || strlen(limit) > 12))
        return error_set(err, ERROR_USAGE, "CONTRAIL_CACHE_LIMIT_MB must be a whole number, not '%s'", limit);
    disk->settings.limit_bytes = (limit ? strtoull(limit, NULL, 10) : folder ? 0 : DEFAULT_LIMIT_MB) << 20;
    struct stat status;
    disk->is_foreign = disk->is_private && stat(disk->settings.folder, &status) == 0 && status.st_uid != geteuid();
    return true;
}

/* Both fall back on the temporary folder while this one is missing or cannot be written. */
static void spill_into(const char *folder) {
    array_set_spill_folder(folder);
    if (!sqlite3_temp_directory && !env_setting("SQLITE_TMPDIR"))
        sqlite3_temp_directory = sqlite3_mprintf("%s", folder);
}

CacheDisk *cache_disk_open(const char *folder, CacheWarning *warn, void *context, Error *err) {
    CacheDisk *disk = calloc(1, sizeof *disk);
    if (!disk) {
        error_memory(err);
        return NULL;
    }
    disk->warn = warn;
    disk->context = context;
    pthread_mutex_init(&disk->lock, NULL);
    if (!choose_settings(disk, folder, err)) {
        cache_disk_close(disk);
        return NULL;
    }
    if (!disk->is_foreign)
        spill_into(disk->settings.folder);
    return disk;
}

static void trim(CacheDisk *disk) {
    CacheUsage usage;
    Error ignored;
    uint64_t limit_bytes = disk->settings.limit_bytes;
    disk->untrimmed_bytes = 0;
    cache_folder_trim(disk->settings.folder, limit_bytes ? limit_bytes : UINT64_MAX, SPARE_SECONDS, &usage, &ignored);
}

void cache_disk_note_growth(CacheDisk *disk, uint64_t bytes) {
    disk->untrimmed_bytes += bytes;
    if (disk->settings.limit_bytes && disk->untrimmed_bytes > disk->settings.limit_bytes / 16)
        trim(disk);
}

void cache_disk_close(CacheDisk *disk) {
    if (!disk)
        return;
    if (disk->untrimmed_bytes)
        trim(disk);
    if (disk->is_temporary) {
        cache_folder_remove(disk->temporary.path);
        close(disk->temporary.fd);
    }
    pthread_mutex_destroy(&disk->lock);
    arena_free(&disk->arena);
    free(disk);
}

const CacheSettings *cache_disk_settings(const CacheDisk *disk) { return &disk->settings; }

void cache_disk_abandon(CacheDisk *disk) {
    pthread_mutex_lock(&disk->lock); /* For good, so that no further build starts. */
    for (const Draft *draft = disk->drafts; draft; draft = draft->next)
        unlink(draft->path);
    if (disk->is_temporary)
        cache_folder_remove(disk->temporary.path);
}

static void draft_begin(CacheDisk *disk, const Shelf *shelf, const char *name, Draft *draft) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    snprintf(draft->path, sizeof draft->path, "%s/%s.sqlite.tmp-%d-%lx", shelf->path, name, (int)getpid(), now.tv_nsec);
    pthread_mutex_lock(&disk->lock);
    draft->next = disk->drafts;
    disk->drafts = draft;
    pthread_mutex_unlock(&disk->lock);
}

static void draft_end(CacheDisk *disk, const Draft *draft) {
    unlink(draft->path);
    pthread_mutex_lock(&disk->lock);
    Draft **link = &disk->drafts;
    while (*link != draft)
        link = &(*link)->next;
    *link = draft->next;
    pthread_mutex_unlock(&disk->lock);
}

static void *open_part(const PartRequest *request, const Shelf *shelf, Error *err) {
    char path[PART_PATH_BYTES];
    snprintf(path, sizeof path, "%s/%s.sqlite", shelf->path, request->name);
    return request->open(path, err);
}

static bool source_is_unchanged(const PartRequest *request) {
    uint64_t now;
    return file_fingerprint_path(request->path, &now, &(Error){0}) && now == request->fingerprint;
}

static void *publish(CacheDisk *disk, const PartRequest *request, const Shelf *shelf, const Draft *draft, Error *err) {
    char name[NAME_MAX];
    snprintf(name, sizeof name, "%s.sqlite", request->name);
    struct stat status;
    if (stat(draft->path, &status) != 0 || renameat(AT_FDCWD, draft->path, shelf->fd, name) != 0) {
        error_errno(err, ERROR_WRITE, "cannot write in %s", shelf->path);
        return NULL;
    }
    cache_disk_note_growth(disk, (uint64_t)status.st_size + request->copy_bytes);
    return open_part(request, shelf, err);
}

static void *build_part(CacheDisk *disk, const PartRequest *request, const Shelf *shelf, Error *err) {
    Draft draft;
    void *part = NULL;
    if (!progress_check(request->progress, err))
        return NULL;
    draft_begin(disk, shelf, request->name, &draft);
    /* The index of a file that is still being written serves this caller, and is not kept. */
    if (request->build(request, draft.path, err))
        part =
            source_is_unchanged(request) ? publish(disk, request, shelf, &draft, err) : request->open(draft.path, err);
    draft_end(disk, &draft);
    return part;
}

static void *find_in(const char *root, const PartRequest *request, Shelf *shelf) {
    Error ignored;
    if (request->rebuild || !shelf_hold(shelf, root, request->key, false, &ignored))
        return NULL;
    void *part = open_part(request, shelf, &ignored);
    if (!part)
        shelf_release(shelf);
    return part;
}

static void *build_in(CacheDisk *disk, const char *root, const PartRequest *request, Shelf *shelf, Error *err) {
    void *part = NULL;
    if (!shelf_hold(shelf, root, request->key, true, err))
        return NULL;
    int lock = shelf_lock(shelf, err);
    if (lock >= 0) {
        array_set_spill_folder(root);
        part =
            request->rebuild ? NULL : open_part(request, shelf, err); /* Another process may have built it meanwhile. */
        if (!part)
            part = build_part(disk, request, shelf, err);
        close(lock);
    }
    if (!part)
        shelf_release(shelf);
    return part;
}

/* `err` says what is wrong with the cache folder. */
static bool switch_to_temporary(CacheDisk *disk, Error *err) {
    Error cause = *err, second;
    pthread_mutex_lock(&disk->lock);
    bool is_first = !disk->is_temporary && cache_folder_temporary(&disk->temporary, &second);
    bool ok = is_first || disk->is_temporary;
    disk->is_temporary = ok;
    pthread_mutex_unlock(&disk->lock);
    if (!ok)
        return error_set(err, ERROR_WRITE, "there is no room for an index (%s; %s); choose a folder with --cache_dir",
                         cause.message, second.message);
    if (is_first && disk->warn) {
        error_set(&second, ERROR_WRITE, "the cache cannot be written, so the index is temporary (%s)", cause.message);
        disk->warn(disk->context, second.message);
    }
    return true;
}

static bool make_folder(const CacheDisk *disk, Error *err) {
    const char *folder = disk->settings.folder;
    return disk->is_foreign ? error_set(err, ERROR_WRITE, "%s belongs to another user", folder)
                            : cache_folder_make(folder, disk->is_private, err);
}

void *cache_disk_load(CacheDisk *disk, const PartRequest *request, Shelf *shelf, Error *err) {
    const char *folder = disk->settings.folder;
    void *part = disk->is_temporary ? find_in(disk->temporary.path, request, shelf) : NULL;
    if (!part && !disk->is_foreign)
        part = find_in(folder, request, shelf);
    if (part)
        return part;
    if (!disk->is_temporary) {
        if (make_folder(disk, err))
            part = build_in(disk, folder, request, shelf, err);
        if (part || err->kind != ERROR_WRITE || !switch_to_temporary(disk, err))
            return part;
    }
    part = build_in(disk, disk->temporary.path, request, shelf, err);
    if (!part && err->kind == ERROR_WRITE)
        error_add_context(err, "there is no room for an index in %s or %s; choose a folder with --cache_dir", folder,
                          file_temp_folder());
    return part;
}

static bool use_shelf_in(const char *root, uint64_t key, ShelfUser *use, void *context, Error *err) {
    Shelf shelf;
    bool ok = shelf_hold(&shelf, root, key, true, err) && use(context, &shelf, err);
    shelf_release(&shelf);
    return ok;
}

bool cache_disk_use_shelf(CacheDisk *disk, uint64_t key, ShelfUser *use, void *context, Error *err) {
    if (!disk->is_temporary) {
        if (make_folder(disk, err) && use_shelf_in(disk->settings.folder, key, use, context, err))
            return true;
        if (err->kind != ERROR_WRITE || !switch_to_temporary(disk, err))
            return false;
    }
    return use_shelf_in(disk->temporary.path, key, use, context, err);
}

bool cache_disk_hold_shelf(CacheDisk *disk, uint64_t key, bool create, Shelf *shelf) {
    return !disk->is_foreign && shelf_hold(shelf, disk->settings.folder, key, create, &(Error){0});
}
