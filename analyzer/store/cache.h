/* cache.h: keeps an index per trace file on disk, and a bounded number of them open. Safe from any thread. */
#pragma once

#include "analyzer/ingest/discover.h"
#include "analyzer/store/index.h"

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
 * the same file wait for one build. Messages name the file. `progress.advance` may be NULL. */
Lease *cache_acquire(Cache *cache, const HostFile *file, Progress progress, Error *err);
void cache_release(Cache *cache, Lease *lease);
/* After ERROR_BAD_INDEX: the next acquire rebuilds. The lease must still be released. */
void cache_discard(Cache *cache, Lease *lease);
