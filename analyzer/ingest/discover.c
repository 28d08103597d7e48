#include "analyzer/ingest/discover.h"

#include <contrail/record.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>

#include "analyzer/base/file_stamp.h"
#include "analyzer/base/text.h"
#include "analyzer/ingest/discover_group.h"
#include "analyzer/ingest/discover_list.h"
#include "analyzer/ingest/discover_merge.h"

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
    PathGate gate;      /* If there is one. */
    bool is_one_folder; /* Then no order is needed, and so no trace is opened for its capture time. */
    /* Links wait until the real folders are done, so that a folder with two names is listed under its own. */
    FolderQueue folders, links;
    size_t listed_count; /* Of `folders`, by list_ahead. */
    Map visited, misses;
    RunArray runs;
    const char *why_empty;
} Walk;

static void walk_free(Walk *walk) {
    array_free(&walk->folders);
    array_free(&walk->links);
    array_free(&walk->runs);
    map_free(&walk->visited);
    map_free(&walk->misses);
}

static const char *last_part(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash && slash[1] ? slash + 1 : path;
}

static bool queue_folder(Walk *walk, const Folder *parent, const char *name, bool linked, Error *err) {
    if (parent->place == PLACE_SESSION || text_equal(name, ".git"))
        return true;
    Folder folder = {.path = discover_join(walk->arena, parent->path, name), .sub = parent->sub};
    if (parent->place == PLACE_PROFILE)
        folder.place = PLACE_SESSION;
    else if (parent->place == PLACE_PLUGINS && text_equal(name, "profile"))
        folder.place = PLACE_PROFILE;
    else if (text_equal(name, "plugins"))
        folder = (Folder){.path = folder.path, .sub = parent->name, .place = PLACE_PLUGINS};
    folder.name = discover_join(walk->arena, folder.place == PLACE_SESSION ? folder.sub : parent->name, name);
    FolderQueue *queue = linked ? &walk->links : &walk->folders;
    return folder.path && folder.name ? array_push(queue, folder, err) : error_memory(err);
}

static uint64_t identity(const struct stat *status) { return hash_mix(hash_mix(0, status->st_dev), status->st_ino); }

static bool read_entry(Walk *walk, const Folder *folder, FolderFiles *files, const struct dirent *entry, Error *err) {
    const char *name = entry->d_name;
    if (text_equal(name, ".") || text_equal(name, ".."))
        return true;
    struct stat status = {0};
    if (entry->d_type == DT_LNK || entry->d_type == DT_UNKNOWN)
        fstatat(files->fd, name, &status, 0);
    if (entry->d_type == DT_DIR || S_ISDIR(status.st_mode))
        return queue_folder(walk, folder, name, entry->d_type == DT_LNK, err);
    return files_add(files, name, err);
}

/* Hidden folders hold the likes of virtual environments. */
static Curiosity curiosity_in(const Folder *folder) {
    if (folder->place == PLACE_SESSION || !*folder->name)
        return OPEN_SOME_BULK;
    return folder->name[0] == '.' || text_contains(folder->name, "/.") ? OPEN_NO_OTHERS : OPEN_ALL_BUT_BULK;
}

static FolderFiles start_folder(Walk *walk, const Folder *folder, int fd) {
    FolderFiles files = {
        walk->arena, walk->gate, folder->path, fd, folder->place == PLACE_SESSION, .curiosity = curiosity_in(folder)};
    files.walk_misses = files.curiosity == OPEN_ALL_BUT_BULK ? &walk->misses : NULL;
    return files;
}

static bool finish_folder(Walk *walk, const Folder *folder, FolderFiles *files, int64_t written_ns, Error *err) {
    RunFolder named = {*folder->name ? folder->name : walk->root_name, folder->name, written_ns, files->is_session,
                       !walk->is_one_folder};
    bool ok = files_finish(files, err) && group_runs(files, named, &walk->runs, err);
    bool is_telling =
        files->results.count || (files->other_format && (files->other_format->role != FILE_JSON || !*folder->name));
    if (ok && is_telling && !files->traces.count && !walk->why_empty)
        walk->why_empty = group_describe_empty(files);
    return ok;
}

static bool list_remote(const char *path, Arena *arena, RemoteListing *listing, Error *err) {
    const RemoteStores *stores = remote_stores(err);
    return (stores && stores->list(path, arena, listing, err)) || error_context(err, "%s", path);
}

/* A folder in a bucket has no time of its own. */
static int64_t first_upload_ns(const char *folder, const RemoteListing *listing, Arena *arena) {
    struct stat status;
    for (const RemoteEntry *entry = listing->entries; entry < listing->entries + listing->count; entry++) {
        const char *path = entry->is_folder ? NULL : discover_join(arena, folder, entry->name);
        if (path && file_status(path, &status))
            return file_time_ns(status.st_mtim);
    }
    return 0;
}

/* As on a disk, a folder below the root that may not be read is passed over. */
static bool read_remote_folder(Walk *walk, Folder folder, Error *err) {
    RemoteListing listing = {0};
    Arena arena = {0};
    FolderFiles files = start_folder(walk, &folder, -1);
    bool ok = list_remote(folder.path, &arena, &listing, err) || (*folder.name && err->kind == ERROR_FORBIDDEN);
    for (size_t i = 0; ok && i < listing.count; i++)
        ok = !listing.entries[i].is_folder || queue_folder(walk, &folder, listing.entries[i].name, false, err);
    ok = ok && (!listing.count ||
                (files_add_listed(&files, &listing, err) &&
                 finish_folder(walk, &folder, &files, first_upload_ns(folder.path, &listing, &arena), err)));
    files_free(&files);
    arena_free(&arena);
    return ok;
}

static bool read_folder(Walk *walk, Folder folder, Error *err) {
    if (remote_is_url(folder.path))
        return read_remote_folder(walk, folder, err);
    struct stat status;
    DIR *listing = opendir(folder.path);
    if (!listing) {
        bool is_our_lack = errno == ENOMEM || errno == EMFILE || errno == ENFILE;
        return (*folder.name && !is_our_lack) || error_errno(err, ERROR_IO, "%s cannot be read", folder.path);
    }
    if (fstat(dirfd(listing), &status) != 0 ||
        (folder.place != PLACE_SESSION && map_get(&walk->visited, identity(&status)) != MAP_MISSING)) {
        closedir(listing);
        return true;
    }
    FolderFiles files = start_folder(walk, &folder, dirfd(listing));
    bool ok = map_put(&walk->visited, identity(&status), 0, err);
    for (const struct dirent *entry; ok && (entry = readdir(listing));)
        ok = read_entry(walk, &folder, &files, entry, err);
    ok = ok && finish_folder(walk, &folder, &files, file_time_ns(status.st_mtim), err);
    files_free(&files);
    closedir(listing);
    return ok;
}

static bool list_one_ahead(void *folders, size_t task, int lane, Error *err) {
    (void)lane;
    Arena arena = {0};
    bool ok = list_remote(((const Folder *)folders)[task].path, &arena, &(RemoteListing){0}, err);
    arena_free(&arena);
    return ok || err->kind == ERROR_FORBIDDEN;
}

/* Lists the next folders of a bucket side by side. The store remembers them. */
static bool list_ahead(Walk *walk, size_t next, Error *err) {
    enum { FOLDERS_AHEAD = 64 };
    if (next < walk->listed_count || !remote_is_url(walk->folders.items[next].path))
        return true;
    walk->listed_count = min_size(next + FOLDERS_AHEAD, walk->folders.count);
    return remote_for_each(walk->listed_count - next, REMOTE_LANES, list_one_ahead, walk->folders.items + next, err);
}

/* As stat() and realpath(). In a bucket, whatever is no object is a folder, if perhaps an empty one. */
static bool examine_root(const char *path, struct stat *status, char real_path[PATH_MAX], Error *err) {
    if (!remote_is_url(path))
        return (stat(path, status) == 0 && realpath(path, real_path)) || error_errno(err, ERROR_NOT_FOUND, "%s", path);
    RemoteListing listing = {0};
    Arena arena = {0};
    bool ok = (file_real_path(path, real_path) || error_set(err, ERROR_USAGE, "the URL is too long")) &&
              list_remote(path, &arena, &listing, err);
    arena_free(&arena);
    if (ok && (listing.count || !file_status(path, status)))
        *status = (struct stat){.st_mode = S_IFDIR};
    return ok;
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
    bool ok = (remote_is_url(path) || exclude_ancestors(walk, real_path, err)) && read_folder(walk, root, err);
    for (size_t real = 0, linked = 0; ok && real + linked < walk->folders.count + walk->links.count;)
        ok = real < walk->folders.count
                 ? list_ahead(walk, real, err) && read_folder(walk, walk->folders.items[real++], err)
                 : read_folder(walk, walk->links.items[linked++], err);
    return ok;
}

/* One file is a run named after its folder. */
static bool walk_file(Walk *walk, const char *path, char *real_path, const struct stat *status, Error *err) {
    char *slash = strrchr(real_path, '/');
    if (slash)
        slash[slash == real_path] = '\0';
    FolderFiles files = {.arena = walk->arena, .path = arena_copy(walk->arena, real_path)};
    RunFolder named = {last_part(real_path), "", file_time_ns(status->st_mtim), true, true};
    bool ok = (files.path || error_memory(err)) && files_add_named(&files, path, last_part(path), status, err) &&
              group_runs(&files, named, &walk->runs, err);
    files_free(&files);
    return ok;
}

static bool list_runs(Walk *walk, const char *path, RunList *list, Error *err) {
    *list = (RunList){arena_new(walk->arena, RunInfo, walk->runs.count + 1), walk->runs.count, ""};
    if (!list->count)
        list->why_empty = walk->why_empty
                              ? walk->why_empty
                              : arena_printf(walk->arena,
                                             "no profile under %s; a profiler writes "
                                             "LOGDIR/plugins/profile/SESSION/HOST.xplane.pb or WORKER.pt.trace.json",
                                             path);
    if (!list->runs || !list->why_empty)
        return error_memory(err);
    for (size_t i = 0; i < walk->runs.count; i++)
        list->runs[i] = walk->runs.items[i];
    return merge_neighbours(walk->arena, list, err) && list_name_runs(walk->arena, list, err);
}

bool discover_runs(Arena *arena, const char *path, RunList *list, Error *err) {
    CONTRAIL_SCOPED timed = contrail_begin("find runs");
    contrail_arg_string(timed, "path", path);
    char real_path[PATH_MAX];
    struct stat status;
    if (!examine_root(path, &status, real_path, err))
        return false;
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

/* The folder that plain steps down from `path` reach; else NULL. Names come from requests, so anything with a link or a
 * leading dot is left to the walk. */
static const char *step_down(Arena *arena, const char *path, const char *relative) {
    char *steps = relative ? arena_copy(arena, relative) : NULL;
    struct stat status;
    while (steps && path) {
        const char *step = strsep(&steps, "/");
        path = *step && *step != '.' ? discover_join(arena, path, step) : NULL;
        if (path && !remote_is_url(path) && (lstat(path, &status) != 0 || !S_ISDIR(status.st_mode)))
            return NULL;
        if (!steps)
            return path;
    }
    return NULL;
}

static Folder session_named(Arena *arena, const char *path, const char *name) {
    const char *session = last_part(name);
    const char *relative = arena_printf(arena, "%.*splugins/profile/%s", (int)(session - name), name, session);
    return (Folder){step_down(arena, path, relative), name, "", PLACE_SESSION};
}

static Folder folder_named(Arena *arena, const char *path, const char *name) {
    return (Folder){*name ? step_down(arena, path, name) : path, name, "", PLACE_PLAIN};
}

/* Sets `*run` if this folder has a run of that name, and of the kind that `is_named_after_file` asks for. */
static bool look_in(Walk walk, Folder folder, const char *name, bool is_named_after_file, const RunInfo **run,
                    Error *err) {
    if (*run || !folder.path)
        return true;
    RunList list;
    bool ok = read_folder(&walk, folder, err) && list_runs(&walk, folder.path, &list, err);
    walk_free(&walk);
    const RunInfo *found = ok ? list_find_run(&list, name) : NULL;
    if (found && found->is_named_after_file == is_named_after_file)
        *run = found;
    return ok;
}

/* Whether a link leads to a folder that has a better claim to the name than those that plain steps reach. */
static bool may_be_linked(Arena *arena, const char *path, const char *name) {
    const char *session = last_part(name);
    const char *as_session =
        arena_printf(arena, "%s/%.*splugins/profile/%s", path, (int)(session - name), name, session);
    const char *as_folder = discover_join(arena, path, name);
    struct stat status;
    return !as_session || !as_folder || lstat(as_session, &status) == 0 ||
           (lstat(as_folder, &status) == 0 && S_ISLNK(status.st_mode));
}

/* Tries the few folders that could hold the run, in the order of their claims to its name. */
static bool look_nearby(Arena *arena, const char *path, const char *name, const RunInfo **run, Error *err) {
    Walk walk = {.arena = arena, .root_name = "", .is_one_folder = true};
    char real_path[PATH_MAX];
    struct stat status;
    if (!look_in(walk, session_named(arena, path, name), name, false, run, err))
        return false;
    if (*run || !file_real_path(path, real_path) || place_of(real_path) != PLACE_PLAIN ||
        (!remote_is_url(path) &&
         (stat(path, &status) != 0 || !S_ISDIR(status.st_mode) || may_be_linked(arena, path, name))))
        return true;
    walk.root_name = last_part(real_path);
    const char *slash = strrchr(name, '/'), *parent = slash ? arena_copy_n(arena, name, (size_t)(slash - name)) : "";
    if (!parent)
        return error_memory(err);
    return look_in(walk, folder_named(arena, path, name), name, false, run, err) &&
           (!text_equal(name, walk.root_name) || look_in(walk, folder_named(arena, path, ""), name, false, run, err)) &&
           (!slash || look_in(walk, session_named(arena, path, parent), name, true, run, err)) &&
           look_in(walk, folder_named(arena, path, parent), name, true, run, err);
}

const RunInfo *discover_run(Arena *arena, const char *path, const char *name, Error *err) {
    CONTRAIL_SCOPED timed = contrail_begin("find run");
    contrail_arg_string(timed, "name", name);
    const RunInfo *run = NULL;
    bool is_plain = name && *name && *name != '/' && text_is_clean(text_bytes(name)) &&
                    !text_contains(name, "plugins/") && !merge_is_on();
    const char *root = arena_copy(arena, path);
    if (!(root || error_memory(err)) || (is_plain && *root && !look_nearby(arena, root, name, &run, err)))
        return NULL;
    RunList list;
    return run ? run : discover_runs(arena, path, &list, err) ? discover_pick(&list, name, err) : NULL;
}

static bool is_bare(const RunInfo *run) { return !run->host_count && !run->result_count && !run->trace_table_count; }

/* A bare session is no run here. */
static bool read_session(Walk *walk, const char *path, const char *name, Error *err) {
    char real_path[PATH_MAX];
    if (!walk->gate.resolve(walk->gate.context, path, real_path))
        return true;
    size_t before = walk->runs.count;
    if (!read_folder(walk, (Folder){path, name, "", PLACE_SESSION}, err))
        return false;
    if (walk->runs.count > before && is_bare(array_last(&walk->runs)))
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
    CONTRAIL_SCOPED timed = contrail_begin("find sessions");
    contrail_arg_string(timed, "path", path);
    char real_path[PATH_MAX];
    struct stat status;
    if (!gate.resolve(gate.context, path, real_path) ||
        (!remote_is_url(path) && (stat(real_path, &status) != 0 || !S_ISDIR(status.st_mode))))
        return error_set(err, ERROR_NOT_FOUND, "there is no folder %.500s", path);
    char *root = arena_copy(arena, path);
    const char *why_empty = arena_printf(arena, "there is no trace file in %s%.500s",
                                         depth == SESSIONS_CHILDREN ? "the folders of " : "", path);
    if (!root || !why_empty)
        return error_memory(err);
    for (size_t size = strlen(root); size > 1 && root[size - 1] == '/'; size--)
        root[size - 1] = '\0';
    Walk walk = {.arena = arena, .gate = gate, .is_one_folder = depth == SESSIONS_ITSELF};
    bool ok = depth == SESSIONS_CHILDREN ? read_child_sessions(&walk, root, err)
                                         : read_session(&walk, root, last_part(root), err);
    walk.why_empty = why_empty;
    ok = ok && list_runs(&walk, root, list, err);
    walk_free(&walk);
    return ok;
}
