/* xspace_outline.h: where an XSpace's planes, lines and name tables lie. Finding out reads no events. */
#pragma once

#include "analyzer/base/arena.h"
#include "analyzer/ingest/wire_file.h"
#include "analyzer/model/trace.h"

enum {
    TAG_PLANE_LINE = WIRE_TAG(3, WIRE_BYTES),
    TAG_PLANE_EVENT_NAME = WIRE_TAG(4, WIRE_BYTES),
    TAG_PLANE_STAT_NAME = WIRE_TAG(5, WIRE_BYTES),
    TAG_PLANE_STAT = WIRE_TAG(6, WIRE_BYTES),
    TAG_LINE_EVENT = WIRE_TAG(4, WIRE_BYTES),
};

typedef struct {
    const char *name;
    int64_t id;
    Extent tables; /* From its first name or stat to its last. Lines may lie between. */
    size_t line_count;
    bool left_out; /* It is cut off. */
} OutlinePlane;

typedef struct {
    const char *name, *display_name;
    int64_t id, display_id, timestamp_ns;
    uint32_t plane;
    Extent rest; /* From its first event on. Other fields may follow the events. */
    bool unsorted;
} OutlineLine;

typedef struct {
    const char *text;
    bool is_error;
} Diagnostic;

typedef struct {
    Arena text;
    const char *hostname; /* The first, or NULL. */
    ARRAY(OutlinePlane) planes;
    ARRAY(OutlineLine) lines;
    ARRAY(Diagnostic) diagnostics;
    Error cut; /* ERROR_TRUNCATED if the file ends early. */
} Outline;

/* `outline` is zeroed. A cut is no failure here. */
bool outline_read(const File *file, Outline *outline, Error *err);
void outline_free(Outline *outline);

/* Takes in a field of a line other than an event. Text goes to `arena`. */
bool outline_line_field(WireFile *reader, const FileField *field, Arena *arena, OutlineLine *line, Error *err);
