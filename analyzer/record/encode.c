/* protobuf-c packs one event at a time, since a tree of them all would take many times the size of the logs. Lines and
 * planes are framed here. */
#include "analyzer/record/encode.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "analyzer/base/array.h"
#include "analyzer/base/map.h"
#include "analyzer/base/text.h"
#include "analyzer/base/wire.h"
#include "proto/xplane.pb-c.h"

enum { FORMAT_VERSION = 1, MOST_NAMED_THREADS = 8 };
enum { SPACE_PLANES = 1, SPACE_WARNINGS = 3, SPACE_HOSTNAMES = 4 };
enum {
    PLANE_LINES = 3,
    PLANE_EVENT_NAMES = 4,
    PLANE_STAT_NAMES = 5,
    PLANE_STATS = 6,
    LINE_EVENTS = 4,
    EVENT_STATS = 4
};

/* A name's id is its position plus one. */
typedef struct {
    Map by_hash;
    ARRAY(Bytes) names;
} Names;

typedef ARRAY(const Record *) Records;

typedef struct {
    const contrail_trace *trace;
    Buffer *out;
    Names events, stats;
    Records args, samples;
    Arena repaired;
    Error err; /* A failure sets `out->failed`, and the work goes on to no effect. */
} Encoder;

/* ---- Fields ---- */

/* Returns where the field's contents start. One byte is set aside for its length, which is enough for most. */
static size_t open_field(Buffer *out, int number) {
    buffer_append(out, (uint8_t[]){(uint8_t)WIRE_TAG(number, WIRE_BYTES), 0}, 2);
    return out->size;
}

static void close_field(Buffer *out, size_t start) {
    uint8_t length[WIRE_MOST_HEADER];
    size_t size = out->size - start, count = 0, rest = size;
    for (; rest >= 0x80; rest >>= 7)
        length[count++] = (uint8_t)(rest | 0x80);
    length[count] = (uint8_t)rest;
    buffer_append(out, length, count);
    if (out->failed)
        return;
    if (count)
        memmove(out->data + start + count, out->data + start, size);
    memcpy(out->data + start - 1, length, count + 1);
}

static void pack(Buffer *out, const ProtobufCMessage *message) {
    size_t size = protobuf_c_message_get_packed_size(message);
    if (size && (out->capacity - out->size >= size || buffer_grow(out, size)))
        out->size += protobuf_c_message_pack(message, (uint8_t *)out->data + out->size);
}

static void put_message(Buffer *out, int number, const ProtobufCMessage *message) {
    size_t start = open_field(out, number);
    pack(out, message);
    close_field(out, start);
}

/* XProf refuses a whole file for one string that is not UTF-8. */
static ProtobufCBinaryData clean(Encoder *encoder, Bytes text) {
    if (!text_is_clean(text)) {
        const char *copy = text_clean_copy(&encoder->repaired, text);
        encoder->out->failed |= !copy;
        text = text_bytes(copy ? copy : "");
    }
    return (ProtobufCBinaryData){text.size, (uint8_t *)text.data};
}

static void put_text(Encoder *encoder, int number, const char *text) {
    ProtobufCBinaryData cleaned = clean(encoder, text_bytes(text));
    size_t start = open_field(encoder->out, number);
    buffer_append(encoder->out, cleaned.data, cleaned.len);
    close_field(encoder->out, start);
}

/* ---- Names ---- */

static int64_t intern(Encoder *encoder, Names *table, Bytes name) {
    uint64_t hash = hash_bytes(name.data, name.size);
    for (uint32_t at; (at = map_get(&table->by_hash, hash)) < table->names.count; hash++)
        if (table->names.items[at].size == name.size && memcmp(table->names.items[at].data, name.data, name.size) == 0)
            return at + 1;
    encoder->out->failed |= !array_push(&table->names, name, &encoder->err) ||
                            !map_put(&table->by_hash, hash, (uint32_t)table->names.count - 1, &encoder->err);
    return (int64_t)table->names.count;
}

static void put_names(Encoder *encoder) {
    for (size_t i = 0; i < encoder->events.names.count; i++) {
        Contrail__XEventMetadata name = CONTRAIL__XEVENT_METADATA__INIT;
        Contrail__XEventMetadataEntry entry = CONTRAIL__XEVENT_METADATA_ENTRY__INIT;
        entry.key = name.id = (int64_t)i + 1;
        entry.value = &name;
        name.name = clean(encoder, encoder->events.names.items[i]);
        put_message(encoder->out, PLANE_EVENT_NAMES, &entry.base);
    }
    for (size_t i = 0; i < encoder->stats.names.count; i++) {
        Contrail__XStatMetadata name = CONTRAIL__XSTAT_METADATA__INIT;
        Contrail__XStatMetadataEntry entry = CONTRAIL__XSTAT_METADATA_ENTRY__INIT;
        entry.key = name.id = (int64_t)i + 1;
        entry.value = &name;
        name.name = clean(encoder, encoder->stats.names.items[i]);
        put_message(encoder->out, PLANE_STAT_NAMES, &entry.base);
    }
    encoder->events.names.count = encoder->stats.names.count = 0;
    map_free(&encoder->events.by_hash);
    map_free(&encoder->stats.by_hash);
}

/* ---- Events ---- */

#define STAT(which, ...)                                                      \
    ((Contrail__XStat){PROTOBUF_C_MESSAGE_INIT(&contrail__xstat__descriptor), \
                       0,                                                     \
                       CONTRAIL__XSTAT__VALUE_##which##_VALUE,                \
                       {__VA_ARGS__}})

static void put_stat(Encoder *encoder, int number, Bytes name, Contrail__XStat stat) {
    /* A stat of this name tells readers that the steps are worked out already, and they would find none. */
    stat.metadata_id = intern(encoder, &encoder->stats, text_is(name, "group_id") ? text_bytes("group_id_") : name);
    put_message(encoder->out, number, &stat.base);
}

static void put_args(Encoder *encoder, const Log *log, const Record *scope) {
    Records *args = &encoder->args;
    for (const Record *arg = log_follow(log, scope->link); arg; arg = log_follow(log, arg->link))
        encoder->out->failed |= !array_push(args, arg, &encoder->err);
    while (args->count) {
        const Record *arg = args->items[--args->count];
        put_stat(encoder, EVENT_STATS, record_name(arg),
                 arg->kind == RECORD_INT      ? STAT(INT64, .int64_value = arg->integer)
                 : arg->kind == RECORD_DOUBLE ? STAT(DOUBLE, .double_value = arg->number)
                                              : STAT(STR, .str_value = clean(encoder, record_string(arg))));
    }
}

static size_t open_event(Encoder *encoder, Bytes name, int64_t start_ns, int64_t end_ns) {
    Contrail__XEvent event = CONTRAIL__XEVENT__INIT;
    size_t start = open_field(encoder->out, LINE_EVENTS);
    event.metadata_id = intern(encoder, &encoder->events, name);
    event.data_case = CONTRAIL__XEVENT__DATA_OFFSET_PS;
    /* Picoseconds overflow after 106 days. Readers report such times as impossible. */
    event.offset_ps = (int64_t)((uint64_t)(start_ns - encoder->trace->start_ns) * 1000);
    event.duration_ps = (int64_t)((uint64_t)(end_ns - start_ns) * 1000);
    pack(encoder->out, &event.base);
    return start;
}

/* A step that was cut short is no step: it would lower the step time. */
static void put_scope(Encoder *encoder, const Log *log, const Record *scope) {
    size_t start =
        open_event(encoder, record_name(scope), scope->start_ns, scope->end_ns ? scope->end_ns : log->end_ns);
    put_args(encoder, log, scope);
    if (!scope->end_ns)
        put_stat(encoder, EVENT_STATS, text_bytes("unfinished"), STAT(INT64, .int64_value = 1));
    else if (scope->kind == RECORD_STEP)
        put_stat(encoder, EVENT_STATS, text_bytes("_r"), STAT(INT64, .int64_value = 1));
    if (scope->kind == RECORD_INPUT)
        put_stat(encoder, EVENT_STATS, text_bytes("_ipl_stage_name"),
                 STAT(STR, .str_value = clean(encoder, text_bytes("input"))));
    close_field(encoder->out, start);
}

/* XProf takes scopes with these names for markers or for input, and not for work. */
static bool counts_as_work(const Record *scope) {
    static const char *const others[] = {"train",  "test", "TraceContext", "Eager", "FunctionRun", "IteratorGetNext",
                                         "Memcpy", NULL};
    char head[16] = "";
    memcpy(head, scope->text, min_size(scope->name_size, sizeof head - 1));
    return scope->kind == RECORD_SCOPE && !text_any(head, text_starts_any_case, others);
}

static bool holds_work(const Log *log, const Record *step) {
    int64_t input_end_ns = 0;
    for (const Record *inner = step; (inner = log_next(log, inner)) && inner->start_ns < step->end_ns;) {
        if (inner->kind == RECORD_INPUT)
            input_end_ns = max_i64(input_end_ns, inner->end_ns);
        else if (inner->start_ns > input_end_ns && inner->end_ns && inner->end_ns < step->end_ns &&
                 counts_as_work(inner))
            return true;
    }
    return false;
}

/* Readers leave out a step in which they find no work, so such a step gets an event that stands for it. */
static void put_step_body(Encoder *encoder, const Log *log, const Record *step) {
    if (step->end_ns && !holds_work(log, step))
        close_field(encoder->out, open_event(encoder, text_bytes("step_body"), step->start_ns, step->end_ns));
}

/* ---- Lines ---- */

static size_t open_line(Encoder *encoder, int64_t id, const char *name) {
    Contrail__XLine line = CONTRAIL__XLINE__INIT;
    size_t start = open_field(encoder->out, PLANE_LINES);
    line.id = id;
    line.name = clean(encoder, text_bytes(name));
    pack(encoder->out, &line.base);
    return start;
}

static const char counters_line[] = "_counters_";

/* Readers take a line for counters by its name, and XProf hides some of those. */
static const char *line_name(Encoder *encoder, const Log *log) {
    if (!text_equal(log->thread_name, counters_line) && !text_starts(log->thread_name, "counters_"))
        return log->thread_name;
    const char *name = arena_printf(&encoder->repaired, "thread %s", log->thread_name);
    encoder->out->failed |= !name;
    return name ? name : "";
}

static void put_thread(Encoder *encoder, const Log *log) {
    size_t start = 0;
    for (const Record *record = NULL; !encoder->out->failed && (record = log_next(log, record));) {
        if (record->kind == RECORD_COUNTER)
            encoder->out->failed |= !array_push(&encoder->samples, record, &encoder->err);
        if (!record_is_scope(record))
            continue;
        start = start ? start : open_line(encoder, log->thread_id, line_name(encoder, log));
        put_scope(encoder, log, record);
        if (record->kind == RECORD_STEP)
            put_step_body(encoder, log, record);
    }
    if (start)
        close_field(encoder->out, start);
}

static int compare_starts(const void *left, const void *right) {
    int64_t a = (*(const Record *const *)left)->start_ns, b = (*(const Record *const *)right)->start_ns;
    return (a > b) - (a < b);
}

static void put_counters(Encoder *encoder) {
    if (!encoder->samples.count)
        return;
    qsort(encoder->samples.items, encoder->samples.count, sizeof *encoder->samples.items, compare_starts);
    size_t line = open_line(encoder, 0, counters_line);
    for (size_t i = 0; i < encoder->samples.count; i++) {
        const Record *sample = encoder->samples.items[i];
        size_t event = open_event(encoder, record_name(sample), sample->start_ns, sample->start_ns);
        put_stat(encoder, EVENT_STATS, text_bytes("value"), STAT(DOUBLE, .double_value = sample->number));
        close_field(encoder->out, event);
    }
    close_field(encoder->out, line);
}

/* ---- The space ---- */

static size_t open_plane(Encoder *encoder, const char *name) {
    Contrail__XPlane plane = CONTRAIL__XPLANE__INIT;
    size_t start = open_field(encoder->out, SPACE_PLANES);
    plane.name = clean(encoder, text_bytes(name));
    pack(encoder->out, &plane.base);
    return start;
}

static void put_host_plane(Encoder *encoder) {
    size_t start = open_plane(encoder, "/host:CPU");
    for (const Log *log = encoder->trace->logs; log; log = log->next)
        put_thread(encoder, log);
    put_counters(encoder);
    put_names(encoder);
    close_field(encoder->out, start);
}

static void put_environment_plane(Encoder *encoder) {
    const contrail_trace *trace = encoder->trace;
    uint64_t start_ns = (uint64_t)trace->start_unix_ns, length_ns = (uint64_t)(trace->stop_ns - trace->start_ns);
    size_t start = open_plane(encoder, "Task Environment");
    put_stat(encoder, PLANE_STATS, text_bytes("profile_start_time"), STAT(UINT64, .uint64_value = start_ns));
    put_stat(encoder, PLANE_STATS, text_bytes("profile_stop_time"), STAT(UINT64, .uint64_value = start_ns + length_ns));
    put_stat(encoder, PLANE_STATS, text_bytes("contrail_record_format"), STAT(INT64, .int64_value = FORMAT_VERSION));
    put_names(encoder);
    close_field(encoder->out, start);
}

static void put_warning(Encoder *encoder) {
    const contrail_trace *trace = encoder->trace;
    uint64_t events = trace->unlogged_events, args = 0;
    size_t thread_count = 0;
    Buffer threads = {0}, text = {0};
    for (const Log *log = trace->logs; log; log = log->next) {
        events += log->dropped_events;
        args += log->dropped_args;
        if ((log->dropped_events || log->dropped_args) && thread_count++ <= MOST_NAMED_THREADS)
            buffer_printf(&threads, "%s%s", threads.size ? ", " : " on ",
                          thread_count > MOST_NAMED_THREADS ? "and others" : log->thread_name);
    }
    buffer_printf(&text,
                  "The recorder ran out of room%s, and dropped %" PRIu64 " events and %" PRIu64 " arguments. Record "
                  "for less time, or raise thread_bytes (%zu) or total_bytes (%zu).",
                  buffer_text(&threads), events, args, trace->options.thread_bytes, trace->options.total_bytes);
    put_text(encoder, SPACE_WARNINGS, buffer_text(&text));
    encoder->out->failed |= threads.failed || text.failed;
    buffer_free(&threads);
    buffer_free(&text);
}

bool record_encode(const contrail_trace *trace, const char *host, Buffer *out, Error *err) {
    Encoder encoder = {.trace = trace, .out = out};
    put_host_plane(&encoder);
    put_environment_plane(&encoder);
    if (contrail_trace_dropped(trace))
        put_warning(&encoder);
    put_text(&encoder, SPACE_HOSTNAMES, host);
    array_free(&encoder.events.names);
    array_free(&encoder.stats.names);
    array_free(&encoder.args);
    array_free(&encoder.samples);
    arena_free(&encoder.repaired);
    return !out->failed || error_memory(err);
}
