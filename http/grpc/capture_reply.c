#include "http/grpc/capture_reply.h"

#include "analyzer/base/text.h"
#include "analyzer/base/wire.h"
#include "analyzer/ingest/discover_formats.h"

enum { FIXED_PIECES = 2, MOST_FILES = 64, MOST_NAME_BYTES = 100 };
enum {
    TAG_ENCODED_TRACE = WIRE_TAG(3, WIRE_BYTES),
    TAG_TOOL_DATA = WIRE_TAG(6, WIRE_BYTES),
    TAG_EMPTY_TRACE = WIRE_TAG(7, WIRE_VARINT),
    TAG_XSPACE = WIRE_TAG(8, WIRE_BYTES),
    TAG_TOOL_NAME = WIRE_TAG(1, WIRE_BYTES),
    TAG_TOOL_BYTES = WIRE_TAG(2, WIRE_BYTES),
};

typedef struct {
    Bytes suffix, data;
} Piece;

typedef struct {
    Piece pieces[FIXED_PIECES + MOST_FILES]; /* The XSpace, the Trace of TensorFlow 1, and the tools' data. */
    size_t count;
    bool is_empty;
    size_t refused_count;
    Bytes first_refused;
} Contents;

static void refuse(Contents *contents, Bytes name) {
    if (!contents->refused_count++)
        contents->first_refused = name;
}

static bool read_tool_data(Bytes message, Contents *contents) {
    Piece piece = {.suffix = text_bytes("")};
    for (WireField field; message.size;) {
        if (!wire_next(&message, &field))
            return false;
        if (field.tag == TAG_TOOL_NAME)
            piece.suffix = wire_bytes(&field);
        if (field.tag == TAG_TOOL_BYTES)
            piece.data = wire_bytes(&field);
    }
    if (capture_name_is_plain(piece.suffix, MOST_NAME_BYTES) && contents->count < COUNT_OF(contents->pieces))
        contents->pieces[contents->count++] = piece;
    else
        refuse(contents, piece.suffix);
    return true;
}

static bool read_contents(Bytes reply, Contents *contents) {
    *contents = (Contents){.pieces = {{.suffix = text_bytes("xplane.pb")}, {.suffix = text_bytes("trace")}},
                           .count = FIXED_PIECES};
    for (WireField field; reply.size;) {
        if (!wire_next(&reply, &field) || (field.tag == TAG_TOOL_DATA && !read_tool_data(wire_bytes(&field), contents)))
            return false;
        if (field.tag == TAG_XSPACE || field.tag == TAG_ENCODED_TRACE)
            contents->pieces[field.tag == TAG_ENCODED_TRACE].data = wire_bytes(&field);
        if (field.tag == TAG_EMPTY_TRACE)
            contents->is_empty = field.value;
    }
    contents->is_empty |= contents->pieces->data.data && !contents->pieces->data.size;
    return true;
}

/* Whether it has a trace, or a tool's finished result. */
static bool is_worth_a_run(const Contents *contents, const Outcome *outcome) {
    for (const Piece *piece = contents->pieces; piece < contents->pieces + contents->count; piece++) {
        const FileFormat *format = file_format_of(outcome_file(outcome, piece->suffix).text);
        if (piece->data.size && format && format->role <= FILE_RESULT)
            return true;
    }
    return false;
}

static void explain_no_trace(const Contents *contents, Outcome *outcome) {
    size_t count = contents->count - FIXED_PIECES + contents->refused_count;
    Bytes name = contents->count > FIXED_PIECES ? contents->pieces[FIXED_PIECES].suffix : contents->first_refused;
    if (count)
        outcome_set(outcome, OUTCOME_FAILED, "it sent no trace, only files that are unknown or badly named: '%.*s'%s",
                    (int)min_size(name.size, MOST_NAME_BYTES), (const char *)name.data, count > 1 ? " and more" : "");
    else
        outcome_set(outcome, OUTCOME_ELSEWHERE, "%s", ""); /* TensorFlow 2.19 ignores emit_xspace. */
}

/* Of two pieces with one name the first stays. After a failure none does. */
static bool write_pieces(Contents *contents, const CaptureFolder *folder, const atomic_bool *is_cancelled,
                         const Outcome *outcome, Error *err) {
    for (Piece *piece = contents->pieces; piece < contents->pieces + contents->count; piece++) {
        OutcomeFile file = outcome_file(outcome, piece->suffix);
        if (!piece->data.size || (piece > contents->pieces && capture_folder_has(folder, file.text)) ||
            capture_folder_write(folder, file.text, piece->data, is_cancelled, err))
            continue;
        while (piece > contents->pieces)
            capture_folder_remove(folder, outcome_file(outcome, (--piece)->suffix).text);
        return false;
    }
    return true;
}

void capture_reply_save(Bytes reply, const CaptureFolder *folder, const atomic_bool *is_cancelled, Outcome *outcome) {
    Contents contents;
    Error err;
    if (!read_contents(reply, &contents))
        outcome_set(outcome, OUTCOME_FAILED, "its reply is no ProfileResponse");
    else if (contents.is_empty)
        outcome_set(outcome, OUTCOME_IDLE, "%s", "");
    else if (!is_worth_a_run(&contents, outcome) && !capture_folder_has(folder, outcome_xspace_file(outcome).text))
        explain_no_trace(&contents, outcome);
    else if (!write_pieces(&contents, folder, is_cancelled, outcome, &err))
        outcome_set(outcome, OUTCOME_FAILED, "%s", err.message);
    else if (contents.refused_count)
        outcome_set(outcome, OUTCOME_SAVED,
                    "refused %zu of the files that it sent, first '%.*s'; a name must be plain, "
                    "and a job may send %d",
                    contents.refused_count, (int)min_size(contents.first_refused.size, MOST_NAME_BYTES),
                    (const char *)contents.first_refused.data, MOST_FILES);
    else
        outcome_set(outcome, OUTCOME_SAVED, "%s", "");
}
