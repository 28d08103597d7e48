#include "analyzer/ingest/xspace_allocators.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "analyzer/base/parallel.h"
#include "analyzer/base/text.h"
#include "analyzer/ingest/xspace_tables.h"
#include "analyzer/model/chunk.h"

typedef enum { ACTION_NONE, ACTION_ALLOCATE, ACTION_FREE } Action;

typedef enum {
    ROLE_NONE,
    ROLE_ALLOCATOR,
    ROLE_ORDINAL,
    ROLE_RESERVED,
    ROLE_ALLOCATED,
    ROLE_AVAILABLE,
    ROLE_FRAGMENTATION,
    ROLE_LIFETIME_PEAK,
    ROLE_REQUESTED,
    ROLE_SIZE,
    ROLE_ADDRESS,
    ROLE_OP, /* From here on in the order of BlockLabel. */
    ROLE_REGION,
    ROLE_DATA_TYPE,
    ROLE_SHAPE,
    ROLE_COUNT,
} Role;

typedef struct {
    ChunkBuffer *buffer;
    WireFile wire;
    Map text_by_stat; /* Spares it the lock, and a reference its hashing. */
    ARRAY(AllocatorEvent) batch;
    int64_t origin_ps; /* Of the batch's line. */
} Worker;

typedef struct {
    const Trace *trace;
    Progress progress;
    File file;
    ByteArray actions; /* By event type. */

    /* Of the plane at hand. */
    PlaneTables *tables;
    uint8_t short_roles[SHORT_STAT_IDS];
    ARRAY(const Node *) chunks;
    Worker workers[PARALLEL_MAX_THREADS];

    pthread_mutex_t lock; /* For the log. */
    AllocatorLog *log;
} Reader;

static Role role_of(Bytes name) {
    static const struct {
        const char *name;
        Role role;
    } roles[] = {
        {"allocator_name", ROLE_ALLOCATOR},
        {"device_ordinal", ROLE_ORDINAL},
        {"index_on_host", ROLE_ORDINAL},
        {"bytes_reserved", ROLE_RESERVED},
        {"bytes_allocated", ROLE_ALLOCATED},
        {"bytes_available", ROLE_AVAILABLE},
        {"fragmentation", ROLE_FRAGMENTATION},
        {"peak_bytes_in_use", ROLE_LIFETIME_PEAK},
        {"requested_bytes", ROLE_REQUESTED},
        {"allocation_bytes", ROLE_SIZE},
        {"addr", ROLE_ADDRESS},
        {"tf_op", ROLE_OP},
        {"region_type", ROLE_REGION},
        {"data_type", ROLE_DATA_TYPE},
        {"shape", ROLE_SHAPE},
    };
    for (size_t i = 0; i < COUNT_OF(roles); i++)
        if (text_is(name, roles[i].name))
            return roles[i].role;
    return ROLE_NONE;
}

/* By TensorFlow's DataType numbers. A reference to a tensor has its type's number plus 100. */
static void name_data_type(int64_t number, char *out, size_t size) {
    static const char *const names[] = {
        "INVALID",
        "float",
        "double",
        "int32",
        "uint8",
        "int16",
        "int8",
        "string",
        "complex64",
        "int64",
        "bool",
        "qint8",
        "quint8",
        "qint32",
        "bfloat16",
        "qint16",
        "quint16",
        "uint16",
        "complex128",
        "half",
        "resource",
        "variant",
        "uint32",
        "uint64",
        "float8_e5m2",
        "float8_e4m3fn",
        "float8_e4m3fnuz",
        "float8_e4m3b11fnuz",
        "float8_e5m2fnuz",
        "int4",
        "uint4",
    };
    const char *suffix = number > 100 ? "_ref" : "";
    number -= number > 100 ? 100 : 0;
    if ((uint64_t)number < COUNT_OF(names))
        snprintf(out, size, "%s%s", names[number], suffix);
    else
        snprintf(out, size, "unknown dtype enum (%" PRId64 ")%s", number, suffix);
}

static bool intern(Reader *reader, Bytes bytes, uint32_t *id, Error *err) {
    Arena scratch = {0};
    const char *text = bytes.size ? text_clean_copy(&scratch, bytes) : "";
    pthread_mutex_lock(&reader->lock);
    bool ok = text ? allocator_log_intern(reader->log, text, id, err) : error_memory(err);
    pthread_mutex_unlock(&reader->lock);
    arena_free(&scratch);
    return ok;
}

static bool read_text(Reader *reader, Worker *worker, Role role, const Stat *stat, uint32_t *id, Error *err) {
    if (stat->form == FORM_NONE)
        return true;
    uint64_t value = stat->form == FORM_TEXT ? hash_bytes(stat->data, stat->bits) : stat->bits;
    uint64_t key = hash_mix(hash_mix(role, stat->form), value);
    *id = map_get(&worker->text_by_stat, key);
    if (LIKELY(*id != MAP_MISSING))
        return true;
    char spelled[64] = "";
    if (role == ROLE_ORDINAL)
        snprintf(spelled, sizeof spelled, "%" PRId64, (int64_t)stat_integer(stat));
    else if (role == ROLE_DATA_TYPE)
        name_data_type((int64_t)stat_integer(stat), spelled, sizeof spelled);
    return intern(reader, *spelled ? text_bytes(spelled) : tables_stat_text(reader->tables, stat), id, err) &&
           map_put(&worker->text_by_stat, key, *id, err);
}

/* A TraceMe's arguments pass through text, so a whole fraction arrives as an integer. */
static double real_of(const Stat *stat) {
    double value = (double)(int64_t)stat_integer(stat);
    if (stat->form == FORM_DOUBLE)
        memcpy(&value, &stat->bits, sizeof value);
    return value;
}

/* An event's stats. One that is absent has FORM_NONE. */
typedef struct {
    Stat by_role[ROLE_COUNT];
    Role named_by; /* The last of the stats that can name the allocator. */
    uint64_t offset_ps;
} Fields;

static Role role_by_id(const Reader *reader, uint64_t id) {
    if (LIKELY(id < SHORT_STAT_IDS))
        return reader->short_roles[id];
    return role_of(tables_stat_name(reader->tables, id));
}

/* Writers give the id and then one value. Anything else, and a double, is left to the general parser. */
static ALWAYS_INLINE bool parse_stat(const Reader *reader, Bytes bytes, Fields *fields) {
    Stat stat = {0};
    const uint8_t *value = wire_varint(bytes.data + 1, &stat.name_id);
    const uint8_t *after = stat.data = wire_varint(value + 1, &stat.bits);
    uint8_t tag = value[0];
    stat.form = (StatForm)(tag >> 3);
    bool is_number = tag == WIRE_TAG(FORM_INT, WIRE_VARINT) || tag == WIRE_TAG(FORM_REFERENCE, WIRE_VARINT);
    uint64_t left = (uint64_t)(bytes.data + bytes.size - after);
    bool usual = bytes.data[0] == WIRE_TAG(1, WIRE_VARINT) && left <= bytes.size &&
                 (is_number ? !left : tag == WIRE_TAG(FORM_TEXT, WIRE_BYTES) && left == stat.bits);
    if (!usual) {
        Stat escaping; /* So that `stat` itself can stay in registers. */
        if (!stat_parse(bytes, &escaping))
            return false;
        stat = escaping;
    }
    Role role = role_by_id(reader, stat.name_id);
    fields->by_role[role] = stat;
    fields->named_by = role == ROLE_ALLOCATOR || role == ROLE_ORDINAL ? role : fields->named_by;
    return true;
}

static bool parse_event(const Reader *reader, Bytes bytes, Fields *fields) {
    for (Role role = ROLE_NONE; role < ROLE_COUNT; role++)
        fields->by_role[role].form = FORM_NONE;
    fields->named_by = ROLE_ALLOCATOR;
    fields->offset_ps = 0;
    while (bytes.size) {
        WireField field;
        if (!wire_next(&bytes, &field) ||
            (field.tag == WIRE_TAG(4, WIRE_BYTES) && !parse_stat(reader, wire_bytes(&field), fields)))
            return false;
        if (field.tag == WIRE_TAG(2, WIRE_VARINT))
            fields->offset_ps = field.value;
    }
    return true;
}

static bool read_stats(Reader *reader, Worker *worker, AllocatorEvent *event, Error *err) {
    Extent rest = {event->source_offset, reader->file.size};
    FileField stored;
    Bytes bytes;
    Fields fields;
    if (!wire_file_next(&worker->wire, &rest, &stored, err) ||
        !wire_file_read(&worker->wire, stored.payload, &bytes, err))
        return false;
    if (!parse_event(reader, bytes, &fields))
        return error_at(err, ERROR_MALFORMED, event->source_offset, "an allocator's event does not parse");
    const Stat *stats = fields.by_role;
    worker->origin_ps = (int64_t)((uint64_t)event->time_ps - fields.offset_ps);
    event->reserved_bytes = (int64_t)stat_integer(&stats[ROLE_RESERVED]);
    event->allocated_bytes = (int64_t)stat_integer(&stats[ROLE_ALLOCATED]);
    event->available_bytes = (int64_t)stat_integer(&stats[ROLE_AVAILABLE]);
    event->lifetime_peak_bytes = (int64_t)stat_integer(&stats[ROLE_LIFETIME_PEAK]);
    event->fragmentation = real_of(&stats[ROLE_FRAGMENTATION]);
    event->requested_bytes = (int64_t)stat_integer(&stats[ROLE_REQUESTED]);
    event->size_bytes = (int64_t)stat_integer(&stats[ROLE_SIZE]);
    event->address = stat_integer(&stats[ROLE_ADDRESS]);
    bool ok = read_text(reader, worker, fields.named_by, &stats[fields.named_by], &event->allocator, err);
    for (Role role = ROLE_OP; ok && role <= ROLE_SHAPE; role++)
        ok = read_text(reader, worker, role, &stats[role], &event->labels[role - ROLE_OP], err);
    return ok;
}

static bool hand_in(Reader *reader, const Worker *worker, Error *err) {
    pthread_mutex_lock(&reader->lock);
    if (!reader->log->events.count || worker->origin_ps < reader->log->origin_ps)
        reader->log->origin_ps = worker->origin_ps;
    bool ok = allocator_log_add(reader->log, worker->batch.items, worker->batch.count, err);
    pthread_mutex_unlock(&reader->lock);
    return ok;
}

static uint64_t first_id_of(const Trace *trace, const Node *chunk) {
    size_t node = (size_t)(chunk - trace->nodes.items), after;
    FIND_FIRST(after, trace->tracks.count, trace->tracks.items[after].first_node > node);
    const Track *track = &trace->tracks.items[after - 1];
    return track->first_id + (node - track->first_node) * CHUNK_ROWS;
}

static bool read_chunk(void *context, size_t task, int number, Error *err) {
    enum { COLUMNS = 1 << COLUMN_START | 1 << COLUMN_SOURCE | 1 << COLUMN_TYPE | 1 << COLUMN_STEP };
    Reader *reader = context;
    Worker *worker = &reader->workers[number];
    if (!progress_check(reader->progress, err))
        return false;
    worker->wire.file = &reader->file;
    worker->buffer = worker->buffer ? worker->buffer : chunk_buffer_new(err);
    if (!worker->buffer || !chunk_load(worker->buffer, reader->trace->blobs, reader->chunks.items[task], COLUMNS, err))
        return false;
    const Chunk *chunk = &worker->buffer->chunk;
    uint64_t first_id = first_id_of(reader->trace, reader->chunks.items[task]);
    worker->batch.count = 0;
    for (size_t at = 0; at < chunk->count; at++) {
        uint32_t type = (uint32_t)chunk->type[at];
        if (type >= reader->actions.count || reader->actions.items[type] == ACTION_NONE)
            continue;
        AllocatorEvent event = {.time_ps = chunk->start[at],
                                .source_offset = (uint64_t)chunk->source[at],
                                .event_id = first_id + at,
                                .step_id = chunk->step[at] - 1,
                                .is_free = reader->actions.items[type] == ACTION_FREE};
        if ((event.source_offset && !read_stats(reader, worker, &event, err)) ||
            !array_push(&worker->batch, event, err))
            return false;
    }
    return !worker->batch.count || hand_in(reader, worker, err);
}

static bool list_chunks(Reader *reader, uint32_t process, Error *err) {
    const Trace *trace = reader->trace;
    reader->chunks.count = 0;
    for (size_t i = 0; i < trace->tracks.count; i++) {
        const Track *track = &trace->tracks.items[i];
        for (size_t j = 0; track->process == process && !track->derived && j < chunk_count_of(track->count); j++)
            if (!array_push(&reader->chunks, &trace->nodes.items[track->first_node + j], err))
                return false;
    }
    return true;
}

static bool read_plane(Reader *reader, uint32_t index, Error *err) {
    const Process *process = &reader->trace->processes.items[index];
    Extent extent = {process->tables_offset, process->tables_offset + process->tables_size};
    PlaneTables *tables = reader->tables = tables_read(&reader->file, extent, process->kind, TABLES_STAT_NAMES, err);
    for (uint64_t id = 0; tables && id < SHORT_STAT_IDS; id++)
        reader->short_roles[id] = (uint8_t)role_of(tables_stat_name(tables, id));
    bool ok = tables && list_chunks(reader, index, err) && parallel_for(reader->chunks.count, read_chunk, reader, err);
    for (Worker *worker = reader->workers; worker < reader->workers + PARALLEL_MAX_THREADS; worker++) {
        chunk_buffer_free(worker->buffer);
        wire_file_free(&worker->wire);
        map_free(&worker->text_by_stat);
        array_free(&worker->batch);
        worker->buffer = NULL;
    }
    tables_free(tables);
    return ok;
}

static bool find_actions(Reader *reader, bool *any, Error *err) {
    const Trace *trace = reader->trace;
    if (!array_resize(&reader->actions, trace->types.count, err))
        return false;
    for (size_t i = 0; i < trace->types.count; i++) {
        const EventType *type = &trace->types.items[i];
        Action action = trace->processes.items[type->process].kind != PROCESS_HOST ? ACTION_NONE
                        : text_equal(type->name, "MemoryAllocation")               ? ACTION_ALLOCATE
                        : text_equal(type->name, "MemoryDeallocation")             ? ACTION_FREE
                                                                                   : ACTION_NONE;
        reader->actions.items[i] = (uint8_t)action;
        *any |= action != ACTION_NONE;
    }
    return true;
}

static bool read_file(Reader *reader, const char *path, uint64_t fingerprint, Error *err) {
    uint32_t empty;
    bool ok = intern(reader, (Bytes){0}, &empty, err) && file_open(path, &reader->file, err) &&
              file_check_unchanged(&reader->file, fingerprint, err);
    for (uint32_t i = 0; ok && i < reader->trace->processes.count; i++)
        ok = reader->trace->processes.items[i].kind != PROCESS_HOST || read_plane(reader, i, err);
    file_close(&reader->file);
    return ok;
}

bool xspace_read_allocators(const char *path, uint64_t fingerprint, const Trace *trace, Progress progress,
                            AllocatorLog *log, Error *err) {
    Reader reader = {
        .trace = trace, .progress = progress, .file.fd = -1, .lock = PTHREAD_MUTEX_INITIALIZER, .log = log};
    bool any = false, ok = find_actions(&reader, &any, err) && (!any || read_file(&reader, path, fingerprint, err));
    array_free(&reader.actions);
    array_free(&reader.chunks);
    pthread_mutex_destroy(&reader.lock);
    return ok;
}
