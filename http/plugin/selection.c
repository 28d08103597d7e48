#include "http/plugin/selection.h"

#include <stdlib.h>

#include "analyzer/base/text.h"

enum { MOST_NAMED_HOSTS = 10 };

void selection_name_hosts(const RunInfo *run, Buffer *out) {
    for (size_t i = 0; i < min_size(run->host_count, MOST_NAMED_HOSTS); i++)
        buffer_printf(out, "%s%s", i ? ", " : "", run->hosts[i].name);
    if (run->host_count > MOST_NAMED_HOSTS)
        buffer_printf(out, " and %zu more", run->host_count - MOST_NAMED_HOSTS);
}

bool selection_is_unusable(const Error *err) {
    return err->kind == ERROR_TRUNCATED || err->kind == ERROR_MALFORMED || err->kind == ERROR_UNSUPPORTED ||
           err->kind == ERROR_LIMIT;
}

static int compare_host(const void *name, const void *host) { return strcmp(name, ((const HostFile *)host)->name); }

static const HostFile *find_host(const RunInfo *run, const char *name) {
    return bsearch(name, run->hosts, run->host_count, sizeof *run->hosts, compare_host);
}

static bool add_host(Selection *selection, const char *name, Error *err) {
    const HostFile *host = find_host(selection->run, name);
    if (!host) {
        Buffer known = {0};
        selection_name_hosts(selection->run, &known);
        error_fill(err, ERROR_NOT_FOUND, -1, "run '%.200s' has no host named '%.200s'; its hosts are %s",
                   selection->run->name, name, buffer_text(&known));
        buffer_free(&known);
        return false;
    }
    for (size_t i = 0; i < selection->count; i++)
        if (selection->hosts[i] == host)
            return true;
    selection->hosts[selection->count++] = host;
    return true;
}

static bool add_hosts(Selection *selection, Arena *arena, const char *names, Error *err) {
    if (find_host(selection->run, names)) /* A name may itself hold a comma. */
        return add_host(selection, names, err);
    char *rest = arena_copy(arena, names);
    if (!rest)
        return error_memory(err);
    while (rest)
        if (!add_host(selection, strsep(&rest, ","), err))
            return false;
    return true;
}

bool selection_read(const Request *request, Selection *selection, Error *err) {
    RunList list;
    if (!request_runs(request, &list, err))
        return false;
    const char *name = request_text(request, "run");
    const RunInfo *run = discover_pick(&list, *name ? name : NULL, err);
    if (!run)
        return false;
    if (!run->host_count)
        return error_set(err, ERROR_NOT_FOUND, "run '%.200s' has no trace: %s", run->name, run->why_empty);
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
