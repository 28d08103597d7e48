#include "analyzer/ingest/discover_group.h"

#include <stdlib.h>
#include <time.h>

#include "analyzer/base/buffer.h"
#include "analyzer/base/file_stamp.h"
#include "analyzer/base/remote.h"
#include "analyzer/base/text.h"
#include "analyzer/ingest/discover_list.h"
#include "analyzer/ingest/discover_windows.h"
#include "analyzer/ingest/exported.h"
#include "analyzer/ingest/xspace_time.h"

/* Only files of one family can share a run. The first family in a folder has the best claim to its name. */
typedef enum {
    FAMILY_CAPTURE,
    FAMILY_RANKS,
    FAMILY_HOSTS,
    FAMILY_EVENTS,
    FAMILY_DUMPS,
    FAMILY_LONE,
    FAMILY_EXPORTS
} Family;

typedef struct {
    FolderFiles *files;
    RunFolder folder;
    RunArray *runs;
    bool is_name_taken;
} Grouping;

bool group_parse_time(const char *run_name, int64_t *time_ns) {
    static const char *const layouts[] = {"%Y_%m_%d_%H_%M_%S", "%Y-%m-%d_%H-%M-%S"};
    const char *slash = strrchr(run_name, '/');
    for (size_t i = 0; i < COUNT_OF(layouts); i++) {
        struct tm parts = {.tm_isdst = -1};
        if (strptime(slash ? slash + 1 : run_name, layouts[i], &parts) && parts.tm_year >= 70 && parts.tm_year < 300) {
            *time_ns = file_time_ns((struct timespec){.tv_sec = mktime(&parts)});
            return true;
        }
    }
    return false;
}

static int64_t rank_of(const FoundFile *file) {
    return file->peek.rank != NO_RANK ? file->peek.rank : file->named.rank;
}
static const char *stem_of(const FoundFile *file) { return *file->named.stem ? file->named.stem : file->file_name; }

static bool is_of_pytorch(const FoundFile *file) {
    const FileFormat *format = file->named.format;
    return rank_of(file) != NO_RANK || (format && format->role == FILE_WORKER_TRACE) ||
           text_equal(file->host.format, "kineto");
}

static Family family_of(const FoundFile *file, bool is_session, bool has_pytorch) {
    const FileFormat *format = file->named.format;
    if (text_equal(file->host.format, reader_exported.name))
        return FAMILY_EXPORTS;
    if (text_equal(file->host.format, "tfprof"))
        return FAMILY_DUMPS;
    if (text_equal(file->host.format, "xspace") || (format && format->role == FILE_CAPTURE) ||
        (format && format->role == FILE_HOST_TRACE && is_session))
        return FAMILY_CAPTURE;
    if (rank_of(file) == NO_RANK && !file->named.worker && !(has_pytorch && file->peek.is_unreadable))
        return FAMILY_LONE;
    if (is_of_pytorch(file) || (has_pytorch && !file->peek.format))
        return FAMILY_RANKS;
    return format ? FAMILY_HOSTS : FAMILY_EVENTS;
}

static bool add_hosts(Arena *arena, const WindowFile *members, RunInfo *run, Error *err) {
    for (size_t i = 0; i < run->host_count; i++) {
        const FoundFile *file = members[i].file;
        const char *name = file->named.worker ? file->named.worker : stem_of(file);
        /* A job may give all of its ranks one worker name. */
        const FoundFile *other = members[i ? i - 1 : run->host_count - 1].file;
        if (members[i].rank != NO_RANK && other != file && other->named.worker && text_equal(other->named.worker, name))
            name = arena_printf(arena, "%s-rank%lld", name, (long long)members[i].rank);
        run->hosts[i] = file->host;
        run->hosts[i].name = name ? text_clean_copy(arena, text_bytes(name)) : NULL;
        if (!run->hosts[i].name)
            return error_memory(err);
    }
    return list_name_hosts(arena, run, err);
}

static void date_run(const Grouping *grouping, Family family, const WindowFile *members, RunInfo *run) {
    int64_t start_ns = INT64_MAX, saved_ns = INT64_MAX;
    run->written_ns = INT64_MIN;
    for (size_t i = 0; i < run->host_count; i++) {
        const FoundFile *file = members[i].file;
        run->written_ns = max_i64(run->written_ns, file->host.mtime_ns);
        start_ns = file->peek.start_ns ? min_i64(start_ns, file->peek.start_ns) : start_ns;
        saved_ns = windows_saved_ns(file) ? min_i64(saved_ns, windows_saved_ns(file)) : saved_ns;
    }
    int64_t own_ns = saved_ns != INT64_MAX ? saved_ns : start_ns;
    run->time_ns = own_ns != INT64_MAX ? own_ns : run->written_ns;
    if ((family != FAMILY_CAPTURE && own_ns != INT64_MAX) || group_parse_time(grouping->folder.name, &run->time_ns))
        return;
    /* Of a bucket, only the run that is opened is fetched. */
    if (grouping->folder.needs_order && text_equal(run->hosts[0].format, "xspace") &&
        !remote_is_url(run->hosts[0].path))
        xspace_capture_time(run->hosts[0].path, &run->time_ns);
}

/* A name must outlast the arrival of further files. So a run that is likely to get siblings is named after its first
 * file from the start, and otherwise the oldest run keeps the folder's name. */
static bool takes_folder_name(const Grouping *grouping, Family family, const FoundFile *first) {
    bool expects_siblings = family >= FAMILY_DUMPS || (family == FAMILY_RANKS && first->named.mark);
    return !grouping->is_name_taken && (grouping->folder.is_one_run || !expects_siblings);
}

static int compare_names(const void *a, const void *b) {
    return strcmp(((const HostFile *)a)->name, ((const HostFile *)b)->name);
}

static bool copy_sorted(Arena *arena, const HostFiles *files, HostFile **copy, size_t *count) {
    if (!files->count)
        return true;
    *copy = arena_new(arena, HostFile, files->count);
    if (!*copy)
        return false;
    memcpy(*copy, files->items, files->count * sizeof(HostFile));
    qsort(*copy, files->count, sizeof(HostFile), compare_names);
    *count = files->count;
    return true;
}

static bool add_side_files(const FolderFiles *files, RunInfo *run) {
    return copy_sorted(files->arena, &files->programs, &run->programs, &run->program_count) &&
           (run->is_named_after_file ||
            copy_sorted(files->arena, &files->trace_tables, &run->trace_tables, &run->trace_table_count));
}

static RunInfo *start_run(Grouping *grouping, const char *stem, size_t host_count, Error *err) {
    Arena *arena = grouping->files->arena;
    const char *folder_name = text_clean_copy(arena, text_bytes(grouping->folder.name));
    const char *name = stem ? discover_join(arena, grouping->folder.prefix, stem) : folder_name;
    RunInfo run = {.name = name ? text_clean_copy(arena, text_bytes(name)) : NULL,
                   .folder_name = folder_name,
                   .folder = grouping->files->path,
                   .hosts = arena_new(arena, HostFile, host_count + 1),
                   .host_count = host_count,
                   .why_empty = "",
                   .is_named_after_file = stem != NULL};
    grouping->is_name_taken |= !stem;
    bool ok = run.name && run.folder_name && run.hosts && add_side_files(grouping->files, &run)
                  ? array_push(grouping->runs, run, err)
                  : error_memory(err);
    return ok ? array_last(grouping->runs) : NULL;
}

static bool add_run(Grouping *grouping, Family family, const WindowFile *members, size_t count, Error *err) {
    const FoundFile *first = members[0].file;
    RunInfo *run = start_run(grouping, takes_folder_name(grouping, family, first) ? NULL : stem_of(first), count, err);
    if (!run || !add_hosts(grouping->files->arena, members, run, err))
        return false;
    date_run(grouping, family, members, run);
    run->is_blank = true;
    for (size_t i = 0; i < count; i++)
        run->is_blank &= members[i].file->peek.is_blank;
    /* A dump holds all that those before it do, so it counts as the newer whichever was copied last. */
    if (family == FAMILY_DUMPS && members[0].window) {
        run->time_ns = max_i64(run->time_ns, run[-1].time_ns);
        run->written_ns = max_i64(run->written_ns, run[-1].written_ns);
    }
    return true;
}

/* An export is a whole run, named after its file. It counts as a moment older than its source, so that one saved in a
 * logdir does not become the default run. */
static bool add_export(Grouping *grouping, const FoundFile *file, Error *err) {
    Arena *arena = grouping->files->arena;
    const char *dot = strrchr(file->file_name, '.');
    bool has_ending = dot && dot != file->file_name && text_any(dot, text_equal, LIST(".sqlite", ".sqlite3", ".db"));
    const char *stem =
        has_ending ? arena_copy_n(arena, file->file_name, (size_t)(dot - file->file_name)) : file->file_name;
    RunInfo *run = stem || error_memory(err) ? start_run(grouping, stem, 1, err) : NULL;
    if (!run)
        return false;
    Error failure;
    run->time_ns = run->written_ns = file->host.mtime_ns;
    if (!exported_list_hosts(arena, &file->host, run, &failure)) { /* Opening it will say why. */
        run->host_count = 1;
        return add_hosts(arena, &(WindowFile){.file = file, .rank = NO_RANK}, run, err);
    }
    run->time_ns -= run->time_ns > 0;
    return true;
}

static bool add_family(Grouping *grouping, Family family, WindowFile *members, size_t count, Error *err) {
    if (family == FAMILY_CAPTURE || family >= FAMILY_DUMPS) {
        for (size_t i = 0; i < count; i++)
            members[i] = (WindowFile){members[i].file, NO_RANK, .window = family == FAMILY_CAPTURE ? 0 : i};
    } else if (!windows_assign(members, count, err)) {
        return false;
    }
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && members[end].window == members[first].window)
            end++;
        if (!add_run(grouping, family, members + first, end - first, err))
            return false;
    }
    return true;
}

static int compare_files(const void *a, const void *b) {
    return strverscmp(((const FoundFile *)a)->file_name, ((const FoundFile *)b)->file_name);
}

static bool add_traces(Grouping *grouping, Error *err) {
    const FoundFiles *traces = &grouping->files->traces;
    qsort(traces->items, traces->count, sizeof *traces->items, compare_files);
    bool has_pytorch = false;
    for (size_t i = 0; i < traces->count; i++)
        has_pytorch |= is_of_pytorch(&traces->items[i]);
    WindowFile *members = calloc(traces->count + 1, sizeof *members);
    bool ok = members || error_memory(err);
    for (Family family = FAMILY_CAPTURE; ok && family <= FAMILY_LONE; family++) {
        size_t count = 0;
        for (const FoundFile *file = traces->items; file < traces->items + traces->count; file++)
            if (family_of(file, grouping->files->is_session, has_pytorch) == family)
                members[count++] = (WindowFile){.file = file, .rank = rank_of(file)};
        ok = add_family(grouping, family, members, count, err);
    }
    for (const FoundFile *file = traces->items; ok && file < traces->items + traces->count; file++)
        ok = family_of(file, false, false) != FAMILY_EXPORTS || add_export(grouping, file, err);
    free(members);
    return ok;
}

static int compare_results(const void *left, const void *right) {
    const FoundFile *a = left, *b = right;
    if (a->named.format != b->named.format)
        return a->named.format < b->named.format ? -1 : 1;
    return strcmp(a->named.stem, b->named.stem);
}

static const char *remark_on(const FileFormat *format) {
    if (file_format_is_trace_table(format))
        return ", which Contrail does not read. `contrail serve PATH --xprof_ui --master_tpu_unsecure_channel "
               "HOST[:PORT]` shows its timeline, from the service that does";
    if (format->role == FILE_PROGRAM)
        return ". The views buffers and hlo_text, and the pages Buffers and Graph, need no more";
    return format->is_refused ? ", which Contrail does not read" : "";
}

const char *group_describe_empty(const FolderFiles *files) {
    const FileFormat *other = files->other_format;
    const FoundFiles *results = &files->results;
    if (!results->count && files->unreadable_file && (!other || other->role == FILE_JSON))
        return arena_printf(files->arena, "%s has no trace, unless it is %s, which cannot be read", files->path,
                            files->unreadable_file);
    if (!results->count && !other)
        return arena_printf(files->arena, "%s holds no trace file; a capture may still be running", files->path);
    if (!results->count)
        return arena_printf(files->arena, "%s has no trace, only %s (%s)%s", files->path, other->description,
                            files->other_file, remark_on(other));
    Buffer text = {0};
    buffer_printf(&text, "%s has no trace, only finished results (", files->path);
    for (size_t i = 0; i < results->count; i++)
        if (!i || results->items[i].named.format != results->items[i - 1].named.format)
            buffer_printf(&text, "%s%s", i ? ", " : "", results->items[i].named.format->name);
    buffer_puts(&text, "). `contrail serve PATH --xprof_ui` shows them in XProf's pages, and the route "
                       "/data?run=RUN&tag=TOOL gives their JSON");
    if (other && other->role == FILE_REMAINS)
        buffer_printf(&text, ". %s is %s%s", files->other_file, other->description, remark_on(other));
    const char *copy = text.failed ? NULL : arena_copy(files->arena, buffer_text(&text));
    buffer_free(&text);
    return copy;
}

static bool add_empty_run(Grouping *grouping, Error *err) {
    const FoundFiles *results = &grouping->files->results;
    Arena *arena = grouping->files->arena;
    if (results->count)
        qsort(results->items, results->count, sizeof *results->items, compare_results);
    RunInfo *run = start_run(grouping, NULL, 0, err);
    if (!run)
        return false;
    run->time_ns = run->written_ns = grouping->folder.written_ns;
    group_parse_time(grouping->folder.name, &run->time_ns);
    run->why_empty = group_describe_empty(grouping->files);
    run->results = arena_new(arena, HostFile, results->count + 1);
    if (!run->why_empty || !run->results)
        return error_memory(err);
    for (; run->result_count < results->count; run->result_count++) {
        const FoundFile *file = &results->items[run->result_count];
        HostFile *result = &run->results[run->result_count];
        *result = file->host;
        result->name = *file->named.stem ? text_clean_copy(arena, text_bytes(file->named.stem)) : "ALL_HOSTS";
        if (!result->name)
            return error_memory(err);
    }
    return true;
}

/* Outside a session, a bare op_profile.json is more likely a report that someone saved. */
static bool shows_a_profiler(const FolderFiles *files) {
    for (size_t i = 0; i < files->results.count; i++)
        if (*files->results.items[i].named.stem)
            return true;
    return files->programs.count || (files->other_format && files->other_format->role == FILE_REMAINS);
}

bool group_runs(FolderFiles *files, RunFolder folder, RunArray *runs, Error *err) {
    Grouping grouping = {files, folder, runs, false};
    if (files->traces.count)
        return add_traces(&grouping, err);
    return !(folder.is_one_run || shows_a_profiler(files)) || add_empty_run(&grouping, err);
}
