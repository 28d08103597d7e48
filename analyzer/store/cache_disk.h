/* cache_disk.h: finds or builds a source's index in the cache folder or, if that cannot be written, in a temporary
 * one. store/cache.h keeps the results open. Safe from any thread. */
#pragma once

#include "analyzer/store/cache.h"

typedef struct CacheDisk CacheDisk;

CacheDisk *cache_disk_open(const char *folder, CacheWarning *warn, void *context, Error *err);
void cache_disk_close(CacheDisk *disk);
const CacheSettings *cache_disk_settings(const CacheDisk *disk);

typedef struct {
    const char *path;
    File file;
    uint64_t fingerprint, key;
    bool rebuild; /* The stored index is damaged. */
    Progress progress;
} IndexRequest;

/* On success `shelf` is held, to be released after the index is closed. Messages do not name the source. */
Index *cache_disk_load(CacheDisk *disk, const IndexRequest *request, Shelf *shelf, Error *err);
/* Removes the index on a shelf, so that no process trusts it again. */
void cache_disk_remove(const Shelf *shelf);
void cache_disk_abandon(CacheDisk *disk);
