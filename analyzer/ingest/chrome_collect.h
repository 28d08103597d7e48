/* chrome_collect.h: puts the events of parsed blocks, in the order of the file, on a pile. */
#pragma once

#include "analyzer/ingest/chrome_block.h"

/* Zeroed but for `pile`, it is ready for use. */
typedef struct {
    Pile *pile;
    Map thread_by_key, label_by_key; /* The keys are hashes of raw text, so several may have one meaning. */
    Buffer text;
    uint64_t event_count; /* Metadata too. */
} ChromeCollector;

bool chrome_collect(ChromeCollector *collector, ChromeBlock *block, Error *err);
void chrome_collector_free(ChromeCollector *collector);
