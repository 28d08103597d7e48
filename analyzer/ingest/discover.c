#include "analyzer/ingest/discover.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>

#include "analyzer/base/array.h"
#include "analyzer/base/map.h"
#include "analyzer/base/suggest.h"
#include "analyzer/base/text.h"
#include "analyzer/ingest/discover_formats.h"
#include "analyzer/ingest/xspace_time.h"

/* Where a folder stands in LOGDIR/SUB/plugins/profile/SESSION. */
typedef enum { PLACE_PLAIN, PLACE_PLUGINS, PLACE_PROFILE, PLACE_SESSION } Place;

typedef struct {
    const char *path;
    const char *name; /* As a run; "" for the root. */
    const char *sub;  /* The name of the logdir that it belongs to. */
    Place place;
} Folder;

typedef ARRAY(Folder) FolderQueue;

typedef struct {
    Arena *arena;
    const char *root_name;
    PathGate gate;       /* If there is one. */
    bool is_one_session; /* Then no order is needed, and so no trace is opened for its capture time. */
    /* Links wait until the real folders are done, so that a folder with two names is listed under its own. */
    FolderQueue folders, links;
    Map visited;
    ARRAY(RunInfo) runs;
    const char *why_empty;

    /* Of the folder being read. */
    ARRAY(HostFile) hosts;
    const FileFormat *other_format;
    char other_file[NAME_MAX + 1];
} Walk;

static void walk_free(Walk *walk) {
    array_free(&walk->folders);
    array_free(&walk->links);
    array_free(&walk->runs);
    array_free(&walk->hosts);
    map_free(&walk->visited);
}

static int64_t to_ns(struct timespec time) {
    return (int64_t)((uint64_t)time.tv_sec * 1000000000U + (uint64_t)time.tv_nsec);
}

static const char *last_part(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash && slash[1] ? slash + 1 : path;
}

static const char *join(Arena *arena, const char *folder, const char *name) {
    return arena_printf(arena, "%s%s%s", folder, !*folder || text_ends(folder, "/") ? "" : "/", name);
}

/* Profilers name a session after the local time: 2021_02_02_13_12_57, or 2019-09-13_14-42-51. */
static bool parse_capture_time(const char *name, int64_t *time_ns) {
    static const char *const layouts[] = {"%Y_%m_%d_%H_%M_%S", "%Y-%m-%d_%H-%M-%S"};
    for (size_t i = 0; i < COUNT_OF(layouts); i++) {
        struct tm parts = {.tm_isdst = -1};
        if (strptime(name, layouts[i], &parts) && parts.tm_year >= 70 && parts.tm_year < 300) {
            *time_ns = to_ns((struct timespec){.tv_sec = mktime(&parts)});
            return true;
        }
    }
    return false;
}

static bool claim_name(Arena *arena, Map *taken, const char **name, Error *err) {
    const char *wanted = *name;
    for (int copy = 2; *name; *name = arena_printf(arena, "%s~%d", wanted, copy++)) {
        uint64_t key = hash_bytes(*name, strlen(*name));
        if (map_get(taken, key) == MAP_MISSING)
            return map_put(taken, key, 0, err);
    }
    return error_memory(err);
}

static int compare_hosts(const void *left, const void *right) {
    const HostFile *a = left, *b = right;
    int order = strcmp(a->name, b->name);
    if (!order)
        order = text_equal(b->format, file_format_default()->name) - text_equal(a->format, file_format_default()->name);
    return order ? order : strcmp(a->path, b->path);
}

static bool name_hosts(Arena *arena, RunInfo *run, Error *err) {
    Map taken = {0};
    bool ok = true;
    qsort(run->hosts, run->host_count, sizeof *run->hosts, compare_hosts);
    for (size_t i = 0; ok && i < run->host_count; i++)
        ok = claim_name(arena, &taken, &run->hosts[i].name, err);
    qsort(run->hosts, run->host_count, sizeof *run->hosts, compare_hosts);
    map_free(&taken);
    return ok;
}

static bool add_host(Walk *walk, const char *path, const FileFormat *format, const struct stat *status, Error *err) {
    if (!path)
        return error_memory(err);
    Bytes name = text_bytes(last_part(path));
    size_t suffix_size = strlen(format->suffix) + 1;
    if (file_format_of(last_part(path)) == format && name.size > suffix_size)
        name.size -= suffix_size;
    char real_path[PATH_MAX];
    if (walk->gate.resolve) {
        if (!walk->gate.resolve(walk->gate.context, path, real_path))
            return true;
        path = arena_copy(walk->arena, real_path);
    }
    HostFile host = {text_clean_copy(walk->arena, name), path, format->name, (uint64_t)status->st_size,
                     to_ns(status->st_mtim)};
    return host.name && host.path ? array_push(&walk->hosts, host, err) : error_memory(err);
}

static const char *describe_others(const Walk *walk, const char *path) {
    if (!walk->other_format)
        return arena_printf(walk->arena, "%s holds no trace file; a capture may still be running", path);
    return arena_printf(walk->arena, "%s holds only %s (%s); Contrail reads only XSpace (.xplane.pb) files", path,
                        walk->other_format->description, walk->other_file);
}

/* Makes a run of the hosts that were just read. */
static bool add_run(Walk *walk, const char *name, const char *folder, int64_t folder_time_ns, Error *err) {
    RunInfo run = {.name = text_clean_copy(walk->arena, text_bytes(name)),
                   .folder = folder,
                   .hosts = arena_new(walk->arena, HostFile, walk->hosts.count + 1),
                   .host_count = walk->hosts.count,
                   .time_ns = walk->hosts.count ? INT64_MIN : folder_time_ns,
                   .why_empty = walk->hosts.count ? "" : describe_others(walk, folder)};
    if (!run.name || !run.folder || !run.hosts || !run.why_empty)
        return error_memory(err);
    for (size_t i = 0; i < run.host_count; i++) {
        run.hosts[i] = walk->hosts.items[i];
        run.time_ns = max_i64(run.time_ns, run.hosts[i].mtime_ns);
    }
    if (!name_hosts(walk->arena, &run, err))
        return false;
    run.written_ns = run.time_ns;
    if (!parse_capture_time(last_part(name), &run.time_ns) && run.host_count && !walk->is_one_session)
        xspace_capture_time(run.hosts[0].path, &run.time_ns);
    return array_push(&walk->runs, run, err);
}

static bool queue_folder(Walk *walk, const Folder *parent, const char *name, bool linked, Error *err) {
    if (parent->place == PLACE_SESSION || text_equal(name, ".git"))
        return true;
    Folder folder = {.path = join(walk->arena, parent->path, name), .sub = parent->sub};
    if (parent->place == PLACE_PROFILE)
        folder.place = PLACE_SESSION;
    else if (parent->place == PLACE_PLUGINS && text_equal(name, "profile"))
        folder.place = PLACE_PROFILE;
    else if (text_equal(name, "plugins"))
        folder = (Folder){.path = folder.path, .sub = parent->name, .place = PLACE_PLUGINS};
    folder.name = join(walk->arena, folder.place == PLACE_SESSION ? folder.sub : parent->name, name);
    FolderQueue *queue = linked ? &walk->links : &walk->folders;
    return folder.path && folder.name ? array_push(queue, folder, err) : error_memory(err);
}

static bool read_entry(Walk *walk, const Folder *folder, int folder_fd, const struct dirent *entry, Error *err) {
    const char *name = entry->d_name;
    /* "._NAME" is where macOS keeps the attributes of NAME. */
    if (text_equal(name, ".") || text_equal(name, "..") || text_starts(name, "._"))
        return true;
    const FileFormat *format = file_format_of(name);
    bool is_host = format && format->role == FILE_HOST;
    struct stat status = {0};
    /* A host that cannot be examined, such as a broken link, is listed all the same: opening it will say why. */
    if (is_host || entry->d_type == DT_LNK || entry->d_type == DT_UNKNOWN)
        fstatat(folder_fd, name, &status, 0);
    if (entry->d_type == DT_DIR || S_ISDIR(status.st_mode))
        return queue_folder(walk, folder, name, entry->d_type == DT_LNK, err);
    if (is_host)
        return add_host(walk, join(walk->arena, folder->path, name), format, &status, err);
    if (format && name[0] != '.' &&
        (!walk->other_format || format < walk->other_format ||
         (format == walk->other_format && strcmp(name, walk->other_file) < 0))) {
        walk->other_format = format;
        snprintf(walk->other_file, sizeof walk->other_file, "%s", name);
    }
    return true;
}

static uint64_t identity(const struct stat *status) { return hash_mix(hash_mix(0, status->st_dev), status->st_ino); }

static bool read_folder(Walk *walk, Folder folder, Error *err) {
    struct stat status;
    DIR *listing = opendir(folder.path);
    if (!listing)
        return *folder.name || error_errno(err, ERROR_IO, "%s cannot be read", folder.path);
    bool is_session = folder.place == PLACE_SESSION;
    if (fstat(dirfd(listing), &status) != 0 ||
        (!is_session && map_get(&walk->visited, identity(&status)) != MAP_MISSING)) {
        closedir(listing);
        return true;
    }
    walk->hosts.count = 0;
    walk->other_format = NULL;
    bool ok = map_put(&walk->visited, identity(&status), 0, err);
    for (const struct dirent *entry; ok && (entry = readdir(listing));)
        ok = read_entry(walk, &folder, dirfd(listing), entry, err);
    closedir(listing);
    if (!ok)
        return false;
    if (is_session || walk->hosts.count || (walk->other_format && walk->other_format->role == FILE_OTHER_TRACE))
        return add_run(walk, *folder.name ? folder.name : walk->root_name, folder.path, to_ns(status.st_mtim), err);
    if (walk->other_format && !walk->why_empty)
        walk->why_empty = describe_others(walk, folder.path);
    return true;
}

static Place place_of(const char *real_path) {
    size_t name_at = (size_t)(last_part(real_path) - real_path), size = strlen("/plugins/profile/");
    if (name_at >= size && text_starts(real_path + name_at - size, "/plugins/profile/"))
        return PLACE_SESSION;
    if (text_ends(real_path, "/plugins/profile"))
        return PLACE_PROFILE;
    return text_ends(real_path, "/plugins") ? PLACE_PLUGINS : PLACE_PLAIN;
}

/* A link to a folder above the root leads back to the root, so it is a loop too. Consumes `real_path`. */
static bool exclude_ancestors(Walk *walk, char *real_path, Error *err) {
    struct stat status;
    for (char *slash; (slash = strrchr(real_path, '/')) && slash[1]; *slash = '\0') {
        slash[1] = '\0';
        if (stat(real_path, &status) == 0 && !map_put(&walk->visited, identity(&status), 0, err))
            return false;
    }
    return true;
}

static bool walk_tree(Walk *walk, const char *path, char *real_path, Error *err) {
    Folder root = {path, "", "", place_of(real_path)};
    walk->root_name = arena_copy(walk->arena, last_part(real_path));
    if (!walk->root_name)
        return error_memory(err);
    bool ok = exclude_ancestors(walk, real_path, err) && read_folder(walk, root, err);
    for (size_t real = 0, linked = 0; ok && real + linked < walk->folders.count + walk->links.count;)
        ok = read_folder(walk, real < walk->folders.count ? walk->folders.items[real++] : walk->links.items[linked++],
                         err);
    return ok;
}

/* One file is a run named after its folder. */
static bool walk_file(Walk *walk, const char *path, char *real_path, const struct stat *status, Error *err) {
    const FileFormat *format = file_format_of(last_part(path));
    char *slash = strrchr(real_path, '/');
    if (slash)
        slash[slash == real_path] = '\0';
    return add_host(walk, path, format ? format : file_format_default(), status, err) &&
           add_run(walk, last_part(real_path), arena_copy(walk->arena, real_path), 0, err);
}

static int compare_runs(const void *left, const void *right) {
    const RunInfo *a = left, *b = right;
    if (a->time_ns != b->time_ns)
        return a->time_ns < b->time_ns ? 1 : -1;
    return a->written_ns != b->written_ns ? (a->written_ns < b->written_ns ? 1 : -1) : strcmp(b->name, a->name);
}

/* The sessions of a logdir have the longer paths, and keep their names when a loose folder has the same. */
static int compare_claims(const void *left, const void *right) {
    const RunInfo *a = left, *b = right;
    size_t a_size = strlen(a->folder), b_size = strlen(b->folder);
    return a_size != b_size ? (a_size < b_size ? 1 : -1) : strcmp(a->folder, b->folder);
}

static bool list_runs(Walk *walk, const char *path, RunList *list, Error *err) {
    *list = (RunList){arena_new(walk->arena, RunInfo, walk->runs.count + 1), walk->runs.count, ""};
    if (!list->count)
        list->why_empty = walk->why_empty ? walk->why_empty
                                          : arena_printf(walk->arena,
                                                         "no profile under %s; a profiler writes "
                                                         "LOGDIR/plugins/profile/SESSION/HOST.xplane.pb",
                                                         path);
    if (!list->runs || !list->why_empty)
        return error_memory(err);
    for (size_t i = 0; i < walk->runs.count; i++)
        list->runs[i] = walk->runs.items[i];
    Map taken = {0};
    bool ok = true;
    qsort(list->runs, list->count, sizeof *list->runs, compare_claims);
    for (size_t i = 0; ok && i < list->count; i++)
        ok = claim_name(walk->arena, &taken, &list->runs[i].name, err);
    qsort(list->runs, list->count, sizeof *list->runs, compare_runs);
    map_free(&taken);
    return ok;
}

bool discover_runs(Arena *arena, const char *path, RunList *list, Error *err) {
    char real_path[PATH_MAX];
    struct stat status;
    if (stat(path, &status) != 0 || !realpath(path, real_path))
        return text_contains(path, "://")
                   ? error_set(err, ERROR_UNSUPPORTED, "%s: Contrail reads only local paths; copy the run here", path)
                   : error_errno(err, ERROR_NOT_FOUND, "%s", path);
    const char *root = arena_copy(arena, path);
    if (!root)
        return error_memory(err);
    Walk walk = {.arena = arena};
    bool ok = (S_ISDIR(status.st_mode) ? walk_tree(&walk, root, real_path, err)
                                       : walk_file(&walk, root, real_path, &status, err)) &&
              list_runs(&walk, root, list, err);
    walk_free(&walk);
    return ok;
}

const RunInfo *discover_pick(const RunList *list, const char *name, Error *err) {
    for (size_t i = 0; i < list->count; i++)
        if (name ? text_equal(list->runs[i].name, name) : list->runs[i].host_count > 0)
            return &list->runs[i];
    if (!name || !list->count) {
        error_set(err, ERROR_NOT_FOUND, "%s", list->count ? list->runs[0].why_empty : list->why_empty);
        return NULL;
    }
    Suggestion suggestion = {.word = name};
    for (size_t i = 0; i < list->count; i++)
        suggestion_offer(&suggestion, list->runs[i].name);
    suggestion_fill(&suggestion, ERROR_NOT_FOUND, "run", err);
    return NULL;
}

/* The folder of the session `name`, if plain steps down from `path` reach it; else NULL. Names come from requests, so
 * anything with a link or a leading dot is left to the walk. */
static const char *session_folder(Arena *arena, const char *path, const char *name) {
    const char *session = last_part(name);
    if (!text_is_clean(text_bytes(name)) || text_contains(name, "plugins/"))
        return NULL;
    char *steps = arena_printf(arena, "%.*splugins/profile/%s", (int)(session - name), name, session);
    struct stat status;
    while (steps && path) {
        const char *step = strsep(&steps, "/");
        path = *step && *step != '.' ? join(arena, path, step) : NULL;
        if (path && (lstat(path, &status) != 0 || !S_ISDIR(status.st_mode)))
            return NULL;
        if (!steps)
            return path;
    }
    return NULL;
}

const RunInfo *discover_run(Arena *arena, const char *path, const char *name, Error *err) {
    RunList list = {0};
    const char *folder = name && *path ? session_folder(arena, path, name) : NULL;
    if (folder) {
        Walk walk = {.arena = arena, .is_one_session = true};
        bool ok =
            read_folder(&walk, (Folder){folder, name, "", PLACE_SESSION}, err) && list_runs(&walk, path, &list, err);
        walk_free(&walk);
        if (!ok)
            return NULL;
    }
    return list.count || discover_runs(arena, path, &list, err) ? discover_pick(&list, name, err) : NULL;
}

/* A session without hosts is no run here. */
static bool read_session(Walk *walk, const char *path, const char *name, Error *err) {
    char real_path[PATH_MAX];
    if (!walk->gate.resolve(walk->gate.context, path, real_path))
        return true;
    size_t before = walk->runs.count;
    if (!read_folder(walk, (Folder){path, name, "", PLACE_SESSION}, err))
        return false;
    if (walk->runs.count > before && !array_last(&walk->runs)->host_count)
        walk->runs.count = before;
    return true;
}

static bool read_child_sessions(Walk *walk, const char *path, Error *err) {
    if (!read_folder(walk, (Folder){path, last_part(path), "", PLACE_PROFILE}, err))
        return false;
    walk->runs.count = 0; /* Traces beside the folders are none of theirs. */
    bool ok = array_append(&walk->folders, walk->links.items, walk->links.count, err);
    for (size_t i = 0; ok && i < walk->folders.count; i++)
        ok = read_session(walk, walk->folders.items[i].path, walk->folders.items[i].name, err);
    return ok;
}

bool discover_sessions(Arena *arena, const char *path, SessionDepth depth, PathGate gate, RunList *list, Error *err) {
    char real_path[PATH_MAX];
    struct stat status;
    if (!gate.resolve(gate.context, path, real_path) || stat(real_path, &status) != 0 || !S_ISDIR(status.st_mode))
        return error_set(err, ERROR_NOT_FOUND, "there is no folder %.500s", path);
    char *root = arena_copy(arena, path);
    const char *why_empty = arena_printf(arena, "there is no trace file (HOST.xplane.pb) in %s%.500s",
                                         depth == SESSIONS_CHILDREN ? "the folders of " : "", path);
    if (!root || !why_empty)
        return error_memory(err);
    for (size_t size = strlen(root); size > 1 && root[size - 1] == '/'; size--)
        root[size - 1] = '\0';
    Walk walk = {.arena = arena, .gate = gate, .is_one_session = depth == SESSIONS_ITSELF};
    bool ok = depth == SESSIONS_CHILDREN ? read_child_sessions(&walk, root, err)
                                         : read_session(&walk, root, last_part(root), err);
    walk.why_empty = why_empty;
    ok = ok && list_runs(&walk, root, list, err);
    walk_free(&walk);
    return ok;
}

const HostFile *discover_host(const RunInfo *run, const char *name, Error *err) {
    for (size_t i = 0; i < run->host_count; i++)
        if (text_equal(run->hosts[i].name, name))
            return &run->hosts[i];
    Suggestion suggestion = {.word = name};
    for (size_t i = 0; i < run->host_count; i++)
        suggestion_offer(&suggestion, run->hosts[i].name);
    suggestion_fill(&suggestion, ERROR_NOT_FOUND, "host", err);
    return NULL;
}
