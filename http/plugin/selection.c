#include "http/plugin/selection.h"

#include "analyzer/base/parallel.h"
#include "analyzer/base/text.h"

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

bool selection_read(const Request *request, Selection *selection, Error *err) {
    const char *name = request_text(request, "run");
    const RunInfo *run = request_run(request, *name ? name : NULL, err);
    if (!run)
        return false;
    if (!run->host_count)
        return error_set(err, ERROR_NOT_FOUND, "%s", run->why_empty);
    *selection = (Selection){.run = run, .hosts = arena_new(request->arena, const HostFile *, run->host_count)};
    if (!selection->hosts)
        return error_memory(err);

    const char *names = request_text(request, "hosts");
    if (!*names)
        names = request_text(request, "host");
    if (*names && !text_equal(names, "ALL_HOSTS"))
        return add_hosts(selection, request->arena, names, err);
    for (; selection->count < run->host_count; selection->count++)
        selection->hosts[selection->count] = &run->hosts[selection->count];
    return true;
}

typedef struct {
    const Selection *selection;
    Cache *cache;
    Progress progress;
    atomic_size_t next_host;
} Indexing;

/* A task takes host after host, so that the number of tasks bounds the files that are open. */
static bool index_hosts(void *context, size_t task, int worker, Error *err) {
    (void)task, (void)worker;
    Indexing *indexing = context;
    Progress progress = indexing->progress;
    for (size_t i; (i = indexing->next_host++) < indexing->selection->count;) {
        if (progress.advance && !progress.advance(progress.context, 0))
            return error_set(err, ERROR_IO, "indexing was cancelled");
        Error ignored;
        cache_release(indexing->cache,
                      cache_acquire(indexing->cache, indexing->selection->hosts[i], progress, &ignored));
    }
    return true;
}

bool selection_index(const Selection *selection, Cache *cache, Progress progress, Error *err) {
    Indexing indexing = {.selection = selection, .cache = cache, .progress = progress};
    size_t task_count = min_size(selection->count, cache_concurrency(cache));
    return task_count < 2 || parallel_for(task_count, index_hosts, &indexing, err);
}
