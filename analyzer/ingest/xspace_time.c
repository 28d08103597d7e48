#include "analyzer/ingest/xspace_time.h"

#include "analyzer/ingest/xspace_tables.h"

/* The plane that has the time holds nothing else, and follows at most a few for each device. */
enum { MOST_PLANE_BYTES = 4096, MOST_FIELDS = 256 };

static bool time_in_plane(const File *file, Extent plane, int64_t *unix_ns) {
    Error ignored;
    PlaneTables *tables = tables_read(file, plane, PROCESS_OTHER, TABLES_WITH_EVENT_PLACES, &ignored);
    const Stat *start = tables ? tables_plane_stat(tables, "profile_start_time") : NULL;
    bool found = start && (int64_t)stat_integer(start) > 0;
    if (found)
        *unix_ns = (int64_t)stat_integer(start);
    tables_free(tables);
    return found;
}

bool xspace_capture_time(const char *path, int64_t *unix_ns) {
    File file;
    Error ignored;
    if (!file_open(path, &file, &ignored))
        return false;
    WireFile reader = {.file = &file};
    Extent rest = {0, file.size};
    FileField field;
    bool found = false;
    for (int i = 0;
         !found && i < MOST_FIELDS && rest.begin < rest.end && wire_file_next(&reader, &rest, &field, &ignored); i++)
        found = field.tag == WIRE_TAG(1, WIRE_BYTES) && field.payload.end - field.payload.begin <= MOST_PLANE_BYTES &&
                time_in_plane(&file, field.payload, unix_ns);
    wire_file_free(&reader);
    file_close(&file);
    return found;
}
