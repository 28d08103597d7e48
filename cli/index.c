#include <ctype.h>
#include <stdlib.h>

#include "analyzer/answers/all_parts.h"
#include "cli/session.h"

typedef struct {
    size_t number, count; /* `count` is 0 without --shard. */
} Shard;

static bool read_shard(const Arguments *arguments, Shard *shard, Error *err) {
    const char *text = arguments_flag(arguments, "shard");
    char *end = NULL;
    *shard = (Shard){0};
    if (!text)
        return true;
    if (arguments_flag(arguments, "hosts"))
        return error_set(err, ERROR_USAGE, "give --shard or --hosts, not both");
    shard->number = strtoul(text, &end, 10);
    if (isdigit((uint8_t)*text) && *end == '/' && isdigit((uint8_t)end[1]))
        shard->count = strtoul(end + 1, &end, 10);
    return (!*end && shard->number < shard->count) ||
           error_set(err, ERROR_USAGE, "--shard takes I/N with I from 0 to N-1, such as 0/8, not '%s'", text);
}

/* By their place among the run's hosts, so that the shares differ by one host at most. */
static const RunInfo *share_of(const RunInfo *info, Shard shard, Arena *arena, Error *err) {
    RunInfo *share = arena_new(arena, RunInfo, 1);
    HostFile *hosts = arena_new(arena, HostFile, info->host_count + 1);
    if (!(share && hosts) && !error_memory(err))
        return NULL;
    *share = *info;
    share->hosts = hosts;
    share->host_count = 0;
    for (size_t i = 0; i < info->host_count; i++)
        if (i % shard.count == shard.number)
            hosts[share->host_count++] = info->hosts[i];
    return share;
}

static void add_row(const char *name, const Run *run, Report *report) {
    int64_t host_count = run ? (int64_t)run->hosts.count : 0, parsed_count = 0, event_count = 0, size_bytes = 0;
    for (int64_t i = 0; i < host_count; i++) {
        const RunHost *host = &run->hosts.items[i];
        parsed_count += host->parsed;
        event_count += host->info.event_count;
        size_bytes += (int64_t)host->file->size;
    }
    const Cell row[] = {cell_text(name), cell_integer(host_count), cell_integer(parsed_count),
                        cell_integer(event_count), cell_integer(size_bytes)};
    for (size_t i = 0; i < COUNT_OF(row); i++)
        table_put(&report->table, row[i]);
    for (size_t i = 0; run && i < run->warnings.texts.count; i++)
        text_list_add(&report->warnings, "run %s: %s", name, run->warnings.texts.items[i]);
}

static bool index_run(Session *session, const RunInfo *info, Shard shard, Report *report, Error *err) {
    bool is_shared = shard.count && info->host_count;
    if (is_shared && !(info = share_of(info, shard, &session->arena, err)))
        return false;
    if (is_shared && !info->host_count) {
        add_row(info->name, NULL, report);
        return true;
    }
    Run *run = session_open_run(session, info, err);
    /* A share whose traces are all damaged is as done as it can be. */
    if (!run && is_shared && cache_blames_trace(err)) {
        text_list_add(&report->warnings, "run %s: %s", info->name, err->message);
        add_row(info->name, NULL, report);
        return true;
    }
    bool ok = run && (!arguments_switch(session->arguments, "all_parts", shard.count) || all_parts_build(run, err));
    if (ok)
        add_row(info->name, run, report);
    run_close(run);
    return ok;
}

/* A run that cannot be read is a warning, unless none can. */
static bool index_all_runs(Session *session, Shard shard, Report *report, Error *err) {
    if (!session_discover(session, err) || !discover_pick(&session->runs, NULL, err))
        return false;
    for (const RunInfo *info = session->runs.runs; info < session->runs.runs + session->runs.count; info++) {
        Error failure;
        if (index_run(session, info, shard, report, &failure))
            continue;
        text_list_add(&report->warnings, "run %s is left out: %s", info->name, failure.message);
        if (info->host_count)
            *err = failure;
    }
    return table_height(&report->table) > 0;
}

static bool index_named_run(Session *session, Shard shard, Report *report, Error *err) {
    const RunInfo *info = session_pick_run(session, err);
    return info && index_run(session, info, shard, report, err);
}

static bool work(Session *session, Error *err) {
    static const char *const columns[] = {"run", "host_count", "parsed_count", "event_count", "size_bytes", NULL};
    Report report = {.table.shown = columns};
    table_add_columns(&report.table, columns);
    Shard shard;
    bool ok =
        read_shard(session->arguments, &shard, err) &&
        (arguments_flag(session->arguments, "run") ? index_named_run : index_all_runs)(session, shard, &report, err);
    /* Whoever hands out the shares goes by the exit status. */
    if (ok && shard.count && (session->cache_warnings.texts.count || cache_mishaps(session->cache)))
        error_set(&session->afterwards, ERROR_IO, "not all of the share is in the cache folder");
    ok = ok && session_write(session, &report, err);
    report_free(&report);
    return ok;
}

static bool run(const Arguments *arguments, Error *err) { return session_run(arguments, work, err); }

static const Flag flags[] = {
    {"run", 0, "NAME", "Only this run"},
    {"all_runs", 0, NULL, "Every run (the default)"},
    HOSTS_FLAG,
    {"shard", 0, "I/N", "Only every Nth host of a run, from the Ith on; I counts from 0"},
    {"all_parts", 0, NULL, "Also prepare what advice, hosts, idle, memory and costs read (default with --shard)"},
    FORMAT_FLAG,
    OUTPUT_FLAG,
    {0},
};

const Command command_index = {
    .name = "index",
    .operands = "PATH",
    .least_operands = 1,
    .most_operands = 1,
    .summary = "Build the indexes of every run under PATH ahead of time",
    .flags = flags,
    .examples = "contrail index logs\n"
                "contrail index logs --run train/2025_01_31_12_00_00 --cache_dir /shared/contrail\n"
                "contrail index logs --shard $SLURM_PROCID/$SLURM_NTASKS --cache_dir /shared/contrail\n",
    .run = run,
};
