/* tf_import.h: what the readers of RunMetadata and of tfprof's dumps share: walking a protobuf file that may be cut
 * off, a message at a time, and putting the runs of nodes on the pile as TensorFlow 1's timeline JSON would. */
#pragma once

#include "analyzer/base/unpack.h"
#include "analyzer/ingest/pile.h"
#include "analyzer/ingest/tf_wire.h"
#include "analyzer/ingest/wire_file.h"

typedef struct {
    WireFile wire;
    Pile pile;
    NodeGraph *graph;
    Progress progress;
    uint64_t reported_bytes;
    Arena scratch; /* Lasts for the message at hand. */
    int64_t run_count;
    Map numbered_steps; /* By thread and step id. */
    int64_t cut_offset; /* Of the innermost field that runs past the end of the file, or -1. */
} TfImport;

/* Has `fill` read the file, then writes the pile. A cut is a warning, or an error if nothing came before it. */
bool tf_import(const File *file, TraceBuilder *builder, Progress progress, const char *format,
               bool (*fill)(TfImport *import, Error *err), Error *err);
/* Says that the reader has got to `offset`. Fails if the work was cancelled. */
bool tf_advance(TfImport *import, uint64_t offset, Error *err);

static inline Extent tf_whole_file(const TfImport *import) { return (Extent){0, import->wire.file->size}; }
/* Takes the first field off `message`, which is not empty. Of a field that is cut off it gives what there is. */
bool tf_next(TfImport *import, Extent *message, FileField *field, Error *err);
/* The first field with this tag. Without one, `field` is zeroed. */
bool tf_find(TfImport *import, Extent message, uint64_t tag, FileField *field, Error *err);
/* The bytes at the end of a path of `count` field numbers, or none. They are lent until the file is next read. */
bool tf_find_bytes(TfImport *import, Extent message, const uint32_t *path, size_t count, Bytes *bytes, Error *err);

/* Visits each message in the field `number`, also one that is cut off. */
typedef bool TfPartVisitor(void *context, Extent part, Error *err);
bool tf_each_part(TfImport *import, Extent message, uint32_t number, TfPartVisitor *visit, void *context, Error *err);

typedef struct {
    uint32_t number; /* Of its field. */
    const ProtobufCMessageDescriptor *descriptor;
    uint32_t attributes; /* If not 0, a field that may hold tensors, and is left out where it is large. */
    bool (*visit)(void *context, const void *message, Error *err);
} TfMessages;
/* Unpacks and visits each that is whole. */
bool tf_each_message(TfImport *import, Extent message, TfMessages messages, void *context, Error *err);

/* Finds or adds a thread of the process for `device`. */
bool tf_thread(TfImport *import, Bytes device, uint32_t thread_id, uint32_t *thread, Error *err);

typedef struct {
    uint32_t thread;
    const char *name, *type;
    int64_t start_ns, dur_ps;
    int32_t step_id;
    int64_t step_num;
    const char *inputs;                    /* May be NULL. */
    int64_t requested_bytes, output_bytes; /* Left out if 0. */
} TfRun;
bool tf_add_run(TfImport *import, const TfRun *run, Error *err);

/* These give what the pile takes for an impossible time, if it is one. */
static inline int64_t tf_start_ns(int64_t start_us) {
    return start_us > 0 && start_us < INT64_MAX / 1000 ? start_us * 1000 : PILE_NO_TIME;
}
static inline int64_t tf_duration_ps(int64_t duration, int64_t unit_ps) {
    const int64_t week_ps = (int64_t)7 * 24 * 3600 * 1000000000000;
    return duration >= 0 && duration <= week_ps / unit_ps ? duration * unit_ps : -1;
}

/* The type of a node of which only the name is known; "unknown" unless the name gives it away. It may be `name`. */
const char *tf_type_from_name(const char *name);
