#include "analyzer/ingest/xspace_tables.h"

#include <stdlib.h>

#include "analyzer/base/text.h"
#include "analyzer/base/unpack.h"
#include "analyzer/ingest/xspace_outline.h"

Stat stat_from_message(const Contrail__XStat *message) {
    Stat stat = {.name_id = (uint64_t)message->metadata_id, .form = (StatForm)message->value_case};
    if (stat.form == FORM_TEXT || stat.form == FORM_BYTES) {
        stat.bits = message->str_value.len;
        stat.data = message->str_value.data;
    } else if (stat.form != FORM_NONE) {
        stat.bits = message->uint64_value; /* The numbers share one union. */
    }
    return stat;
}

static void *unpack_field(WireFile *reader, const FileField *field, const ProtobufCMessageDescriptor *descriptor,
                          PlaneTables *tables, Error *err) {
    Bytes bytes;
    return wire_file_read(reader, field->payload, &bytes, err)
               ? unpack_message(&tables->arena, descriptor, bytes, field->offset, err)
               : NULL;
}

static bool add_stat_name(WireFile *reader, const FileField *field, PlaneTables *tables, Error *err) {
    const Contrail__XStatMetadataEntry *entry =
        unpack_field(reader, field, &contrail__xstat_metadata_entry__descriptor, tables, err);
    if (!entry)
        return false;
    StatName name = {.name = entry->value ? unpack_bytes(entry->value->name) : (Bytes){0}};
    name.kind = stat_kind(name.name, tables->process);
    if ((uint64_t)entry->key < SHORT_STAT_IDS)
        tables->short_kinds[entry->key] = (uint8_t)name.kind;
    return map_put(&tables->stat_by_id, (uint64_t)entry->key, (uint32_t)tables->stat_names.count, err) &&
           array_push(&tables->stat_names, name, err);
}

static bool add_event_name(WireFile *reader, const FileField *field, TablesWanted wanted, PlaneTables *tables,
                           Error *err) {
    static const Contrail__XEventMetadata nameless = CONTRAIL__XEVENT_METADATA__INIT;
    EventName name = {.entry = field->payload, .offset = field->offset};
    if (wanted == TABLES_WHOLE) {
        const Contrail__XEventMetadataEntry *entry =
            unpack_field(reader, field, &contrail__xevent_metadata_entry__descriptor, tables, err);
        if (!entry || !map_put(&tables->event_by_id, (uint64_t)entry->key, (uint32_t)tables->event_names.count, err))
            return false;
        name.metadata = entry->value ? entry->value : &nameless;
    }
    return array_push(&tables->event_names, name, err);
}

/* Parsed in place, because one plane has a stat for every scope in which a kernel was launched. */
static bool add_plane_stat(WireFile *reader, const FileField *field, PlaneTables *tables, Error *err) {
    Bytes bytes;
    Stat stat;
    if (!wire_file_read(reader, field->payload, &bytes, err))
        return false;
    if (!stat_parse(bytes, &stat))
        return error_at(err, ERROR_MALFORMED, field->offset, "a stat does not parse");
    uint8_t *copy = NULL;
    if (stat.form == FORM_TEXT || stat.form == FORM_BYTES) {
        copy = arena_alloc(&tables->arena, stat.bits + WIRE_SLACK, 1);
        if (!copy)
            return error_memory(err);
        memcpy(copy, stat.data, stat.bits);
    }
    stat.data = copy;
    return array_push(&tables->stats, stat, err);
}

static bool add_field(WireFile *reader, const FileField *field, TablesWanted wanted, PlaneTables *tables, Error *err) {
    if (field->tag == TAG_PLANE_STAT_NAME)
        return add_stat_name(reader, field, tables, err);
    if (wanted == TABLES_STAT_NAMES)
        return true;
    if (field->tag == TAG_PLANE_EVENT_NAME)
        return add_event_name(reader, field, wanted, tables, err);
    /* Larger stats are programs and graphs, which nothing here needs. */
    if (field->tag != TAG_PLANE_STAT || field->payload.end - field->payload.begin > 4096)
        return true;
    return add_plane_stat(reader, field, tables, err);
}

PlaneTables *tables_read(const File *file, Extent extent, ProcessKind process, TablesWanted wanted, Error *err) {
    PlaneTables *tables = calloc(1, sizeof *tables);
    WireFile reader = {.file = file};
    bool ok = tables || error_memory(err);
    if (ok)
        tables->process = process;
    while (ok && extent.begin < extent.end) {
        FileField field;
        ok = wire_file_next(&reader, &extent, &field, err) && add_field(&reader, &field, wanted, tables, err);
    }
    wire_file_free(&reader);
    if (!ok)
        tables_free(tables);
    return ok ? tables : NULL;
}

void tables_free(PlaneTables *tables) {
    if (!tables)
        return;
    map_free(&tables->stat_by_id);
    map_free(&tables->event_by_id);
    array_free(&tables->stat_names);
    array_free(&tables->event_names);
    array_free(&tables->stats);
    arena_free(&tables->arena);
    free(tables);
}

Bytes tables_stat_name(const PlaneTables *tables, uint64_t id) {
    uint32_t index = map_get(&tables->stat_by_id, id);
    return index == MAP_MISSING ? (Bytes){0} : tables->stat_names.items[index].name;
}

StatKind tables_stat_kind(const PlaneTables *tables, uint64_t id) {
    uint32_t index = map_get(&tables->stat_by_id, id);
    return index == MAP_MISSING ? STAT_IGNORED : tables->stat_names.items[index].kind;
}

bool tables_name_is(const PlaneTables *tables, uint64_t id, const char *name) {
    Bytes found = tables_stat_name(tables, id);
    return found.size && text_is(found, name);
}

Bytes tables_stat_text(const PlaneTables *tables, const Stat *stat) {
    if (stat->form == FORM_REFERENCE)
        return tables_stat_name(tables, stat->bits);
    return stat->form == FORM_TEXT ? (Bytes){stat->data, stat->bits} : (Bytes){0};
}

const Stat *tables_plane_stat(const PlaneTables *tables, const char *name) {
    for (size_t i = 0; i < tables->stats.count; i++)
        if (tables_name_is(tables, tables->stats.items[i].name_id, name))
            return &tables->stats.items[i];
    return NULL;
}

double tables_plane_number(const PlaneTables *tables, const char *name) {
    const Stat *stat = tables_plane_stat(tables, name);
    return stat ? stat_number(stat) : 0;
}

Bytes tables_plane_text(const PlaneTables *tables, const char *name) {
    const Stat *stat = tables_plane_stat(tables, name);
    return stat ? tables_stat_text(tables, stat) : (Bytes){0};
}

const EventName *tables_event_name(const PlaneTables *tables, uint64_t id) {
    uint32_t index = map_get(&tables->event_by_id, id);
    return index == MAP_MISSING ? NULL : &tables->event_names.items[index];
}
