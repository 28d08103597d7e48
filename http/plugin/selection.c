#include "http/plugin/selection.h"

#include "analyzer/base/hash.h"
#include "analyzer/base/text.h"
#include "analyzer/store/kept.h"
#include "http/server/fingerprints.h"

static bool add_host(Selection *selection, const char *name, Error *err) {
    const HostFile *host = discover_host(selection->run, name, err);
    if (!host)
        return false;
    for (size_t i = 0; i < selection->count; i++)
        if (selection->hosts[i] == host)
            return true;
    selection->hosts[selection->count++] = host;
    return true;
}

static bool add_hosts(Selection *selection, Arena *arena, const char *names, Error *err) {
    if (add_host(selection, names, err)) /* A name may itself hold a comma. */
        return true;
    char *rest = arena_copy(arena, names);
    if (!rest)
        return error_memory(err);
    while (rest)
        if (!add_host(selection, strsep(&rest, ","), err))
            return false;
    return true;
}

const char *selection_names(const Request *request) {
    const char *names = request_text(request, "hosts");
    if (!*names)
        names = request_text(request, "host");
    return *names && !text_equal(names, "ALL_HOSTS") ? names : NULL;
}

const RunInfo *selection_run(const Request *request, Error *err) {
    const char *name = request_text(request, "run");
    return request_run(request, *name ? name : NULL, err);
}

bool selection_read(const Request *request, Selection *selection, Error *err) {
    const RunInfo *run = selection_run(request, err);
    return run && selection_of_run(request, run, selection, err);
}

static bool select_hosts(const Request *request, const RunInfo *run, const char *names, Selection *selection,
                         Error *err) {
    *selection = (Selection){.run = run, .hosts = arena_new(request->arena, const HostFile *, run->host_count + 1)};
    if (!selection->hosts)
        return error_memory(err);
    if (names)
        return add_hosts(selection, request->arena, names, err);
    for (; selection->count < run->host_count; selection->count++)
        selection->hosts[selection->count] = &run->hosts[selection->count];
    return true;
}

bool selection_of_run(const Request *request, const RunInfo *run, Selection *selection, Error *err) {
    return (run->host_count || error_set(err, ERROR_NOT_FOUND, "%s", run->why_empty)) &&
           select_hosts(request, run, selection_names(request), selection, err);
}

bool selection_of_programs(const Request *request, const RunInfo *run, Selection *selection, Error *err) {
    return select_hosts(request, run, NULL, selection, err);
}

bool selection_read_programs(const Request *request, Selection *selection, Error *err) {
    const RunInfo *run = selection_run(request, err);
    return run && selection_of_programs(request, run, selection, err);
}

typedef struct {
    const Selection *selection;
    Cache *cache;
    Progress progress;
} Indexing;

static bool index_host(void *context, size_t host, Error *err) {
    const Indexing *indexing = context;
    Error ignored;
    if (!progress_check(indexing->progress, err))
        return false;
    cache_release(indexing->cache,
                  cache_acquire(indexing->cache, indexing->selection->hosts[host], indexing->progress, &ignored));
    return true;
}

bool selection_index(const Selection *selection, Cache *cache, Progress progress, Error *err) {
    Indexing indexing = {.selection = selection, .cache = cache, .progress = progress};
    return selection->count < 2 ||
           cache_for_each_host(cache, selection->run, selection->count, index_host, &indexing, err);
}

static uint64_t mix_listed(uint64_t key, const HostFile *files, size_t count) {
    for (size_t i = 0; i < count; i++)
        key = hash_mix(hash_mix(hash_mix_text(key, files[i].path), files[i].size), (uint64_t)files[i].mtime_ns);
    return key;
}

/* Hosts that are not chosen count too: they lend their programs, and shift the ids of events. */
static uint64_t mix_run(uint64_t key, const RunInfo *run) {
    return run ? mix_listed(mix_listed(key, run->hosts, run->host_count), run->programs, run->program_count) : key;
}

/* False if a file cannot be read. */
static bool answer_key(const Request *request, const Selection *selection, uint64_t *key) {
    *key = hash_mix_text(hash_mix_text(0, request->path), selection->run->name);
    for (size_t i = 0; i < request->parameter_count; i++)
        *key = hash_mix_text(hash_mix_text(*key, request->parameters[i].name), request->parameters[i].value);
    *key = mix_run(mix_run(*key, selection->run), selection->other_run);
    for (size_t i = 0; i < selection->count; i++)
        if (!kept_mix_file(key, selection->hosts[i], fingerprints_get))
            return false;
    return true;
}

/* A window, a search or an event is seldom asked for again, and there is no end to them. */
static bool is_worth_a_file(const Request *request, const Selection *selection) {
    uint64_t source_bytes = 0;
    for (size_t i = 0; i < selection->count; i++)
        source_bytes += selection->hosts[i]->size;
    return (selection->count >= KEPT_FROM_HOSTS || source_bytes >= KEPT_FROM_SOURCE_BYTES) &&
           !*request_text(request, "start_time_ms") && !*request_text(request, "end_time_ms") &&
           !*request_text(request, "search_prefix");
}

void selection_recall(const Request *request, const Selection *selection) {
    uint64_t key;
    if (is_worth_a_file(request, selection)) {
        request->memo->cache = request->cache;
        request->memo->run_folder = selection->run->folder;
    }
    if (answer_key(request, selection, &key))
        memo_recall(request->memo, key);
}

void selection_approve(const Request *request, const Selection *selection, uint64_t mishaps_before) {
    uint64_t key;
    if (cache_mishaps(request->cache) == mishaps_before && answer_key(request, selection, &key))
        memo_approve(request->memo, key);
}
