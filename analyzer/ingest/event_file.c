/* TensorBoard's event files, for the RunMetadata and the graphs in them. */
#include <inttypes.h>

#include "analyzer/base/text.h"
#include "analyzer/ingest/event_file_scan.h"
#include "analyzer/ingest/read.h"
#include "analyzer/ingest/run_metadata.h"
#include "analyzer/ingest/tf_steps.h"
#include "analyzer/ingest/tfrecord.h"

typedef struct {
    TfSteps steps;
    RecordReader records;
    int64_t step_num;
    int64_t bad_count;
    uint64_t first_bad_offset;
} Events;

static bool take_run_metadata(void *context, Extent run_metadata, Error *err) {
    Events *events = context;
    return tf_steps_read(&events->steps, run_metadata, events->step_num, err);
}

/* TensorFlow 1's writer names the plugin only in the first summary of a tag. */
static bool take_summary_value(void *context, Extent value, Error *err) {
    TfImport *import = ((Events *)context)->steps.import;
    FileField tensor, text;
    Bytes plugin, head;
    if (!tf_find(import, value, BYTES_FIELD(8), &tensor, err) ||
        !tf_find(import, tensor.payload, BYTES_FIELD(8), &text, err))
        return false;
    if (!text.value)
        return true;
    Extent start = {text.payload.begin, min_size(text.payload.end, text.payload.begin + RECORD_HEAD_BYTES)};
    if (!wire_file_read(&import->wire, start, &head, err))
        return false;
    bool has_runs = run_metadata_has_runs(head);
    if (!tf_find_bytes(import, value, (const uint32_t[]){9, 1, 1}, 3, &plugin, err))
        return false;
    bool is_wanted = has_runs || text_is(plugin, "graph_run_metadata") || text_is(plugin, "graph_run_metadata_graph");
    return !is_wanted || take_run_metadata(context, text.payload, err);
}

static bool read_event(Events *events, Extent event, Error *err) {
    TfImport *import = events->steps.import;
    FileField field, content = {0};
    events->step_num = 0;
    while (event.begin < event.end) {
        if (!tf_next(import, &event, &field, err))
            return false;
        if (field.tag == NUMBER_FIELD(2))
            events->step_num = (int64_t)field.value;
        else if ((field.tag & 7) == WIRE_BYTES && field.tag <= BYTES_FIELD(9))
            content = field;
    }
    switch (content.tag >> 3) {
    case 4:
        return tf_graph_read(&events->steps.graph, import, content.payload, GRAPH_AS_WRITTEN, err);
    case 5:
        return tf_each_part(import, content.payload, 1, take_summary_value, events, err);
    case 8:
        return tf_each_part(import, content.payload, 2, take_run_metadata, events, err);
    case 9:
        return tf_graph_read_meta(&events->steps.graph, import, content.payload, err);
    default:
        return true;
    }
}

static bool read_record(Events *events, Error *err) {
    TfImport *import = events->steps.import;
    Record record;
    bool is_sound = false;
    if (!records_next(&events->records, &record, err) ||
        (record.state == RECORD_WHOLE && !records_verify(&events->records, &record, &is_sound, err)))
        return false;
    if (record.state == RECORD_CUT)
        import->cut_offset = (int64_t)record.offset;
    else if (!is_sound && !events->bad_count++)
        events->first_bad_offset = record.offset;
    return (!is_sound || read_event(events, record.payload, err)) && tf_advance(import, events->records.offset, err);
}

static bool report_damage(const Events *events, Error *err) {
    TraceBuilder *builder = events->steps.import->pile.builder;
    if (!events->bad_count)
        return true;
    if (!events->steps.step_count)
        return error_at(err, ERROR_MALFORMED, events->first_bad_offset,
                        "a record fails its checksum, and no sound one has a profile; the file is corrupt");
    const char *message = builder_printf(builder, "%s The first is at byte %" PRIu64 ".",
                                         issue_message(ISSUE_BAD_RECORD), events->first_bad_offset);
    return (message || error_memory(err)) && builder_report(builder, ISSUE_BAD_RECORD, events->bad_count, message, err);
}

static bool fill(TfImport *import, Error *err) {
    Events events = {.steps.import = import, .records.file = import->wire.file};
    bool ok = true;
    while (ok && records_remain(&events.records))
        ok = read_record(&events, err);
    ok = ok && report_damage(&events, err) && tf_steps_finish(&events.steps, err);
    records_free(&events.records);
    tf_steps_free(&events.steps);
    return ok;
}

static bool read_file(const File *file, TraceBuilder *builder, Progress progress, Error *err) {
    return tf_import(file, builder, progress, "run_metadata", fill, err);
}

const Reader reader_event_file = {"event_file", event_file_has_profile, read_file};
