/* The Trace proto of the first profile plugin, `local.trace`: Chrome's model with complete events only.
 *
 * Trace: 1 devices, map; 4 trace_events. Device: 1 name; 2 device_id; 3 resources, map. Resource: 1 name; 2
 * resource_id. TraceEvent: 1 device_id; 2 resource_id; 3 name; 9 timestamp_ps; 10 duration_ps; 11 args, map of strings.
 */
#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>

#include "analyzer/base/text.h"
#include "analyzer/ingest/dialect_xprof.h"
#include "analyzer/ingest/read.h"
#include "analyzer/ingest/tf_wire.h"
#include "analyzer/ingest/wire_file.h"

enum { STRETCH_BYTES = 256 << 10 };

/* ---- Recognizing ---- */

/* The value of a map's entry with a numeric key, which may be cut. */
static bool peek_entry(Bytes entry, Bytes *value) {
    WireField field;
    if (!wire_peek(&entry, &field) || (field.tag == NUMBER_FIELD(1) && !wire_peek(&entry, &field)) ||
        field.tag != BYTES_FIELD(2))
        return false;
    *value = wire_bytes(&field);
    return !entry.size;
}

static bool is_name(const WireField *field) {
    for (size_t i = 0; field->tag == BYTES_FIELD(1) && i < field->value; i++)
        if (field->data[i] < ' ')
            return false;
    return field->tag == BYTES_FIELD(1) && field->value;
}

/* It starts with a named device. Where a device has its name, an XSpace has the first letters of a plane's. */
static bool recognizes(const File *file, Bytes head) {
    (void)file;
    WireField field;
    Bytes device, resource;
    if (!wire_peek(&head, &field) || field.tag != BYTES_FIELD(1) || !peek_entry(wire_bytes(&field), &device) ||
        !wire_peek(&device, &field) || !is_name(&field))
        return false;
    while (wire_peek(&device, &field))
        if (field.tag != NUMBER_FIELD(2) &&
            (field.tag != BYTES_FIELD(3) || (device.size && !peek_entry(wire_bytes(&field), &resource))))
            return false;
    return !wire_peek(&head, &field) || field.tag == BYTES_FIELD(1) || field.tag == BYTES_FIELD(4);
}

/* ---- Reading ---- */

typedef struct {
    Pile pile;
    Map thread_by_ids;
    Arena scratch;
    ArgList args;
    int64_t event_count, repaired_count;
    uint64_t offset; /* Of the device or event that is being read. */
} Reading;

/* A map's entry, or a message that starts like one: fields 1 and 2, each as a number or as bytes. */
typedef struct {
    uint64_t numbers[2];
    Bytes texts[2];
} Pair;

static bool next_field(const Reading *reading, Bytes *message, WireField *field, Error *err) {
    return wire_next(message, field) ||
           error_at(err, ERROR_MALFORMED, reading->offset, "a device or event does not parse");
}

static bool read_pair(const Reading *reading, Bytes message, Pair *pair, Error *err) {
    *pair = (Pair){.texts = {{message.data, 0}, {message.data, 0}}};
    for (WireField field; message.size;) {
        if (!next_field(reading, &message, &field, err))
            return false;
        if (field.tag == NUMBER_FIELD(1) || field.tag == NUMBER_FIELD(2))
            pair->numbers[(field.tag >> 3) - 1] = field.value;
        if (field.tag == BYTES_FIELD(1) || field.tag == BYTES_FIELD(2))
            pair->texts[(field.tag >> 3) - 1] = wire_bytes(&field);
    }
    return true;
}

typedef char IdText[24];

static Bytes id_text(IdText text, uint64_t id) {
    snprintf(text, sizeof(IdText), "%" PRIu64, id);
    return text_bytes(text);
}

static bool find_thread(Reading *reading, uint64_t device, uint64_t resource, uint32_t *index, Error *err) {
    uint64_t key = hash_mix(hash_mix(0, device), resource);
    IdText pid, tid;
    return (*index = map_get(&reading->thread_by_ids, key)) != MAP_MISSING ||
           (pile_thread(&reading->pile, id_text(pid, device), id_text(tid, resource), LANE_THREAD, index, err) &&
            map_put(&reading->thread_by_ids, key, *index, err));
}

static bool read_resource(Reading *reading, uint64_t device, Bytes bytes, Error *err) {
    Pair entry, resource;
    uint32_t index;
    return read_pair(reading, bytes, &entry, err) && read_pair(reading, entry.texts[1], &resource, err) &&
           find_thread(reading, device, entry.numbers[0], &index, err) &&
           pile_keep(&reading->pile, resource.texts[0], &reading->pile.threads.items[index].name, err);
}

static bool read_device(Reading *reading, Bytes bytes, Error *err) {
    Pile *pile = &reading->pile;
    Pair entry, device;
    IdText pid;
    uint32_t index;
    if (!read_pair(reading, bytes, &entry, err) || !read_pair(reading, entry.texts[1], &device, err) ||
        !pile_process(pile, id_text(pid, entry.numbers[0]), &index, err) ||
        !pile_keep(pile, device.texts[0], &pile->processes.items[index].name, err))
        return false;
    pile->processes.items[index].sort_index = (int64_t)entry.numbers[0];
    WireField field;
    for (Bytes rest = entry.texts[1]; rest.size;)
        if (!next_field(reading, &rest, &field, err) ||
            (field.tag == BYTES_FIELD(3) && !read_resource(reading, entry.numbers[0], wire_bytes(&field), err)))
            return false;
    return true;
}

static bool clean(Reading *reading, Bytes bytes, const char **text, Error *err) {
    *text = bytes.size ? text_clean_copy(&reading->scratch, bytes) : "";
    return *text || error_memory(err);
}

static bool read_arg(Reading *reading, Bytes bytes, Error *err) {
    Pair entry;
    Arg arg = {.kind = ARG_TEXT};
    return read_pair(reading, bytes, &entry, err) && clean(reading, entry.texts[0], &arg.key, err) &&
           clean(reading, entry.texts[1], &arg.text, err) && array_push(&reading->args, arg, err);
}

/* Beside its stages, a thread of tf.data has what is left of "InstantiatedCapturedFunction::Run" and the like. */
static bool is_stage_name(const char *name) {
    static const char *const plumbing[] = {"Run", "Process", "Executor", "Eager", "Function", NULL};
    const char *end = name;
    while (isalnum((uint8_t)*end))
        end++;
    return isupper((uint8_t)*name) && !*end && !text_any(name, text_starts, plumbing);
}

/* TensorFlow 1.14 gives every event a label, and an op's is "id=1,device=...". */
static const char *category_of(const Reading *reading, const PileSlice *slice) {
    for (size_t i = 0; i < slice->arg_count; i++) {
        const Arg *arg = &slice->args[i];
        if (!text_equal(arg->key, "label"))
            continue;
        if (text_starts(arg->text, "id=") && text_contains(arg->text, ",device="))
            return XPROF_BARE_OP;
        if (text_starts(reading->pile.threads.items[slice->thread].name, "tf_data_") && is_stage_name(slice->name))
            return XPROF_BARE_STAGE;
    }
    return NULL;
}

static bool read_event(Reading *reading, Bytes bytes, Error *err) {
    PileSlice slice = {0};
    Bytes name = {0};
    uint64_t numbers[11] = {0};
    reading->args.count = 0;
    for (WireField field; bytes.size;) {
        if (!next_field(reading, &bytes, &field, err) ||
            (field.tag == BYTES_FIELD(11) && !read_arg(reading, wire_bytes(&field), err)))
            return false;
        if (field.tag == BYTES_FIELD(3))
            name = wire_bytes(&field);
        if ((field.tag & 7) == WIRE_VARINT && field.tag >> 3 < COUNT_OF(numbers))
            numbers[field.tag >> 3] = field.value;
    }
    slice.start = (PileTime){(int64_t)(numbers[9] / 1000), (int32_t)(numbers[9] % 1000)};
    slice.dur_ps = (int64_t)numbers[10];
    slice.args = reading->args.items;
    slice.arg_count = reading->args.count;
    reading->event_count++;
    reading->repaired_count += name.size && !text_is_clean(name);
    if (!clean(reading, name, &slice.name, err) || !find_thread(reading, numbers[1], numbers[2], &slice.thread, err))
        return false;
    slice.category = category_of(reading, &slice);
    return pile_add_slice(&reading->pile, &slice, err);
}

static bool report_cut(Reading *reading, uint64_t file_size, Error *err) {
    if (err->kind != ERROR_TRUNCATED)
        return false;
    if (!reading->event_count)
        return error_at(err, ERROR_TRUNCATED, file_size, "the file ends before its first whole event");
    char message[256];
    snprintf(message, sizeof message,
             "The file is cut off at byte %" PRIu64
             ", or is still being written. Every whole event, up to byte %" PRIu64 ", is used.",
             file_size, reading->offset);
    return builder_report(reading->pile.builder, ISSUE_CUT_OFF, 1, message, err);
}

static bool read_fields(Reading *reading, WireFile *reader, Progress progress, Error *err) {
    Extent rest = {0, reader->file->size};
    for (uint64_t told = 0; rest.begin < rest.end;) {
        FileField field;
        Bytes bytes;
        reading->offset = rest.begin;
        if (!wire_file_next(reader, &rest, &field, err))
            return report_cut(reading, rest.end, err);
        if ((field.tag == BYTES_FIELD(1) || field.tag == BYTES_FIELD(4)) &&
            (!wire_file_read(reader, field.payload, &bytes, err) ||
             !(field.tag == BYTES_FIELD(1) ? read_device : read_event)(reading, bytes, err)))
            return false;
        if (rest.begin - told < STRETCH_BYTES && rest.begin < rest.end)
            continue;
        arena_free(&reading->scratch);
        if (!progress_advance(progress, rest.begin - told, err))
            return false;
        told = rest.begin;
    }
    return true;
}

static bool read_file(const File *file, TraceBuilder *builder, Progress progress, Error *err) {
    Reading reading = {0};
    WireFile reader = {.file = file};
    pile_init(&reading.pile, builder);
    bool ok = read_fields(&reading, &reader, progress, err) &&
              builder_report(builder, ISSUE_BAD_TEXT, reading.repaired_count, NULL, err) &&
              pile_finish(&reading.pile, "trace_proto", progress, err);
    pile_free(&reading.pile);
    map_free(&reading.thread_by_ids);
    arena_free(&reading.scratch);
    array_free(&reading.args);
    wire_file_free(&reader);
    return ok;
}

const Reader reader_trace_proto = {"trace_proto", recognizes, read_file};
