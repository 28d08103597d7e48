/* kept.h: finished answers about large runs, in the cache folder, so that a second look costs only the sending.
 * A run has a shelf with a fixed number of places, and an answer displaces the oldest in the few that it may take.
 * Nothing here fails: an answer that is missing, damaged or from another build is worked out again. */
#pragma once

#include "analyzer/store/cache.h"

/* A run that has fewer hosts and bytes than these answers in a few hundredths of a second anyway. */
enum { KEPT_FROM_HOSTS = 16, KEPT_FROM_SOURCE_BYTES = 32 << 20 };
enum { MOST_KEPT_BYTES = 16 << 20 };

/* `key` covers all that the answer depends on. `answer` starts empty, and is the caller's to free. */
bool kept_recall(Cache *cache, const char *run_folder, uint64_t key, Buffer *answer);
void kept_store(Cache *cache, const char *run_folder, uint64_t key, Bytes answer);
