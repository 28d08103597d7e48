#include "http/plugin/plugin.h"

#include <ctype.h>
#include <stdlib.h>

#include "analyzer/base/hash.h"
#include "analyzer/base/text.h"
#include "analyzer/ingest/programs.h"
#include "http/plugin/finished.h"
#include "http/plugin/master.h"
#include "http/plugin/tools.h"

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

/* `host` may be NULL. */
static bool has_programs(const RunInfo *run, const HostFile *host) {
    Programs programs = {0};
    Error ignored;
    bool has_any =
        run->program_count ||
        (host && programs_add_host(&programs, host->path, host->format, host->member, &ignored) && programs.all.count);
    programs_free(&programs);
    return has_any;
}

bool plugin_list_tools(const Request *request, const RunInfo *run, Progress progress, TextList *tags, Error *err) {
    finished_list_tools(run, tags);
    Lease *lease = NULL;
    size_t i = 0;
    for (; !lease && i < run->host_count; i++) {
        if (!progress_check(progress, err))
            return false;
        lease = cache_acquire(request->cache, &run->hosts[i], progress, err);
        if (!lease && !cache_blames_trace(err) && i + 1 == run->host_count)
            return false;
    }
    bool lists_programs = !run->result_count && has_programs(run, lease ? &run->hosts[i - 1] : NULL);
    for (const Tool *tool = tools; tool->tag; tool++)
        if (tool->is_of_programs ? lists_programs
                                 : lease && tool->is_listed && tool->is_listed(index_info(lease->index)))
            text_list_add(tags, "%s", tool->tag);
    if (!lease && master_answers(request, run, MASTER_TAG))
        text_list_add(tags, MASTER_TAG);
    cache_release(request->cache, lease);
    return !tags->failed || error_memory(err);
}

bool plugin_run_tools(const Request *request, Reply *reply, Error *err) {
    RunInfo run;
    TextList tags = {0};
    bool ok = find_run(request, &run, err) && plugin_list_tools(request, &run, reply_progress(reply), &tags, err);
    text_list_put_json(&tags, reply_body(reply));
    text_list_free(&tags);
    return ok;
}

static void write_host(Buffer *out, const char *name, bool first) {
    buffer_puts(out, first ? "{\"hostname\":" : ",{\"hostname\":");
    buffer_json_string(out, name);
    buffer_putc(out, '}');
}

/* Older frontends add '#' to the tag of a tool whose file is gzipped. */
static const char *read_tag(const Request *request) {
    const char *tag = request_text(request, "tag");
    const char *bare = text_ends(tag, "#") ? arena_copy_n(request->arena, tag, strlen(tag) - 1) : NULL;
    return bare ? bare : tag;
}

bool plugin_hosts(const Request *request, Reply *reply, Error *err) {
    RunInfo run;
    if (!find_run(request, &run, err))
        return false;
    Error unknown;
    const char *tag = read_tag(request);
    const Tool *tool = run.result_count ? NULL : tools_find(tag, &unknown);
    if (master_answers(request, &run, *tag || run.host_count || run.result_count ? tag : MASTER_TAG))
        run = master_hosts(&run);
    else if (run.result_count)
        run = finished_hosts(&run, tag);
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

static int compare_names(const void *a, const void *b) {
    return strcmp(((const Program *)a)->name, ((const Program *)b)->name);
}

bool plugin_module_list(const Request *request, Reply *reply, Error *err) {
    RunInfo run;
    Programs programs = {0};
    bool ok = find_run(request, &run, err) && programs_list(&programs, &run, err);
    if (programs.all.count)
        qsort(programs.all.items, programs.all.count, sizeof *programs.all.items, compare_names);
    Buffer *out = reply_body(reply);
    reply_set_type(reply, "text/plain; charset=utf-8");
    for (size_t i = 0; i < programs.all.count; i++)
        buffer_printf(out, "%s%s", i ? "," : "", programs.all.items[i].name);
    buffer_puts(out, !programs.all.count && run.host_count ? "NO_MODULE" : "");
    programs_free(&programs);
    return ok;
}

typedef struct {
    const Tool *tool;
    Selection selection;
    const HostFile *result; /* In place of both, in a run that has only finished results. */
    const RunInfo *remote;  /* In place of all three, if the master answers for this run. */
} Question;

bool plugin_prepare_data(Request *request, Error *err) {
    Question *question = arena_new(request->arena, Question, 1);
    if (!question)
        return error_memory(err);
    request->prepared = question;
    const char *tag = read_tag(request);
    const RunInfo *run = selection_run(request, err);
    if (run && master_answers(request, run, tag)) {
        question->remote = run;
        return true;
    }
    if (run && run->result_count)
        return (question->result = finished_find(run, tag, selection_names(request), err)) != NULL;
    question->tool = tools_find(tag, err);
    if (!question->tool || !run ||
        !(question->tool->is_of_programs ? selection_of_programs : selection_of_run)(request, run, &question->selection,
                                                                                     err))
        return false;
    selection_recall(request, &question->selection);
    return true;
}

static bool answer(const Request *request, DataTable table, Error *err) {
    const Question *question = request->prepared;
    const Selection *selection = &question->selection;
    uint64_t mishaps = cache_mishaps(request->cache);
    bool ok = question->tool->tables ? question->tool->tables(request, selection, &table, err)
                                     : question->tool->answer(request, selection, table.reply, err);
    if (ok)
        selection_approve(request, selection, mishaps);
    return ok;
}

bool plugin_data(const Request *request, Reply *reply, Error *err) {
    const Question *question = request->prepared;
    if (question->remote)
        return master_send(request, question->remote, reply, err);
    return question->result ? finished_send(question->result, reply, err)
                            : answer(request, (DataTable){.reply = reply}, err);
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
    if (question->result)
        return error_set(err, ERROR_USAGE, "a finished result has no CSV; the route `data` gives its JSON");
    if (question->remote || !tool->tables)
        return error_set(err, ERROR_USAGE, "%s is no table, so it has no CSV; the route `data` answers it",
                         read_tag(request));
    const char *filename = csv_filename(request, tool, question->selection.run);
    if (!filename)
        return error_memory(err);
    reply_set_type(reply, "text/csv");
    reply_set_filename(reply, filename);
    return answer(request, (DataTable){.reply = reply, .is_csv = true}, err);
}
