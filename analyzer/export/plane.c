/* The field numbers are those of proto/xplane.proto. */
#include "analyzer/export/plane.h"

#include "analyzer/base/text.h"
#include "analyzer/export/wire_out.h"

/* Moves `scratch` into one of the plane's two tables of names. */
static void add_entry(Plane *plane, unsigned table, uint64_t id) {
    wire_put_number(&plane->entry, 1, id);
    wire_put_message(&plane->entry, 2, &plane->scratch);
    wire_put_message(&plane->tables, table, &plane->entry);
}

static void take_draft(Plane *plane, Buffer *to) {
    buffer_append(to, plane->draft.data, plane->draft.size);
    to->failed |= plane->draft.failed;
    plane->draft.size = 0;
}

bool plane_name_stat(Plane *plane, const char *name, uint32_t *id, Error *err) {
    uint64_t key = hash_bytes(name, strlen(name));
    if ((*id = map_get(&plane->stat_ids, key)) != MAP_MISSING)
        return true;
    *id = (uint32_t)plane->stat_ids.count + 1;
    wire_put_number(&plane->scratch, 1, *id);
    wire_put_bytes(&plane->scratch, 2, text_bytes(name));
    add_entry(plane, 5, *id);
    return map_put(&plane->stat_ids, key, *id, err);
}

bool plane_add_stat(Plane *plane, StatOwner owner, Arg stat, Error *err) {
    Buffer *out = &plane->scratch;
    uint32_t id;
    if (!plane_name_stat(plane, stat.key, &id, err))
        return false;
    wire_put_number(out, 1, id);
    if (stat.kind == ARG_DOUBLE) {
        wire_put_varint(out, WIRE_TAG(2, WIRE_FIXED64));
        buffer_append(out, &stat.real, sizeof stat.real);
    } else if (stat.kind == ARG_TEXT) {
        wire_put_bytes(out, 5, text_bytes(stat.text));
    } else if (stat.kind == ARG_BYTES) {
        wire_put_bytes(out, 6, stat.bytes);
    } else {
        wire_put_number(out, stat.kind == ARG_UINT ? 3 : 4, stat.natural);
    }
    wire_put_message(&plane->draft, owner, out);
    return true;
}

void plane_add_name(Plane *plane, uint64_t id, const char *name, const char *display_name) {
    wire_put_number(&plane->scratch, 1, id);
    wire_put_bytes(&plane->scratch, 2, text_bytes(name));
    if (*display_name && !text_equal(display_name, name))
        wire_put_bytes(&plane->scratch, 4, text_bytes(display_name));
    take_draft(plane, &plane->scratch);
    add_entry(plane, 4, id);
}

bool plane_add_event(Plane *plane, uint64_t name_id, int64_t start_ps, int64_t dur_ps, Error *err) {
    Buffer *field = &plane->entry;
    wire_put_number(&plane->scratch, 1, name_id);
    wire_put_number(&plane->scratch, 2, (uint64_t)start_ps);
    wire_put_number(&plane->scratch, 3, (uint64_t)dur_ps);
    take_draft(plane, &plane->scratch);
    wire_put_message(field, 4, &plane->scratch);
    bool ok =
        field->failed ? error_memory(err) : array_append(&plane->events, (uint8_t *)field->data, field->size, err);
    field->size = 0;
    return ok;
}

bool plane_end_line(Plane *plane, uint32_t id, const char *name, Error *err) {
    return plane->events.count == (plane->lines.count ? array_last(&plane->lines)->end : 0) ||
           array_push(&plane->lines, ((PlaneLine){id, name, plane->events.count}), err);
}

/* Leaves all of a line but its events in `entry`, and returns those. XProf's own lines have negative ids. */
static Bytes begin_line(Plane *plane, size_t index) {
    const PlaneLine *line = &plane->lines.items[index];
    size_t begin = index ? line[-1].end : 0;
    wire_put_number(&plane->scratch, 1, (uint64_t)(int32_t)line->id);
    wire_put_bytes(&plane->scratch, 2, text_bytes(line->name));
    plane->entry.size = 0;
    wire_put_header(&plane->entry, 3, plane->scratch.size + line->end - begin);
    buffer_append(&plane->entry, plane->scratch.data, plane->scratch.size);
    plane->scratch.size = 0;
    return (Bytes){plane->events.items + begin, line->end - begin};
}

bool plane_write(Plane *plane, uint64_t id, const char *name, Stream *stream, Error *err) {
    take_draft(plane, &plane->tables);
    Buffer *head = &plane->draft;
    wire_put_number(head, 1, id);
    wire_put_bytes(head, 2, text_bytes(name));
    uint64_t size = head->size + plane->tables.size;
    for (size_t i = 0; i < plane->lines.count; i++) {
        size += begin_line(plane, i).size;
        size += plane->entry.size;
    }
    if (head->failed || plane->tables.failed || plane->scratch.failed || plane->entry.failed)
        return error_memory(err);
    wire_put_header(&stream->pending, 1, size);
    bool ok = stream_write(stream, buffer_bytes(head), err);
    for (size_t i = 0; ok && i < plane->lines.count; i++) {
        Bytes events = begin_line(plane, i);
        ok = stream_write(stream, buffer_bytes(&plane->entry), err) && stream_write(stream, events, err);
    }
    return ok && stream_write(stream, buffer_bytes(&plane->tables), err);
}

void plane_free(Plane *plane) {
    buffer_free(&plane->draft);
    buffer_free(&plane->tables);
    buffer_free(&plane->scratch);
    buffer_free(&plane->entry);
    map_free(&plane->stat_ids);
    array_free(&plane->events);
    array_free(&plane->lines);
}
