#include "analyzer/ingest/run_metadata.h"

#include "analyzer/ingest/read.h"
#include "analyzer/ingest/tf_steps.h"

/* A name, and then a start in microseconds or nanoseconds. */
static bool is_node_run(Bytes head) {
    WireField field;
    if (!wire_peek(&head, &field) || field.tag != BYTES_FIELD(1))
        return false;
    while (wire_peek(&head, &field))
        if (field.tag == NUMBER_FIELD(2) || field.tag == NUMBER_FIELD(13))
            return true;
    return false;
}

/* A GraphDef, an OpLog and an HloProto also start with a name two levels down, but with no node's run after it. */
static bool is_step_stats(Bytes head) {
    for (WireField device, field; wire_peek(&head, &device) && device.tag == BYTES_FIELD(1);) {
        Bytes rest = wire_bytes(&device);
        if (!wire_peek(&rest, &field) || field.tag != BYTES_FIELD(1) || !field.value ||
            field.data[0] == BYTES_FIELD(1) || !memchr(field.data, ':', field.value))
            return false;
        while (wire_peek(&rest, &field) && field.tag == BYTES_FIELD(2))
            if (is_node_run(wire_bytes(&field)))
                return true;
    }
    return false;
}

bool run_metadata_has_runs(Bytes head) {
    WireField field;
    return wire_peek(&head, &field) && field.tag == BYTES_FIELD(1) && is_step_stats(wire_bytes(&field));
}

static bool recognizes(const File *file, Bytes head) {
    (void)file;
    return run_metadata_has_runs(head) || is_step_stats(head);
}

static bool fill(TfImport *import, Error *err) {
    TfSteps steps = {.import = import};
    Extent file = tf_whole_file(import);
    Bytes head;
    bool ok = wire_file_read(&import->wire, (Extent){0, min_size(file.end, READ_HEAD_BYTES)}, &head, err) &&
              (run_metadata_has_runs(head) ? tf_steps_read : tf_steps_read_stats)(&steps, file, 0, err) &&
              tf_steps_finish(&steps, err);
    tf_steps_free(&steps);
    return ok;
}

static bool read_file(const File *file, TraceBuilder *builder, Progress progress, Error *err) {
    return tf_import(file, builder, progress, "run_metadata", fill, err);
}

const Reader reader_run_metadata = {"run_metadata", recognizes, read_file};
