#include "http/server/prebuild.h"

#include <contrail/record.h>
#include <pthread.h>
#include <stdlib.h>

#include "analyzer/base/text.h"
#include "http/plugin/tools.h"

typedef struct Job {
    struct Job *next;
    const Site *site;
    Arena arena;
    const char *folder;
    HostFile *hosts;
    size_t host_count;
} Job;

struct Prebuilder {
    const Site *site;
    pthread_t thread;
    pthread_mutex_t lock; /* Guards `waiting`. */
    pthread_cond_t changed;
    Job *waiting;
};

static void job_free(Job *job) {
    if (job)
        arena_free(&job->arena);
    free(job);
}

static bool job_copy_run(Job *job, const RunInfo *run) {
    job->folder = arena_copy(&job->arena, run->folder);
    job->hosts = arena_new(&job->arena, HostFile, run->host_count + 1);
    if (!job->folder || !job->hosts)
        return false;
    for (; job->host_count < run->host_count; job->host_count++) {
        HostFile host = run->hosts[job->host_count];
        host.name = arena_copy(&job->arena, host.name);
        host.path = arena_copy(&job->arena, host.path);
        if (!host.name || !host.path)
            return false;
        job->hosts[job->host_count] = host;
    }
    return true;
}

static bool is_wanted(void *context, uint64_t bytes) {
    (void)bytes;
    const Job *job = context;
    return !atomic_load(&job->site->stopping);
}

/* The base, and every part that a tool would wait for. */
static bool index_host(Cache *cache, const HostFile *host, Progress progress, Error *err) {
    Lease *lease = cache_acquire(cache, host, progress, err);
    bool ok = lease != NULL;
    for (const Tool *tool = tools; ok && tool->tag; tool++) {
        Part *part = tool->part ? cache_open_part(cache, lease, host, tool->part, progress, err) : NULL;
        ok = part || !tool->part;
        part_close(part);
    }
    cache_release(cache, lease);
    return ok;
}

static bool index_or_warn(void *context, size_t host, Error *err) {
    Job *job = context;
    if (is_wanted(job, 0) && !index_host(job->site->cache, &job->hosts[host], (Progress){is_wanted, job}, err) &&
        is_wanted(job, 0))
        job->site->warn(err->message);
    return true;
}

/* NULL once the site is stopping. */
static Job *take_job(Prebuilder *prebuilder) {
    pthread_mutex_lock(&prebuilder->lock);
    while (!prebuilder->waiting && !atomic_load(&prebuilder->site->stopping))
        pthread_cond_wait(&prebuilder->changed, &prebuilder->lock);
    Job *job = atomic_load(&prebuilder->site->stopping) ? NULL : prebuilder->waiting;
    if (job)
        prebuilder->waiting = job->next;
    pthread_mutex_unlock(&prebuilder->lock);
    return job;
}

static void *work(void *prebuilder) {
    contrail_set_thread_name("prebuilder");
    for (Job *job; (job = take_job(prebuilder)); job_free(job)) {
        Error err;
        if (!cache_for_each_host(job->site->cache, NULL, job->host_count, index_or_warn, job, &err))
            job->site->warn(err.message);
    }
    return NULL;
}

Prebuilder *prebuild_start(const Site *site, Error *err) {
    Prebuilder *prebuilder = malloc(sizeof *prebuilder);
    if (prebuilder) {
        *prebuilder =
            (Prebuilder){.site = site, .lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};
        if (pthread_create(&prebuilder->thread, NULL, work, prebuilder) == 0)
            return prebuilder;
    }
    free(prebuilder);
    error_fill(err, ERROR_MEMORY, -1, "cannot start a thread for indexing");
    return NULL;
}

void prebuild_stop(Prebuilder *prebuilder) {
    if (!prebuilder)
        return;
    pthread_mutex_lock(&prebuilder->lock);
    pthread_cond_signal(&prebuilder->changed);
    pthread_mutex_unlock(&prebuilder->lock);
    pthread_join(prebuilder->thread, NULL);
    for (Job *job = prebuilder->waiting, *next; job; job = next) {
        next = job->next;
        job_free(job);
    }
    pthread_cond_destroy(&prebuilder->changed);
    pthread_mutex_destroy(&prebuilder->lock);
    free(prebuilder);
}

/* Returns the job to free: the one that this replaces, if any; or this one, if there is no room. */
static Job *enqueue(Prebuilder *prebuilder, Job *job) {
    Job **place = &prebuilder->waiting;
    size_t ahead = 0;
    for (; *place && !text_equal((*place)->folder, job->folder); place = &(*place)->next)
        ahead++;
    if (ahead == PREBUILD_MOST_WAITING)
        return job;
    Job *replaced = *place;
    job->next = replaced ? replaced->next : NULL;
    *place = job;
    pthread_cond_signal(&prebuilder->changed);
    return replaced;
}

bool prebuild_add(Prebuilder *prebuilder, const RunInfo *run, Error *err) {
    Job *job = calloc(1, sizeof *job);
    if (!job || !job_copy_run(job, run)) {
        job_free(job);
        return error_memory(err);
    }
    job->site = prebuilder->site;
    pthread_mutex_lock(&prebuilder->lock);
    Job *spare = enqueue(prebuilder, job);
    bool queued = spare != job;
    pthread_mutex_unlock(&prebuilder->lock);
    job_free(spare);
    return queued || error_set(err, ERROR_LIMIT, "the limit for runs that wait to be indexed is %d; try again later",
                               PREBUILD_MOST_WAITING);
}
