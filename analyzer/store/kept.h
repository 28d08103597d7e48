/* kept.h: finished answers about large runs, in the cache folder, so that a second look costs only the sending.
 * A run has a shelf with a fixed number of places, and an answer displaces the oldest in the few that it may take.
 * Nothing here fails: an answer that is missing, damaged or from another build is worked out again. */
#pragma once

#include "analyzer/store/cache.h"

/* A run that has fewer hosts and bytes than these answers in a few hundredths of a second anyway. */
enum { KEPT_FROM_HOSTS = 16, KEPT_FROM_SOURCE_BYTES = 32 << 20 };
enum { MOST_KEPT_BYTES = 16 << 20 };

typedef bool Fingerprinter(const char *path, uint64_t *fingerprint, Error *err);
/* Folds a file's name, path and fingerprint into a key. False if it cannot be read, which the work itself reports. */
bool kept_mix_file(uint64_t *key, const HostFile *file, Fingerprinter *fingerprint_of);

/* `key` covers all that the answer depends on. `answer` starts empty, and is the caller's to free. */
bool kept_recall(Cache *cache, const char *run_folder, uint64_t key, Buffer *answer);
void kept_store(Cache *cache, const char *run_folder, uint64_t key, Bytes answer);
