#include "analyzer/ingest/kineto_allocators.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "analyzer/base/map.h"
#include "analyzer/base/sort.h"
#include "analyzer/ingest/arg_copies.h"
#include "analyzer/ingest/kineto_names.h"
#include "analyzer/model/chunk.h"

/* Of c10::DeviceType. ROCm builds mostly report CUDA. */
enum { TORCH_CPU = 0, TORCH_CUDA = 1, TORCH_HIP = 6, TORCH_XPU = 12, TORCH_MPS = 13 };

typedef enum {
    USE_NONE,
    USE_MEMORY,
    USE_OP,
    USE_HELPER, /* An op that only allocates, and so says nothing of what for. */
    USE_RANGE,
} Use;

/* An op or a range that may have more inside it, and the labels of what is allocated there. */
typedef struct {
    int64_t end_ps;
    const char *op, *region;
} Frame;

typedef struct {
    const Trace *trace;
    int64_t gpu_bytes;
    Progress progress;
    AllocatorLog *log;
    ByteArray uses; /* By event type. */
    ChunkBuffer *buffer;
    CopyReader *copies;
    ARRAY(Frame) stack; /* The first contains everything. */
    bool is_incomplete; /* Some event lacks its address or its total. */
} Reader;

/* ---- One event ---- */

enum { FIELD_BYTES, FIELD_ADDRESS, FIELD_DEVICE_TYPE, FIELD_DEVICE_ID, FIELD_ALLOCATED, FIELD_RESERVED, FIELD_COUNT };

typedef struct {
    int64_t of[FIELD_COUNT];
    bool has[FIELD_COUNT];
} Fields;

static bool take_field(void *context, Arg arg, Error *err) {
    static const char *const keys[FIELD_COUNT] = {"Bytes",           "Addr",          "Device Type", "Device Id",
                                                  "Total Allocated", "Total Reserved"};
    (void)err;
    Fields *fields = context;
    for (int i = 0; i < FIELD_COUNT && arg.key; i++) {
        if (text_equal(arg.key, keys[i]) && (arg.kind == ARG_INT || (arg.kind == ARG_UINT && i == FIELD_ADDRESS))) {
            fields->of[i] = arg.integer;
            fields->has[i] = true;
        }
    }
    return arg.key || error_memory(err);
}

static bool is_gpu(int64_t type) { return type == TORCH_CUDA || type == TORCH_HIP; }

static bool name_device(Reader *reader, int64_t type, int64_t number, uint32_t *id, Error *err) {
    char name[80] = "CPU";
    const char *kind = is_gpu(type) ? "GPU" : type == TORCH_XPU ? "XPU" : type == TORCH_MPS ? "MPS" : NULL;
    if (kind)
        snprintf(name, sizeof name, "%s %" PRId64, kind, number);
    else if (type != TORCH_CPU)
        snprintf(name, sizeof name, "device %" PRId64 " of type %" PRId64, number, type);
    return allocator_log_intern(reader->log, name, id, err);
}

/* The CPU's allocator keeps no pool, and reports one of 0. */
static void set_figures(const Reader *reader, const Fields *fields, AllocatorEvent *event) {
    event->is_free = fields->of[FIELD_BYTES] < 0;
    event->size_bytes = event->is_free ? -max_i64(fields->of[FIELD_BYTES], -INT64_MAX) : fields->of[FIELD_BYTES];
    event->requested_bytes = event->size_bytes;
    event->address = (uint64_t)fields->of[FIELD_ADDRESS];
    event->allocated_bytes = max_i64(fields->of[FIELD_ALLOCATED], 0);
    event->pool_bytes = max_i64(fields->of[FIELD_RESERVED], 0);
    event->fragmentation = (double)NAN;
    bool has_capacity = reader->gpu_bytes && is_gpu(fields->of[FIELD_DEVICE_TYPE]) && fields->has[FIELD_ALLOCATED];
    event->available_bytes = has_capacity ? reader->gpu_bytes - event->allocated_bytes : 0;
    event->lacks = LACKS_DETAILS | (has_capacity ? 0 : LACKS_CAPACITY) |
                   (fields->has[FIELD_ADDRESS] ? 0 : LACKS_ADDRESS) | (fields->has[FIELD_ALLOCATED] ? 0 : LACKS_TOTAL);
}

static bool add_event(Reader *reader, const Chunk *chunk, size_t at, Error *err) {
    AllocatorEvent event = {
        .time_ps = chunk->start[at], .source_offset = (uint64_t)chunk->source[at], .step_id = chunk->step[at] - 1};
    Fields fields = {0};
    Arena scratch = {0};
    bool ok =
        !event.source_offset || copies_read(reader->copies, event.source_offset, &scratch, take_field, &fields, err);
    arena_free(&scratch);
    if (!ok || !fields.of[FIELD_BYTES])
        return ok;
    set_figures(reader, &fields, &event);
    reader->is_incomplete |= (event.lacks & (LACKS_ADDRESS | LACKS_TOTAL)) != 0;
    const Frame *frame = array_last(&reader->stack);
    const char *op = frame->op ? frame->op : "(outside any operator)";
    return name_device(reader, fields.of[FIELD_DEVICE_TYPE], fields.of[FIELD_DEVICE_ID], &event.allocator, err) &&
           (event.is_free || (allocator_log_intern(reader->log, op, &event.labels[LABEL_OP], err) &&
                              allocator_log_intern(reader->log, frame->region, &event.labels[LABEL_REGION], err))) &&
           allocator_log_add(reader->log, &event, 1, err);
}

/* ---- Threads ---- */

static Use use_of(const Trace *trace, const EventType *type) {
    static const char *const helpers[] = {"aten::empty", "aten::new_empty", "aten::resize_", NULL};
    if (process_side(&trace->processes.items[type->process]) != SIDE_HOST)
        return USE_NONE;
    if (type->flags & TYPE_HIDDEN && text_equal(type->name, KINETO_MEMORY))
        return USE_MEMORY;
    if (type->kind == KIND_OP)
        return text_any(type->name, text_starts, helpers) ? USE_HELPER : USE_OP;
    bool is_range = type->kind == KIND_ANNOTATION && type->flags & TYPE_AMONG_OPS && !(type->flags & TYPE_STEP_MARKER);
    return is_range ? USE_RANGE : USE_NONE;
}

static bool visit(Reader *reader, const Chunk *chunk, size_t at, Error *err) {
    uint32_t type = (uint32_t)chunk->type[at];
    Use use = type < reader->uses.count ? reader->uses.items[type] : USE_NONE;
    if (use == USE_NONE)
        return true;
    int64_t end_ps = chunk_span(chunk, at).end_ps;
    while (end_ps > array_last(&reader->stack)->end_ps)
        reader->stack.count--;
    if (use == USE_MEMORY)
        return add_event(reader, chunk, at, err);
    Frame frame = *array_last(&reader->stack);
    frame.end_ps = end_ps;
    if (use == USE_RANGE)
        frame.region = reader->trace->types.items[type].name;
    else if (use == USE_OP || !frame.op)
        frame.op = reader->trace->types.items[type].name;
    return array_push(&reader->stack, frame, err);
}

static bool read_track(Reader *reader, const Track *track, Error *err) {
    enum { COLUMNS = COLUMNS_TIME | 1 << COLUMN_SOURCE | 1 << COLUMN_TYPE | 1 << COLUMN_STEP };
    const Trace *trace = reader->trace;
    const Chunk *chunk = &reader->buffer->chunk;
    reader->stack.count = 0;
    bool ok = array_push(&reader->stack, ((Frame){INT64_MAX, NULL, ""}), err);
    for (size_t i = 0; ok && i < chunk_count_of(track->count); i++) {
        ok = progress_check(reader->progress, err) &&
             chunk_load(reader->buffer, trace->blobs, &trace->nodes.items[track->first_node + i], COLUMNS, err);
        for (size_t at = 0; ok && at < chunk->count; at++)
            ok = visit(reader, chunk, at, err);
    }
    return ok;
}

/* ---- Old files, which give only each block's size ---- */

static inline bool is_earlier(const AllocatorEvent *a, const AllocatorEvent *b) {
    return a->time_ps != b->time_ps ? a->time_ps < b->time_ps : a->source_offset < b->source_offset;
}
DEFINE_SORT(sort_events, AllocatorEvent, is_earlier)

/* A free is taken to be of the newest live block of its size, and gets that block's made-up address. One that finds
 * none is of a block from before the trace, which adds to its allocator's first level. */
static bool pair_blocks(AllocatorLog *log, int64_t *levels, Error *err) {
    Map newest = {0};
    ARRAY(uint32_t) older = {0};
    bool ok = array_resize(&older, log->events.count, err);
    for (uint32_t i = 0; ok && i < log->events.count; i++) {
        AllocatorEvent *event = &log->events.items[i];
        bool is_guess = event->lacks & LACKS_ADDRESS;
        uint64_t key =
            hash_mix(hash_mix(is_guess, event->allocator), is_guess ? (uint64_t)event->size_bytes : event->address);
        uint32_t block = older.items[i] = map_get(&newest, key);
        if (is_guess)
            event->address = ~(uint64_t)(event->is_free && block != MAP_MISSING ? block : i);
        if (!event->is_free)
            ok = map_put(&newest, key, i, err);
        else if (block == MAP_MISSING)
            levels[event->allocator] = memory_add(levels[event->allocator], event->size_bytes);
        else if (older.items[block] == MAP_MISSING)
            map_remove(&newest, key);
        else
            ok = map_put(&newest, key, older.items[block], err);
    }
    map_free(&newest);
    array_free(&older);
    return ok;
}

static bool complete(AllocatorLog *log, Error *err) {
    int64_t *levels = arena_new(&log->arena, int64_t, log->texts.count);
    if (!(levels || error_memory(err)) || !sort_events(log->events.items, log->events.count, err) ||
        !pair_blocks(log, levels, err))
        return false;
    for (size_t i = 0; i < log->events.count; i++) {
        AllocatorEvent *event = &log->events.items[i];
        if (event->lacks & LACKS_TOTAL)
            event->allocated_bytes =
                memory_add(levels[event->allocator], event->is_free ? -event->size_bytes : event->size_bytes);
        levels[event->allocator] = event->allocated_bytes;
    }
    return true;
}

static bool read_tracks(Reader *reader, Error *err) {
    const Trace *trace = reader->trace;
    uint32_t empty;
    reader->buffer = chunk_buffer_new(err);
    reader->copies = reader->buffer ? copy_reader_new(trace->blobs, err) : NULL;
    bool ok = reader->copies && allocator_log_intern(reader->log, "", &empty, err);
    for (size_t i = 0; ok && i < trace->tracks.count; i++) {
        const Track *track = &trace->tracks.items[i];
        ok = track->derived || track->shown_count == track->count || read_track(reader, track, err);
    }
    return ok && (!reader->is_incomplete || complete(reader->log, err));
}

bool kineto_read_allocators(const Trace *trace, const TraceInfo *info, Progress progress, AllocatorLog *log,
                            Error *err) {
    Reader reader = {.trace = trace, .gpu_bytes = info->device_memory_bytes, .progress = progress, .log = log};
    bool ok = array_resize(&reader.uses, trace->types.count, err);
    for (size_t i = 0; ok && i < trace->types.count; i++)
        reader.uses.items[i] = (uint8_t)use_of(trace, &trace->types.items[i]);
    ok = ok && read_tracks(&reader, err);
    chunk_buffer_free(reader.buffer);
    copy_reader_free(reader.copies);
    array_free(&reader.uses);
    array_free(&reader.stack);
    return ok;
}
