/* cache_disk.h: finds or builds a part of a source's index in the cache folder or, if that cannot be written, in a
 * temporary one. store/cache.h keeps the results open. Safe from any thread. */
#pragma once

#include "analyzer/store/cache.h"

typedef struct CacheDisk CacheDisk;

CacheDisk *cache_disk_open(const char *folder, CacheWarning *warn, void *context, Error *err);
void cache_disk_close(CacheDisk *disk);
const CacheSettings *cache_disk_settings(const CacheDisk *disk);

typedef struct PartRequest {
    const char *name; /* Of the part: "base". */
    /* Writes the part to a file that does not exist yet. */
    bool (*build)(const struct PartRequest *request, const char *path, Error *err);
    /* NULL if the file is missing or damaged. */
    void *(*open)(const char *path, Error *err);
    const void *context; /* For `build`. */

    const char *path; /* Of the source. */
    uint64_t fingerprint, key;
    bool rebuild; /* The stored part is damaged. */
    Progress progress;
    uint64_t copy_bytes; /* What its build also leaves on the shelf. */
} PartRequest;

/* Returns what `open` did. `shelf` is then held, to be released after that is closed. Messages do not name the source.
 */
void *cache_disk_load(CacheDisk *disk, const PartRequest *request, Shelf *shelf, Error *err);
bool cache_disk_use_shelf(CacheDisk *disk, uint64_t key, ShelfUser *use, void *context, Error *err);
bool cache_disk_hold_shelf(CacheDisk *disk, uint64_t key, bool create, Shelf *shelf);
void cache_disk_abandon(CacheDisk *disk);
void cache_disk_note_growth(CacheDisk *disk, uint64_t bytes);
