#include "analyzer/store/run.h"

#include <contrail/record.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "analyzer/base/parallel.h"
#include "analyzer/base/text.h"

typedef struct Loader Loader;

/* One host on its way into the run. */
typedef struct {
    Loader *loader;
    RunHost host;
    bool chosen, loaded;
    atomic_bool parsed;
    atomic_uint_fast64_t read_bytes;
    ARRAY(RunIssue) issues;
    Arena arena;
    Error failure;
} Job;

struct Loader {
    Run *run;
    Job *jobs;
    RunProgress *progress;
    atomic_uint_fast64_t done_bytes;
    uint64_t total_bytes;
};

Lease *run_acquire(const Run *run, const RunHost *host, Error *err) {
    return cache_acquire_again(run->cache, host->file, host->fingerprint, err);
}

typedef struct {
    IndexRowVisitor *visit;
    void *context;
    uint64_t position, delivered;
} Resumer;

static bool visit_new_row(void *context, sqlite3_stmt *row, Error *err) {
    Resumer *resumer = context;
    if (resumer->position++ < resumer->delivered)
        return true;
    resumer->delivered++;
    return resumer->visit(resumer->context, row, err);
}

bool run_read_table(const Run *run, const RunHost *host, const char *table_name, const StepRange *steps,
                    IndexRowVisitor *visit, void *context, Error *err) {
    const IndexTable *table = index_tables;
    while (table->name && !text_equal(table->name, table_name))
        table++;
    if (!table->name)
        return error_set(err, ERROR_NOT_FOUND, "an index has no table %s", table_name);
    return run_read_rows(run, host, table, steps, visit, context, err);
}

bool run_read_rows(const Run *run, const RunHost *host, const IndexTable *table, const StepRange *steps,
                   IndexRowVisitor *visit, void *context, Error *err) {
    Resumer resumer = {.visit = visit, .context = context};
    for (bool retried = false;; retried = true) {
        Lease *lease = run_acquire(run, host, err);
        if (!lease)
            return false;
        resumer.position = 0;
        bool ok = index_read_table(lease->index, table, steps, visit_new_row, &resumer, err);
        bool damaged = !ok && err->kind == ERROR_BAD_INDEX;
        if (damaged)
            cache_discard(run->cache, lease);
        cache_release(run->cache, lease);
        if (!damaged || retried)
            return ok || error_context(err, "%s", host->file->path);
    }
}

static Part *open_part(const Run *run, const RunHost *host, const PartKind *kind, Error *err) {
    Lease *lease = run_acquire(run, host, err);
    Part *part = lease ? cache_open_part(run->cache, lease, host->file, kind, (Progress){0}, err) : NULL;
    cache_release(run->cache, lease);
    return part;
}

Part *run_open_part(const Run *run, const RunHost *host, const PartKind *kind, Error *err) {
    Part *part = open_part(run, host, kind, err);
    return !part && err->kind == ERROR_BAD_INDEX ? open_part(run, host, kind, err) : part;
}

bool run_read_part(const Run *run, const RunHost *host, const PartKind *kind, const char *select,
                   IndexRowVisitor *visit, void *context, Error *err) {
    Part *part = run_open_part(run, host, kind, err);
    bool ok = part && index_db_select(&part->db, select, visit, context, err);
    part_close(part);
    return ok;
}

static bool add_issue(Run *run, RunIssue issue, Error *err) {
    issue.kind = arena_copy(&run->arena, issue.kind);
    issue.message = text_clean_copy(&run->arena, text_bytes(issue.message));
    return issue.kind && issue.message ? array_push(&run->issues, issue, err) : error_memory(err);
}

static bool keep_issue(void *context, sqlite3_stmt *row, Error *err) {
    Job *job = context;
    const char *kind = (const char *)sqlite3_column_text(row, 0), *message = (const char *)sqlite3_column_text(row, 2);
    RunIssue issue = {job->host.file->name, arena_copy(&job->arena, kind ? kind : ""),
                      arena_copy(&job->arena, message ? message : ""), sqlite3_column_int64(row, 1)};
    return issue.kind && issue.message ? array_push(&job->issues, issue, err) : error_memory(err);
}

/* Counts up to the file's size, however often it is read. */
static void count_bytes(Job *job, uint64_t bytes) {
    Loader *loader = job->loader;
    uint64_t size = job->host.file->size, before = atomic_fetch_add(&job->read_bytes, bytes);
    loader->done_bytes += min_size(before + bytes, size) - min_size(before, size);
    if (loader->progress)
        loader->progress(loader->done_bytes, loader->total_bytes);
}

static bool advance(void *context, uint64_t bytes) {
    Job *job = context;
    job->parsed = true;
    count_bytes(job, bytes);
    return true;
}

static bool load_host(Job *job, Error *err) {
    const Run *run = job->loader->run;
    RunHost *host = &job->host;
    Lease *lease = cache_acquire(run->cache, host->file, (Progress){advance, job}, err);
    if (!lease)
        return false;
    host->parsed = job->parsed;
    host->fingerprint = lease->fingerprint;
    host->info = *index_info(lease->index);
    host->info.format = arena_copy(&job->arena, host->info.format);
    host->info.device_name = arena_copy(&job->arena, host->info.device_name);
    cache_release(run->cache, lease);
    if (!host->info.format || !host->info.device_name)
        return error_memory(err);
    return run_read_table(run, host, "import_issues", NULL, keep_issue, job, err);
}

static bool load_if_chosen(void *context, size_t host, Error *err) {
    Job *job = &((Loader *)context)->jobs[host];
    (void)err;
    if (job->chosen) {
        job->loaded = load_host(job, &job->failure);
        count_bytes(job, job->host.file->size);
    }
    return true;
}

static bool choose_hosts(Run *run, const char *host_names, Job *jobs, Error *err) {
    for (size_t i = 0; i < run->info->host_count; i++)
        jobs[i].chosen = !host_names;
    if (!host_names)
        return true;
    const HostFile *file = discover_host(run->info, host_names, err); /* A name may have a comma of its own. */
    if (file) {
        jobs[file - run->info->hosts].chosen = true;
        return true;
    }
    char *rest = arena_copy(&run->arena, host_names);
    if (!rest)
        return error_memory(err);
    while (rest) {
        file = discover_host(run->info, strsep(&rest, ","), err);
        if (!file)
            return false;
        jobs[file - run->info->hosts].chosen = true;
    }
    return true;
}

static bool adopt_host(Run *run, const Job *job, Error *err) {
    const HostFile *file = job->host.file;
    if (!job->loaded) {
        /* The run is known, so the file's name is enough. */
        const char *message = job->failure.message, *slash = strrchr(file->path, '/');
        message += slash && text_starts(message, file->path) ? slash + 1 - file->path : 0;
        return add_issue(run, (RunIssue){file->name, ISSUE_UNREADABLE, message, 1}, err);
    }
    for (size_t i = 0; i < job->issues.count; i++)
        if (!add_issue(run, job->issues.items[i], err))
            return false;
    RunHost host = job->host;
    host.info.format = arena_copy(&run->arena, host.info.format);
    host.info.device_name = arena_copy(&run->arena, host.info.device_name);
    return host.info.format && host.info.device_name ? array_push(&run->hosts, host, err) : error_memory(err);
}

static bool adopt_hosts(Run *run, const Job *jobs, Error *err) {
    const Error *first_failure = NULL;
    for (size_t i = 0; i < run->info->host_count; i++) {
        if (jobs[i].chosen && !adopt_host(run, &jobs[i], err))
            return false;
        if (jobs[i].chosen && !jobs[i].loaded && !first_failure)
            first_failure = &jobs[i].failure;
    }
    if (run->hosts.count || !first_failure)
        return true;
    *err = *first_failure;
    return run->issues.count > 1 ? error_context(err, "none of the %zu hosts can be read", run->issues.count) : false;
}

static bool align_clocks(Run *run, Error *err) {
    int64_t first_ns = INT64_MAX;
    for (size_t i = 0; i < run->hosts.count; i++)
        if (run->hosts.items[i].info.clock_origin_ns > 0)
            first_ns = min_i64(first_ns, run->hosts.items[i].info.clock_origin_ns);
    for (size_t i = 0; i < run->hosts.count; i++) {
        RunHost *host = &run->hosts.items[i];
        int64_t origin_ns = host->info.clock_origin_ns, offset_ns = origin_ns > 0 ? origin_ns - first_ns : 0;
        RunIssue issue = {host->file->name, "clock",
                          "its clock is more than 50 days ahead of another host's, so clock_offset_ps is 0", 1};
        if (offset_ns <= INT64_MAX / 2000)
            host->clock_offset_ps = offset_ns * 1000;
        else if (!add_issue(run, issue, err))
            return false;
    }
    return true;
}

static bool load_run(Loader *loader, const char *host_names, Error *err) {
    Run *run = loader->run;
    if (!run->info->host_count)
        return error_set(err, ERROR_NOT_FOUND, "%s", run->info->why_empty);
    if (!choose_hosts(run, host_names, loader->jobs, err))
        return false;
    for (size_t i = 0; i < run->info->host_count; i++) {
        Job *job = &loader->jobs[i];
        job->loader = loader;
        job->host = (RunHost){.file = &run->info->hosts[i], .position = i};
        loader->total_bytes += job->chosen ? job->host.file->size : 0;
    }
    return cache_for_each_host(run->cache, run->info, run->info->host_count, load_if_chosen, loader, err) &&
           adopt_hosts(run, loader->jobs, err) && align_clocks(run, err) && run_fold_warnings(run, err);
}

Run *run_open(Cache *cache, const RunInfo *info, const char *host_names, RunProgress *progress, Error *err) {
    CONTRAIL_SCOPED timed = contrail_begin("open run");
    contrail_arg_string(timed, "name", info->name);
    Loader loader = {calloc(1, sizeof(Run)), calloc(info->host_count + 1, sizeof(Job)), .progress = progress};
    if (loader.run)
        *loader.run = (Run){.cache = cache, .info = info};
    bool ok = loader.run && loader.jobs ? load_run(&loader, host_names, err) : error_memory(err);
    for (size_t i = 0; loader.jobs && i < info->host_count; i++) {
        array_free(&loader.jobs[i].issues);
        arena_free(&loader.jobs[i].arena);
    }
    free(loader.jobs);
    if (ok)
        return loader.run;
    run_close(loader.run);
    return NULL;
}

void run_close(Run *run) {
    if (!run)
        return;
    array_free(&run->hosts);
    array_free(&run->issues);
    text_list_free(&run->warnings);
    arena_free(&run->arena);
    free(run);
}

bool run_has_format(const Run *run, const char *format) {
    for (size_t i = 0; i < run->hosts.count; i++)
        if (text_equal(run->hosts.items[i].info.format, format))
            return true;
    return false;
}

DeviceType run_device_type(const Run *run) {
    DeviceType best = DEVICE_CPU;
    for (size_t i = 0; i < run->hosts.count; i++)
        if (run->hosts.items[i].info.device_type > best)
            best = run->hosts.items[i].info.device_type;
    return best;
}
