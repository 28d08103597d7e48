#include "analyzer/ingest/discover_files.h"

#include <fcntl.h>
#include <stdio.h>

#include "analyzer/base/file_stamp.h"
#include "analyzer/base/text.h"

/* A logdir may hold 100,000 images or checkpoints, and opening each would take over a second. So names of one shape are
 * given up after this many files that are no trace, unless one was. */
enum { MOST_MISSES = 64, MOST_WALK_MISSES = 1000, MOST_BULK_MISSES = 8, HAD_A_HIT = UINT32_MAX - 1 };

const char *discover_join(Arena *arena, const char *folder, const char *name) {
    return arena_printf(arena, "%s%s%s", folder, !*folder || text_ends(folder, "/") ? "" : "/", name);
}

static void note_other(FolderFiles *files, const FileFormat *format, const char *name) {
    if (!files->other_format || format < files->other_format ||
        (format == files->other_format && strcmp(name, files->other_file) < 0)) {
        files->other_format = format;
        snprintf(files->other_file, sizeof files->other_file, "%s", name);
    }
}

static bool name_file(Arena *arena, const char *name, FoundFile *file, Error *err) {
    *file = (FoundFile){.file_name = arena_copy(arena, name), .peek = PEEK_NOTHING};
    return file->file_name ? file_name_parse(arena, name, &file->named, err) : error_memory(err);
}

static bool is_xspace_by_name(const FileFormat *format) { return format && text_equal(format->name, "xspace"); }

/* False if the gate refuses it. A file that cannot be examined, such as a broken link, leaves `status` zeroed. */
static bool locate(const FolderFiles *files, const char *name, char path[PATH_MAX], struct stat *status) {
    char joined[PATH_MAX];
    const char *slash = text_ends(files->path, "/") ? "" : "/";
    if (snprintf(files->gate.resolve ? joined : path, PATH_MAX, "%s%s%s", files->path, slash, name) >= PATH_MAX ||
        (files->gate.resolve && !files->gate.resolve(files->gate.context, joined, path)))
        return false;
    if (files->fd < 0 ? !file_status(path, status) : fstatat(files->fd, name, status, 0) != 0)
        *status = (struct stat){0};
    return true;
}

static bool keep(FolderFiles *files, FoundFiles *list, FoundFile file, const char *path, const struct stat *status,
                 Error *err) {
    const char *by_name = file.named.format ? file.named.format->name : file.named.is_dump ? "tfprof" : "unknown";
    file.host = (HostFile){.path = arena_copy(files->arena, path),
                           .format = file.peek.format ? file.peek.format : by_name,
                           .size = (uint64_t)status->st_size,
                           .mtime_ns = file_time_ns(status->st_mtim)};
    return file.host.path ? array_push(list, file, err) : error_memory(err);
}

/* What a profiler would have called its trace, had it finished writing. */
static bool is_spoilt_trace(const FoundFile *file, const struct stat *status) {
    const FileName *named = &file->named;
    bool says_trace = named->rank >= 0 || text_contains(named->stem, "trace") || text_contains(named->stem, "timeline");
    return S_ISREG(status->st_mode) && (named->is_dump || (named->format && says_trace && !file->peek.is_json));
}

/* `*is_miss` is set if it has contents and they are no trace. */
static bool try_file(FolderFiles *files, const char *name, bool is_likely, bool *is_miss, Error *err) {
    char path[PATH_MAX];
    struct stat status;
    if (!locate(files, name, path, &status))
        return true;
    Peek peek = peek_path(path, &status, (PeekHints){.is_likely = is_likely});
    *is_miss = !peek.format && status.st_size;
    const FileFormat *format = file_format_of(name);
    bool may_be_trace = peek.format || (peek.is_unreadable && (format || is_likely));
    if (!peek.format && format)
        note_other(files, format, name);
    if (!may_be_trace && (peek.is_json || (!format && !is_likely)))
        return true;
    FoundFile file;
    if (!name_file(files->arena, name, &file, err))
        return false;
    file.peek = peek;
    bool is_trace = peek.format || is_spoilt_trace(&file, &status);
    file.is_doubtful = !is_trace;
    return !(is_trace || may_be_trace) || keep(files, &files->traces, file, path, &status, err);
}

static bool is_given_up(const Map *misses, uint64_t shape, uint32_t most) { return map_get(misses, shape) == most; }

static bool count_try(Map *misses, uint64_t shape, bool is_hit, bool is_miss, Error *err) {
    uint32_t count = map_get(misses, shape);
    count = count == MAP_MISSING ? 0 : count;
    return map_put(misses, shape, is_hit || count == HAD_A_HIT ? HAD_A_HIT : count + is_miss, err);
}

static bool try_unless_hopeless(FolderFiles *files, const char *name, uint64_t shape, Error *err) {
    bool is_bulk = file_name_is_bulk(name), is_miss = false;
    if (is_bulk && files->curiosity < OPEN_SOME_BULK)
        return true;
    if (!is_bulk && file_name_suggests_trace(name))
        return try_file(files, name, true, &is_miss, err);
    shape = is_bulk ? file_name_shape(strrchr(name, '.')) : shape;
    if (files->curiosity == OPEN_NO_OTHERS || (is_bulk && is_given_up(&files->misses, shape, MOST_BULK_MISSES)))
        return true;
    size_t before = files->traces.count;
    if (!try_file(files, name, false, &is_miss, err))
        return false;
    bool is_hit = files->traces.count > before && !array_last(&files->traces)->is_doubtful;
    return count_try(&files->misses, shape, is_hit, is_miss, err) &&
           (!files->walk_misses || count_try(files->walk_misses, shape, is_hit, is_miss, err));
}

/* JAX writes the same capture once more under this name. */
static bool is_for_perfetto(const char *name) {
    return text_equal(name, "perfetto_trace.json.gz") || text_equal(name, "perfetto_trace.json");
}

static bool add_trace_table(FolderFiles *files, const FileFormat *format, const char *name, Error *err) {
    size_t size = strlen(name) - strlen(format->suffix);
    while (size && name[size - 1] == '.') /* TensorFlow 1 may end a host's name with a dot of its own. */
        size--;
    HostFile table = {.name = size ? text_clean_copy(files->arena, (Bytes){(const uint8_t *)name, size}) : "ALL_HOSTS"};
    return table.name ? array_push(&files->trace_tables, table, err) : error_memory(err);
}

/* XProf leaves an empty file where a run has no program. */
static bool add_program(FolderFiles *files, const char *name, const char *path, const struct stat *status, Error *err) {
    size_t size = strlen(name) - strlen(file_format_of(name)->suffix);
    HostFile file = {.name = text_clean_copy(files->arena, (Bytes){(const uint8_t *)name, size - (size > 0)}),
                     .path = arena_copy(files->arena, path),
                     .format = "hlo",
                     .size = (uint64_t)status->st_size,
                     .mtime_ns = file_time_ns(status->st_mtim)};
    return ((file.name && file.path) || error_memory(err)) &&
           (!S_ISREG(status->st_mode) || !file.size || array_push(&files->programs, file, err));
}

static bool try_program(FolderFiles *files, const char *name, Error *err) {
    char path[PATH_MAX];
    struct stat status;
    return !locate(files, name, path, &status) || add_program(files, name, path, &status, err);
}

/* In a bucket each look costs a request, and telling whether an event file has a profile takes all of it. */
static bool is_worth_a_request(FolderFiles *files, const char *name) {
    const FileFormat *format = file_format_of(name);
    return format && (format->role != FILE_JSON || files->curiosity == OPEN_SOME_BULK ||
                      file_name_suggests_trace(name) || strcasestr(name, "rank"));
}

static bool fetch_head(void *context, size_t task, int lane, Error *err) {
    (void)lane;
    const char *path = ((const char **)context)[task];
    File file;
    bool ok = file_open(path, &file, err) && (!file.size || file_read(&file, 0, &(uint8_t){0}, 1, err));
    file_close(&file);
    return ok || err->kind != ERROR_REMOTE || error_context(err, "%s", path);
}

/* Those that will be looked into are fetched side by side first. If the service fails, they would pass for no traces.
 */
bool files_add_listed(FolderFiles *files, const RemoteListing *listing, Error *err) {
    const char **paths = arena_new(files->arena, const char *, listing->count + 1);
    size_t count = 0;
    bool ok = paths || error_memory(err);
    for (const RemoteEntry *entry = listing->entries; ok && entry < listing->entries + listing->count; entry++) {
        if (entry->is_folder || !is_worth_a_request(files, entry->name) || file_name_is_passed_over(entry->name))
            continue;
        FileRole role = file_format_of(entry->name)->role;
        if (role == FILE_WORKER_TRACE || (!files->is_session && (role == FILE_JSON || role < FILE_RESULT)))
            ok = (paths[count++] = discover_join(files->arena, files->path, entry->name)) || error_memory(err);
    }
    ok = ok && remote_for_each(count, REMOTE_LANES, fetch_head, (void *)paths, err);
    for (const RemoteEntry *entry = listing->entries; ok && entry < listing->entries + listing->count; entry++)
        ok = entry->is_folder || !is_worth_a_request(files, entry->name) || files_add(files, entry->name, err);
    return ok;
}

bool files_add(FolderFiles *files, const char *name, Error *err) {
    uint64_t shape = file_name_shape(name);
    if (is_given_up(&files->misses, shape, MOST_MISSES) ||
        (files->walk_misses && is_given_up(files->walk_misses, shape, MOST_WALK_MISSES)) ||
        file_name_is_passed_over(name))
        return true;
    const FileFormat *format = file_format_of(name);
    if (!format || (format->role == FILE_JSON && !is_for_perfetto(name)))
        return try_unless_hopeless(files, name, shape, err);
    if (format->role == FILE_REMAINS || format->role == FILE_PROGRAM) {
        note_other(files, format, name);
        if (format->role == FILE_PROGRAM)
            return try_program(files, name, err);
        return !file_format_is_trace_table(format) || add_trace_table(files, format, name, err);
    }
    FoundFile file;
    return name_file(files->arena, name, &file, err) && array_push(&files->waiting, file, err);
}

/* TensorFlow's eager profiler calls any host "local". */
static bool names_no_host(const FoundFile *file) { return !*file->named.stem || text_equal(file->named.stem, "local"); }

static bool examine(FolderFiles *files, FoundFile file, Error *err) {
    char path[PATH_MAX];
    struct stat status;
    if (!locate(files, file.file_name, path, &status))
        return true;
    const FileFormat *format = file.named.format;
    if (!files->is_session || !is_xspace_by_name(format))
        file.peek = peek_path(path, &status, (PeekHints){format->role != FILE_RESULT, file.named.mark != 0});
    if (format->role != FILE_RESULT || file.peek.format)
        return keep(files, &files->traces, file, path, &status, err);
    return keep(files, &files->results, file, path, &status, err);
}

/* Of the forms in which one host's capture is saved, the better is the lower. */
typedef enum { COPY_XSPACE, COPY_JSON, COPY_PROTO, COPY_NONE } Copy;

static Copy copy_of(const FoundFile *file) {
    const FileFormat *format = file->named.format;
    if (is_xspace_by_name(format))
        return COPY_XSPACE;
    if (format->role != FILE_HOST_TRACE)
        return COPY_NONE;
    return text_equal(format->name, "chrome") ? COPY_JSON : COPY_PROTO;
}

/* Only the best copy of each host is examined. */
static bool examine_traces(FolderFiles *files, Error *err) {
    Copy best = COPY_NONE;
    Map copies = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < files->waiting.count; i++) {
        const FoundFile *file = &files->waiting.items[i];
        Copy copy = copy_of(file);
        best = copy < best ? copy : best;
        if (copy < map_get(&copies, hash_text(file->named.stem)))
            ok = map_put(&copies, hash_text(file->named.stem), copy, err);
    }
    for (size_t i = 0; ok && i < files->waiting.count; i++) {
        const FoundFile *file = &files->waiting.items[i];
        FileRole role = file->named.format->role;
        bool is_spare = role == FILE_HOST_TRACE && (map_get(&copies, hash_text(file->named.stem)) < copy_of(file) ||
                                                    (best == COPY_XSPACE && names_no_host(file)));
        is_spare |= role == FILE_JSON && best < COPY_PROTO;
        ok = is_spare || role == FILE_RESULT || examine(files, *file, err);
    }
    map_free(&copies);
    return ok;
}

static bool is_alike(const Peek *a, const Peek *b) {
    return a->format == b->format && a->rank == b->rank && a->start_ns == b->start_ns;
}

/* Drops NAME.gz beside a NAME that starts alike. */
static bool drop_packed_copies(FoundFiles *traces, Error *err) {
    Map by_name = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < traces->count; i++)
        if (traces->items[i].peek.is_json)
            ok = map_put(&by_name, hash_text(traces->items[i].file_name), (uint32_t)i, err);
    for (FoundFile *file = traces->items; ok && file < traces->items + traces->count; file++) {
        size_t size = strlen(file->file_name);
        uint32_t plain =
            text_ends(file->file_name, ".gz") ? map_get(&by_name, hash_bytes(file->file_name, size - 3)) : MAP_MISSING;
        if (plain != MAP_MISSING && is_alike(&file->peek, &traces->items[plain].peek))
            file->host.path = NULL;
    }
    size_t kept = 0;
    for (size_t i = 0; i < traces->count; i++)
        if (traces->items[i].host.path)
            traces->items[kept++] = traces->items[i];
    traces->count = kept;
    map_free(&by_name);
    return ok;
}

/* One that is named like a trace beside it stays: opening it says what is wrong, whereas passing it over would leave a
 * host out unnoticed. */
static bool drop_doubtful(FolderFiles *files, Error *err) {
    FoundFiles *traces = &files->traces;
    Map shapes = {0};
    bool ok = true, has_any = false;
    for (size_t i = 0; i < traces->count; i++)
        has_any |= traces->items[i].is_doubtful;
    for (size_t i = 0; ok && has_any && i < traces->count; i++)
        ok = traces->items[i].is_doubtful || map_put(&shapes, file_name_shape(traces->items[i].file_name), 0, err);
    size_t kept = 0;
    for (size_t i = 0; i < traces->count; i++) {
        const char *name = traces->items[i].file_name;
        if (!traces->items[i].is_doubtful || map_get(&shapes, file_name_shape(name)) != MAP_MISSING)
            traces->items[kept++] = traces->items[i];
        else if (!files->unreadable_file || strcmp(name, files->unreadable_file) < 0)
            files->unreadable_file = name;
    }
    traces->count = kept;
    map_free(&shapes);
    return ok;
}

bool files_finish(FolderFiles *files, Error *err) {
    bool ok = examine_traces(files, err) && drop_doubtful(files, err) &&
              (!files->traces.count || drop_packed_copies(&files->traces, err));
    bool has_trace = files->traces.count;
    for (size_t i = 0; ok && !has_trace && i < files->waiting.count; i++)
        if (files->waiting.items[i].named.format->role == FILE_RESULT)
            ok = examine(files, files->waiting.items[i], err);
    if (files->traces.count)
        files->results.count = 0;
    return ok;
}

bool files_add_named(FolderFiles *files, const char *path, const char *name, const struct stat *status, Error *err) {
    FoundFile file;
    if (!name_file(files->arena, name, &file, err))
        return false;
    if (file.named.format && file.named.format->role == FILE_PROGRAM) {
        note_other(files, file.named.format, name);
        return add_program(files, name, path, status, err);
    }
    file.peek = peek_path(path, status, (PeekHints){true, file.named.mark != 0});
    bool is_result = !file.peek.format && file.named.format && file.named.format->role == FILE_RESULT;
    return keep(files, is_result ? &files->results : &files->traces, file, path, status, err);
}

void files_free(FolderFiles *files) {
    array_free(&files->traces);
    array_free(&files->results);
    array_free(&files->programs);
    array_free(&files->trace_tables);
    array_free(&files->waiting);
    map_free(&files->misses);
}
