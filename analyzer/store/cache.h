/* cache.h: keeps an index per trace file on disk, and a bounded number of them open. Safe from any thread. */
#pragma once

#include "analyzer/base/parallel.h"
#include "analyzer/ingest/discover.h"
#include "analyzer/store/cache_folder.h"
#include "analyzer/store/index.h"
#include "analyzer/store/part.h"

typedef struct Cache Cache;

/* One host's open index, lent by the cache. */
typedef struct {
    Index *index;
    uint64_t fingerprint; /* Of the source, for arg_reader_open. */
} Lease;

/* Called, from any thread, with what the user should hear though the work goes on. */
typedef void CacheWarning(void *context, const char *message);

/* `folder` may be NULL: then $CONTRAIL_CACHE_DIR, else `contrail` in the XDG cache folder. */
Cache *cache_open(const char *folder, CacheWarning *warn, void *context, Error *err);
void cache_close(Cache *cache);

/* Lends the index of the file as it is now, building it first if it is missing, stale or damaged. Callers that want
 * the same file wait for one build. Messages name the file. `progress.advance` may be NULL; it is called only by a
 * build, first with 0. A file that cannot be parsed is not tried again until it changes. */
Lease *cache_acquire(Cache *cache, const HostFile *file, Progress progress, Error *err);
/* Lends the index that an earlier lease had, even if the file has grown since; failing that, ERROR_CHANGED. */
Lease *cache_acquire_again(Cache *cache, const HostFile *file, uint64_t fingerprint, Error *err);
void cache_release(Cache *cache, Lease *lease);
/* After ERROR_BAD_INDEX: the next acquire rebuilds. The lease must still be released. */
void cache_discard(Cache *cache, Lease *lease);

/* Opens a further part of a leased index, building it first if it is missing or damaged. Callers in any thread or
 * process wait for one build. The part outlives the lease; give it to part_close. Messages name the file.
 * After ERROR_BAD_INDEX the lease has been discarded, and a new one will do better. */
Part *cache_open_part(Cache *cache, Lease *lease, const HostFile *file, const PartKind *kind, Progress progress,
                      Error *err);

/* Calls `use` with the shelf of a source's index, for files that are to stay and go with it. ERROR_WRITE from `use`
 * brings a second call, with a temporary shelf. */
typedef bool ShelfUser(void *context, const Shelf *shelf, Error *err);
bool cache_use_shelf(Cache *cache, const char *path, uint64_t fingerprint, ShelfUser *use, void *context, Error *err);

/* A shelf in the cache folder itself, for what is not worth a temporary one. False if there is none to be had. */
bool cache_hold_shelf(Cache *cache, uint64_t key, bool create, Shelf *shelf);
/* Counts what was written there towards the cache's cap. */
void cache_note_growth(Cache *cache, uint64_t bytes);

/* Runs `task` for hosts 0 to `host_count`, as many at once as the cores and the limit on open files allow. After a
 * failure no more start. Give `to_load` if the tasks may download that run: its small objects then get more threads. */
typedef bool HostTask(void *context, size_t host, Error *err);
bool cache_for_each_host(const Cache *cache, const RunInfo *to_load, size_t host_count, HostTask *task, void *context,
                         Error *err);

typedef struct {
    bool is_running;
    uint64_t done_bytes; /* All of the file, once this process has loaded it. */
} IndexingState;
/* How far another thread has come with the file. It waits for no build. */
IndexingState cache_indexing_state(Cache *cache, const HostFile *file);

/* Whether the failure lies in the trace, and so comes again until the file changes. */
bool cache_blames_trace(const Error *err);
/* How often a lease or a part has been refused for any other reason, such as a full disk. */
uint64_t cache_mishaps(const Cache *cache);
/* Counts a failure to read a leased index in the same way. For a caller that then goes on without that host. */
void cache_note_failure(Cache *cache, const Error *err);

typedef struct {
    const char *folder;
    uint64_t limit_bytes; /* 0 for none. */
} CacheSettings;
const CacheSettings *cache_settings(const Cache *cache);

/* Removes unfinished and temporary indexes, for a process that is about to die. Other threads may still be at work;
 * those that use the cache afterwards block. */
void cache_abandon(Cache *cache);
