#include "analyzer/model/trace.h"

#include <stdatomic.h>

const char *side_name(Side side) { return side == SIDE_HOST ? "host" : "device"; }

const char *device_type_name(DeviceType device) {
    static const char *const names[] = {[DEVICE_CPU] = "CPU", [DEVICE_GPU] = "GPU", [DEVICE_TPU] = "TPU"};
    return names[device];
}

const char *event_kind_name(EventKind kind) {
    static const char *const names[] = {
        [KIND_OP] = "op",           [KIND_KERNEL] = "kernel",
        [KIND_COPY] = "copy",       [KIND_ANNOTATION] = "annotation",
        [KIND_COUNTER] = "counter", [KIND_OTHER] = "other",
        [KIND_SUMMARY] = "summary",
    };
    return names[kind];
}

Trace trace_new(BlobStore *blobs) {
    static atomic_uint_fast64_t last_serial;
    return (Trace){.blobs = blobs, .serial = ++last_serial};
}

void trace_free(Trace *trace) {
    array_free(&trace->processes);
    array_free(&trace->tracks);
    array_free(&trace->types);
    array_free(&trace->nodes);
    array_free(&trace->link_blocks);
}

uint32_t trace_type_flags(const Trace *trace) {
    uint32_t flags = 0;
    for (size_t i = 0; i < trace->types.count; i++)
        flags |= trace->types.items[i].flags;
    return flags;
}

uint32_t trace_track_of(const Trace *trace, uint64_t id) {
    size_t track;
    FIND_FIRST(track, trace->tracks.count, trace->tracks.items[track].first_id + trace->tracks.items[track].count > id);
    return (uint32_t)track;
}
