#include "analyzer/ingest/read.h"

static bool recognizes(const File *file, Bytes head) {
    (void)file;
    (void)head;
    return false;
}

const Reader reader_event_file = {"event_file", recognizes, NULL};
