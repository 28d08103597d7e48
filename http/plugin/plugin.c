#include "http/plugin/plugin.h"

#include <ctype.h>
#include <stdlib.h>

#include "analyzer/base/hash.h"
#include "http/plugin/tools.h"
#include "http/server/fingerprints.h"

static int compare_descending(const void *a, const void *b) {
    return strcmp(((const RunInfo *)b)->name, ((const RunInfo *)a)->name);
}

bool plugin_runs(const Request *request, Reply *reply, Error *err) {
    RunList list;
    if (!request_runs(request, &list, err))
        return false;
    if (list.count)
        qsort(list.runs, list.count, sizeof *list.runs, compare_descending);
    Buffer *out = reply_body(reply);
    buffer_putc(out, '[');
    for (size_t i = 0; i < list.count; i++) {
        buffer_puts(out, i ? "," : "");
        buffer_json_string(out, list.runs[i].name);
    }
    buffer_putc(out, ']');
    return true;
}

/* An unknown run is one without hosts: the frontend asks about runs that its URL remembers, and expects []. */
static bool find_run(const Request *request, RunInfo *run, Error *err) {
    const RunInfo *found = request_run(request, request_text(request, "run"), err);
    *run = found ? *found : (RunInfo){0};
    return found || err->kind == ERROR_NOT_FOUND;
}

static void write_tools(Buffer *out, const TraceInfo *info) {
    const char *separator = "";
    for (const Tool *tool = tools; tool->tag; tool++) {
        if (!tool->is_listed || !tool->is_listed(info))
            continue;
        buffer_puts(out, separator);
        buffer_json_string(out, tool->tag);
        separator = ",";
    }
}

bool plugin_run_tools(const Request *request, Reply *reply, Error *err) {
    RunInfo run;
    if (!find_run(request, &run, err))
        return false;
    Buffer *out = reply_body(reply);
    buffer_putc(out, '[');
    for (size_t i = 0; i < run.host_count; i++) {
        Lease *lease = cache_acquire(request->cache, &run.hosts[i], reply_progress(reply), err);
        if (lease) {
            write_tools(out, index_info(lease->index));
            cache_release(request->cache, lease);
            break;
        }
        if (!cache_blames_trace(err) && i + 1 == run.host_count)
            return false;
        if (!reply_flush(reply, err))
            return false;
    }
    buffer_putc(out, ']');
    return true;
}

static void write_host(Buffer *out, const char *name, bool first) {
    buffer_puts(out, first ? "{\"hostname\":" : ",{\"hostname\":");
    buffer_json_string(out, name);
    buffer_putc(out, '}');
}

bool plugin_hosts(const Request *request, Reply *reply, Error *err) {
    RunInfo run;
    if (!find_run(request, &run, err))
        return false;
    Error unknown;
    const Tool *tool = tools_find(request_text(request, "tag"), &unknown);
    bool all_is_due = tool && tool->hosts != EACH_HOST && run.host_count > 1;
    if (all_is_due && tool->hosts == ONLY_ALL_HOSTS)
        run.host_count = 0;
    Buffer *out = reply_body(reply);
    buffer_putc(out, '[');
    for (size_t next = 0, written = 0; next < run.host_count || all_is_due; written++) {
        bool all = all_is_due && (next == run.host_count || strcmp("ALL_HOSTS", run.hosts[next].name) < 0);
        write_host(out, all ? "ALL_HOSTS" : run.hosts[next++].name, !written);
        all_is_due &= !all;
    }
    buffer_putc(out, ']');
    return true;
}

static uint64_t hash_text(uint64_t hash, const char *text) { return hash_mix(hash, hash_bytes(text, strlen(text))); }

typedef struct {
    const Tool *tool;
    Selection selection;
} Question;

/* Every tool's answer follows from the route, the parameters and the hosts' files. False if one cannot be read. */
static bool answer_key(const Request *request, const Selection *selection, uint64_t *key) {
    *key = hash_text(hash_text(0, request->path), selection->run->name);
    for (size_t i = 0; i < request->parameter_count; i++)
        *key = hash_text(hash_text(*key, request->parameters[i].name), request->parameters[i].value);
    bool ok = true;
    for (size_t i = 0; ok && i < selection->count; i++) {
        const HostFile *host = selection->hosts[i];
        Error ignored; /* The tool meets the same failure, and reports it. */
        uint64_t fingerprint = 0;
        ok = fingerprints_get(host->path, &fingerprint, &ignored);
        *key = hash_mix(hash_text(hash_text(*key, host->name), host->path), fingerprint);
    }
    return ok;
}

bool plugin_prepare_data(Request *request, Error *err) {
    Question *question = arena_new(request->arena, Question, 1);
    if (!question)
        return error_memory(err);
    question->tool = tools_find(request_text(request, "tag"), err);
    if (!question->tool || !selection_read(request, &question->selection, err))
        return false;
    request->prepared = question;
    uint64_t key;
    if (answer_key(request, &question->selection, &key))
        memo_recall(request->memo, key);
    return true;
}

/* A tool goes on without a host that it cannot load. If the machine was to blame, such an answer must not be kept. */
static bool answer(const Request *request, DataTable table, Error *err) {
    const Question *question = request->prepared;
    const Selection *selection = &question->selection;
    uint64_t key, mishaps = cache_mishaps(request->cache);
    bool ok = question->tool->tables ? question->tool->tables(request, selection, &table, err)
                                     : question->tool->answer(request, selection, table.reply, err);
    if (ok && cache_mishaps(request->cache) == mishaps && answer_key(request, selection, &key))
        memo_approve(request->memo, key);
    return ok;
}

bool plugin_data(const Request *request, Reply *reply, Error *err) {
    return answer(request, (DataTable){.reply = reply}, err);
}

/* "hlo_stats_run_0.csv", for the host "worker-0". */
static const char *csv_filename(const Request *request, const Tool *tool, const RunInfo *run) {
    const char *host = request_text(request, "host"), *hyphen = strrchr(host, '-');
    const char *suffix = hyphen ? hyphen + 1 : host;
    char *name = arena_printf(request->arena, "%s_%.100s%s%.50s", tool->tag, run->name, *suffix ? "_" : "", suffix);
    for (char *c = name; c && *c; c++)
        if (!isalnum((uint8_t)*c) && *c != '-')
            *c = '_';
    return name ? arena_printf(request->arena, "%s.csv", name) : NULL;
}

bool plugin_data_csv(const Request *request, Reply *reply, Error *err) {
    const Question *question = request->prepared;
    const Tool *tool = question->tool;
    if (!tool->tables)
        return error_set(err, ERROR_USAGE, "%s is no table, so it has no CSV; the route `data` answers it", tool->tag);
    const char *filename = csv_filename(request, tool, question->selection.run);
    if (!filename)
        return error_memory(err);
    reply_set_type(reply, "text/csv");
    reply_set_filename(reply, filename);
    return answer(request, (DataTable){.reply = reply, .is_csv = true}, err);
}
