#include "analyzer/ingest/read.h"

#include "analyzer/base/wire.h"
#include "analyzer/ingest/xspace.h"

static const Reader *const readers[] = {&reader_chrome, &reader_event_file, &reader_tfprof, &reader_trace_proto,
                                        &reader_run_metadata};

bool read_trace(const File *file, TraceBuilder *builder, Progress progress, Error *err) {
    uint8_t data[READ_HEAD_BYTES + WIRE_SLACK] = {0};
    Bytes head = {data, min_size(READ_HEAD_BYTES, file->size)};
    if (!file_read(file, 0, data, head.size, err))
        return false;
    for (size_t i = 0; i < COUNT_OF(readers); i++)
        if (readers[i]->recognizes(file, head))
            return readers[i]->read(file, builder, progress, err);
    return xspace_read(file, builder, progress, err);
}
