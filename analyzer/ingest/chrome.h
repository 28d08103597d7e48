/* chrome.h: the reader of Chrome trace JSON, plain or gzip. It is reader_chrome of read.h. */
#pragma once

#include "analyzer/ingest/read.h"

/* The result is the same for any `block_bytes` from 4 up, which tests make use of. */
bool chrome_read(const File *file, size_t block_bytes, TraceBuilder *builder, Progress progress, Error *err);
