#include "analyzer/ingest/args.h"

#include <math.h>
#include <stdlib.h>

#include "analyzer/base/text.h"
#include "analyzer/base/unpack.h"
#include "analyzer/ingest/arg_copies.h"
#include "analyzer/ingest/exported.h"
#include "analyzer/ingest/xspace_tables.h"

struct ArgReader {
    File file;
    const Trace *trace;
    WireFile events, metadata; /* Each keeps its own place in the file. */
    PlaneTables **tables;      /* By process, read on first use. */
    CopyReader *copies;        /* Made on first use. */
    ExportedArgs *exported;    /* Only of an export, which has all the arguments. */
    Arena arena;               /* The last event's arguments. */
    ArgList args;
};

ArgReader *arg_reader_open(const char *path, uint64_t fingerprint, const Trace *trace, Error *err) {
    ArgReader *reader = calloc(1, sizeof *reader);
    if (!reader) {
        error_memory(err);
        return NULL;
    }
    reader->trace = trace;
    reader->events.file = reader->metadata.file = &reader->file;
    reader->tables = calloc(trace->processes.count + 1, sizeof(PlaneTables *));
    if (file_open(path, &reader->file, err) && (reader->tables || error_memory(err)) &&
        file_check_unchanged(&reader->file, fingerprint, err) &&
        (!exported_recognizes(&reader->file) || (reader->exported = exported_args_open(path, err))))
        return reader;
    arg_reader_close(reader);
    return NULL;
}

void arg_reader_close(ArgReader *reader) {
    if (!reader)
        return;
    for (size_t i = 0; reader->tables && i < reader->trace->processes.count; i++)
        tables_free(reader->tables[i]);
    free(reader->tables);
    copy_reader_free(reader->copies);
    exported_args_close(reader->exported);
    wire_file_free(&reader->events);
    wire_file_free(&reader->metadata);
    arena_free(&reader->arena);
    array_free(&reader->args);
    file_close(&reader->file);
    free(reader);
}

static bool set_arg(ArgReader *reader, Arg arg, Error *err) {
    if (!arg.key || (arg.kind == ARG_TEXT && !arg.text))
        return error_memory(err);
    /* Real events have a few dozen at most. The bound keeps a hostile one from taking quadratic time. */
    for (size_t i = 0; i < min_size(reader->args.count, 1024); i++) {
        if (text_equal(reader->args.items[i].key, arg.key)) {
            reader->args.items[i] = arg;
            return true;
        }
    }
    return array_push(&reader->args, arg, err);
}

static bool add_stats(ArgReader *reader, const PlaneTables *tables, Contrail__XStat *const *stats, size_t count,
                      Error *err) {
    for (size_t i = 0; i < count; i++) {
        Stat stat = stat_from_message(stats[i]);
        Arg arg = {.key = text_clean_copy(&reader->arena, tables_stat_name(tables, stat.name_id)),
                   .natural = stat.bits};
        if (stat.form == FORM_TEXT || stat.form == FORM_REFERENCE) {
            arg.kind = ARG_TEXT;
            arg.text = text_clean_copy(&reader->arena, tables_stat_text(tables, &stat));
        } else if (stat.form == FORM_BYTES) {
            arg.kind = ARG_BYTES;
            arg.bytes = (Bytes){stat.bits ? stat.data : (const uint8_t *)"", stat.bits};
        } else {
            arg.kind = stat.form == FORM_DOUBLE ? ARG_DOUBLE : stat.form == FORM_UINT ? ARG_UINT : ARG_INT;
        }
        if (stat.form != FORM_NONE && !set_arg(reader, arg, err))
            return false;
    }
    return true;
}

static void *unpack_at(ArgReader *reader, WireFile *wire, uint64_t offset, const ProtobufCMessageDescriptor *descriptor,
                       Error *err) {
    Extent rest = {offset, reader->file.size};
    FileField field;
    Bytes bytes;
    return wire_file_next(wire, &rest, &field, err) && wire_file_read(wire, field.payload, &bytes, err)
               ? unpack_message(&reader->arena, descriptor, bytes, offset, err)
               : NULL;
}

static const PlaneTables *tables_of(ArgReader *reader, uint32_t index, Error *err) {
    const Process *process = &reader->trace->processes.items[index];
    Extent extent = {process->tables_offset, process->tables_offset + process->tables_size};
    if (!reader->tables[index])
        reader->tables[index] = tables_read(&reader->file, extent, process->kind, TABLES_STAT_NAMES, err);
    return reader->tables[index];
}

static bool add_stored(ArgReader *reader, const Event *event, const EventType *type, Error *err) {
    const PlaneTables *tables = tables_of(reader, type->process, err);
    if (!tables)
        return false;
    if (type->metadata_offset) {
        const Contrail__XEventMetadataEntry *entry = unpack_at(reader, &reader->metadata, type->metadata_offset,
                                                               &contrail__xevent_metadata_entry__descriptor, err);
        if (!entry || (entry->value && !add_stats(reader, tables, entry->value->stats, entry->value->n_stats, err)))
            return false;
    }
    if (!event->source_offset)
        return true;
    const Contrail__XEvent *stored =
        unpack_at(reader, &reader->events, event->source_offset, &contrail__xevent__descriptor, err);
    return stored && add_stats(reader, tables, stored->stats, stored->n_stats, err);
}

static bool take_copy(void *context, Arg arg, Error *err) { return set_arg(context, arg, err); }

static bool add_copied(ArgReader *reader, uint64_t source, Error *err) {
    if (source && !reader->copies)
        reader->copies = copy_reader_new(reader->trace->blobs, err);
    return !source || (reader->copies && copies_read(reader->copies, source, &reader->arena, take_copy, reader, err));
}

static bool add_exported(ArgReader *reader, uint64_t set, Error *err) {
    return exported_args_read(reader->exported, set, &reader->arena, take_copy, reader, err);
}

static bool add_launch_stats(ArgReader *reader, const Event *event, Error *err) {
    int64_t count = event->values[VALUE_LAUNCH_COUNT];
    double longest_us = (double)event->values[VALUE_LAUNCH_MAX_PS] / 1e6;
    double mean_us =
        (double)(event->values[VALUE_LAUNCH_TOTAL_PS] / max_i64(count, 1)) / 1e6; // NOLINT(bugprone-integer-division)
    return set_arg(reader, (Arg){"num_launches", ARG_INT, .integer = count}, err) &&
           set_arg(reader, (Arg){"max_launch_time_us", ARG_DOUBLE, .real = longest_us}, err) &&
           set_arg(reader, (Arg){"avg_launch_time_us", ARG_DOUBLE, .real = mean_us}, err);
}

bool arg_reader_read(ArgReader *reader, const Event *event, const ArgList **args, Error *err) {
    const EventType *type = &reader->trace->types.items[event->type];
    arena_free(&reader->arena);
    reader->args.count = 0;
    *args = &reader->args;
    if (reader->exported)
        return add_exported(reader, type->metadata_offset, err) && add_exported(reader, event->source_offset, err);
    if (type->flags & TYPE_LAUNCH_STATS)
        return add_launch_stats(reader, event, err);
    if (type->flags & TYPE_COPIED_ARGS)
        return add_copied(reader, event->source_offset, err) &&
               (!(type->flags & TYPE_END_ARGS) || add_copied(reader, (uint64_t)event->values[VALUE_END_ARGS], err));
    return (!event->source_offset && !type->metadata_offset) || add_stored(reader, event, type, err);
}

bool arg_reader_origin(ArgReader *reader, const Event *event, int64_t *origin_ps, Error *err) {
    *origin_ps = 0;
    if (!event->source_offset || reader->exported || reader->trace->types.items[event->type].flags & TYPE_COPIED_ARGS)
        return true;
    arena_free(&reader->arena);
    const Contrail__XEvent *stored =
        unpack_at(reader, &reader->events, event->source_offset, &contrail__xevent__descriptor, err);
    if (!stored)
        return false;
    int64_t offset_ps = stored->data_case == CONTRAIL__XEVENT__DATA_OFFSET_PS ? stored->offset_ps : 0;
    *origin_ps = (int64_t)((uint64_t)event->start_ps - (uint64_t)offset_ps);
    return true;
}

/* As stat_number. */
static double number_of(const Arg *arg) {
    if (arg->kind == ARG_DOUBLE)
        return isfinite(arg->real) ? arg->real : 0;
    return arg->kind == ARG_INT ? (double)arg->integer : arg->kind == ARG_UINT ? (double)arg->natural : 0;
}

static bool find_exported_number(ArgReader *reader, uint64_t set, const char *key, double *value, Error *err) {
    arena_free(&reader->arena);
    reader->args.count = 0;
    if (!add_exported(reader, set, err))
        return false;
    for (size_t i = 0; i < reader->args.count; i++) {
        const Arg *arg = &reader->args.items[i];
        if (text_equal(arg->key, key))
            *value = number_of(arg);
    }
    return true;
}

bool arg_reader_number(ArgReader *reader, uint32_t process, uint64_t source_offset, const char *key, double *value,
                       Error *err) {
    if (reader->exported)
        return find_exported_number(reader, source_offset, key, value, err);
    const PlaneTables *tables = tables_of(reader, process, err);
    Extent rest = {source_offset, reader->file.size};
    FileField stored;
    Bytes event;
    if (!tables || !wire_file_next(&reader->events, &rest, &stored, err) ||
        !wire_file_read(&reader->events, stored.payload, &event, err))
        return false;
    for (WireField field; event.size && wire_next(&event, &field);) {
        Stat stat;
        if (field.tag == WIRE_TAG(4, WIRE_BYTES) && stat_parse(wire_bytes(&field), &stat) &&
            tables_name_is(tables, stat.name_id, key))
            *value = stat_number(&stat);
    }
    return true;
}

const File *arg_reader_file(const ArgReader *reader) { return &reader->file; }
