#include "analyzer/ingest/xspace_outline.h"

#include <contrail/record.h>

#include "analyzer/base/text.h"

static bool read_text(WireFile *reader, const FileField *field, Arena *arena, const char **text, Error *err) {
    Bytes bytes;
    if (!wire_file_read(reader, field->payload, &bytes, err))
        return false;
    *text = text_clean_copy(arena, bytes);
    return *text || error_memory(err);
}

/* Unknown fields are skipped, but a known one in another wire type means that these are not the bytes of an XSpace. */
static bool wrong_type(const FileField *field, const char *message, Error *err) {
    return error_at(err, ERROR_MALFORMED, field->offset, "field %d of %s has the wrong type", (int)(field->tag >> 3),
                    message);
}

bool outline_line_field(WireFile *reader, const FileField *field, Arena *arena, OutlineLine *line, Error *err) {
    switch (field->tag) {
    case WIRE_TAG(1, WIRE_VARINT):
        line->id = (int64_t)field->value;
        return true;
    case WIRE_TAG(2, WIRE_BYTES):
        return read_text(reader, field, arena, &line->name, err);
    case WIRE_TAG(3, WIRE_VARINT):
        line->timestamp_ns = (int64_t)field->value;
        return true;
    case WIRE_TAG(10, WIRE_VARINT):
        line->display_id = (int64_t)field->value;
        return true;
    case WIRE_TAG(11, WIRE_BYTES):
        return read_text(reader, field, arena, &line->display_name, err);
    default:
        return field->tag >> 3 > 4 || wrong_type(field, "a line", err);
    }
}

static bool read_line(WireFile *reader, Extent bytes, Outline *outline, Error *err) {
    OutlineLine line = {.name = "", .display_name = "", .plane = (uint32_t)outline->planes.count - 1, .rest = bytes};
    while (bytes.begin < bytes.end) {
        FileField field;
        if (!wire_file_next(reader, &bytes, &field, err))
            return false;
        if (field.tag == TAG_LINE_EVENT)
            break;
        if (!outline_line_field(reader, &field, &outline->text, &line, err))
            return false;
        line.rest = bytes;
    }
    array_last(&outline->planes)->line_count++;
    return array_push(&outline->lines, line, err);
}

static bool read_plane_field(WireFile *reader, const FileField *field, Outline *outline, Error *err) {
    OutlinePlane *plane = array_last(&outline->planes);
    switch (field->tag) {
    case WIRE_TAG(1, WIRE_VARINT):
        plane->id = (int64_t)field->value;
        return true;
    case WIRE_TAG(2, WIRE_BYTES):
        return read_text(reader, field, &outline->text, &plane->name, err);
    case TAG_PLANE_LINE:
        return read_line(reader, field->payload, outline, err);
    case TAG_PLANE_EVENT_NAME:
    case TAG_PLANE_STAT_NAME:
    case TAG_PLANE_STAT:
        plane->tables = (Extent){plane->tables.end ? plane->tables.begin : field->offset, field->payload.end};
        return true;
    default:
        return field->tag >> 3 > 6 || wrong_type(field, "a plane", err);
    }
}

/* A plane's own stats come last, so a cut among them leaves its names whole. */
static bool read_plane(WireFile *reader, Extent bytes, bool cut, Outline *outline, Error *err) {
    OutlinePlane fresh = {.name = ""};
    FileField field = {0};
    bool ok = array_push(&outline->planes, fresh, err), named = false, past_names = false;
    while (ok && bytes.begin < bytes.end) {
        ok = wire_file_next(reader, &bytes, &field, err) && read_plane_field(reader, &field, outline, err);
        named |= field.tag == TAG_PLANE_EVENT_NAME;
        past_names = named && field.tag == TAG_PLANE_STAT;
    }
    if (!ok && err->kind != ERROR_TRUNCATED)
        return false;
    if (!ok && !cut)
        outline->cut = *err;
    array_last(&outline->planes)->left_out = (cut || !ok) && !past_names;
    return true;
}

static bool read_space_field(WireFile *reader, const FileField *field, Outline *outline, Error *err) {
    Diagnostic diagnostic = {.is_error = field->tag == WIRE_TAG(2, WIRE_BYTES)};
    if (field->tag == WIRE_TAG(1, WIRE_BYTES))
        return read_plane(reader, field->payload, false, outline, err);
    if (field->tag == WIRE_TAG(4, WIRE_BYTES))
        return outline->hostname || read_text(reader, field, &outline->text, &outline->hostname, err);
    if (diagnostic.is_error || field->tag == WIRE_TAG(3, WIRE_BYTES))
        return read_text(reader, field, &outline->text, &diagnostic.text, err) &&
               array_push(&outline->diagnostics, diagnostic, err);
    return field->tag >> 3 > 4 || wrong_type(field, "the file", err);
}

bool outline_read(const File *file, Outline *outline, Error *err) {
    CONTRAIL_SCOPE("outline");
    WireFile reader = {.file = file};
    Extent bytes = {0, file->size};
    bool ok = true;
    while (ok && bytes.begin < bytes.end) {
        FileField field;
        if (wire_file_next(&reader, &bytes, &field, err)) {
            ok = read_space_field(&reader, &field, outline, err);
            continue;
        }
        ok = err->kind == ERROR_TRUNCATED;
        if (ok) {
            outline->cut = *err;
            ok = field.tag != WIRE_TAG(1, WIRE_BYTES) || read_plane(&reader, field.payload, true, outline, err);
        }
        break;
    }
    wire_file_free(&reader);
    return ok;
}

void outline_free(Outline *outline) {
    array_free(&outline->planes);
    array_free(&outline->lines);
    array_free(&outline->diagnostics);
    arena_free(&outline->text);
}
