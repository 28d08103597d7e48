#include "analyzer/ingest/read.h"

static bool recognizes(const File *file, Bytes head) {
    (void)file;
    (void)head;
    return false;
}

const Reader reader_tfprof = {"tfprof", recognizes, NULL};
