#include "analyzer/ingest/tf_import.h"

#include <ctype.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <stdio.h>

#include "analyzer/base/text.h"

enum { PROGRESS_BYTES = 1 << 20, LARGE_FIELD_BYTES = 1 << 20 };

static bool report_cut(TfImport *import, Error *err) {
    if (import->cut_offset < 0)
        return true;
    if (!import->run_count && !import->graph->nodes.count)
        return error_at(err, ERROR_TRUNCATED, import->cut_offset,
                        "the file ends before its first profile does; it is cut off, or is still being written");
    const char *message =
        builder_printf(import->pile.builder,
                       "The file is cut off, or is still being written: what starts at byte %" PRId64 " is left out.",
                       import->cut_offset);
    return (message || error_memory(err)) && builder_report(import->pile.builder, ISSUE_CUT_OFF, 1, message, err);
}

bool tf_import(const File *file, TraceBuilder *builder, Progress progress, const char *format,
               bool (*fill)(TfImport *import, Error *err), Error *err) {
    TfImport import = {.wire.file = file, .graph = &builder->graph, .progress = progress, .cut_offset = -1};
    pile_init(&import.pile, builder);
    bool ok = fill(&import, err) && report_cut(&import, err) && tf_advance(&import, file->size, err) &&
              pile_finish(&import.pile, format, progress, err);
    pile_free(&import.pile);
    wire_file_free(&import.wire);
    map_free(&import.numbered_steps);
    arena_free(&import.scratch);
    return ok;
}

bool tf_advance(TfImport *import, uint64_t offset, Error *err) {
    if (offset < min_size(import->reported_bytes + PROGRESS_BYTES, import->wire.file->size))
        return true;
    uint64_t bytes = offset - import->reported_bytes;
    import->reported_bytes = offset;
    return progress_advance(import->progress, bytes, err);
}

static bool next_field(TfImport *import, Extent *message, FileField *field, bool *is_whole, Error *err) {
    *is_whole = wire_file_next(&import->wire, message, field, err);
    if (*is_whole)
        return true;
    if (err->kind != ERROR_TRUNCATED)
        return false;
    import->cut_offset = max_i64(import->cut_offset, (int64_t)field->offset);
    message->begin = message->end;
    return true;
}

bool tf_next(TfImport *import, Extent *message, FileField *field, Error *err) {
    bool is_whole;
    return next_field(import, message, field, &is_whole, err);
}

bool tf_find(TfImport *import, Extent message, uint64_t tag, FileField *field, Error *err) {
    while (message.begin < message.end) {
        if (!tf_next(import, &message, field, err))
            return false;
        if (field->tag == tag)
            return true;
    }
    *field = (FileField){0};
    return true;
}

bool tf_find_bytes(TfImport *import, Extent message, const uint32_t *path, size_t count, Bytes *bytes, Error *err) {
    FileField field = {.payload = message};
    *bytes = text_bytes("");
    for (size_t i = 0; i < count; i++)
        if (!tf_find(import, field.payload, BYTES_FIELD(path[i]), &field, err))
            return false;
    return field.payload.begin == field.payload.end || wire_file_read(&import->wire, field.payload, bytes, err);
}

bool tf_each_part(TfImport *import, Extent message, uint32_t number, TfPartVisitor *visit, void *context, Error *err) {
    bool ok = true;
    for (FileField field; ok && message.begin < message.end;)
        ok = tf_next(import, &message, &field, err) &&
             (field.tag != BYTES_FIELD(number) || visit(context, field.payload, err));
    return ok;
}

static bool copy_without_tensors(TfImport *import, Extent message, uint32_t attributes, ByteArray *copy, Error *err) {
    for (FileField field; message.begin < message.end;) {
        Bytes bytes;
        if (!tf_next(import, &message, &field, err))
            return false;
        if (field.tag == BYTES_FIELD(attributes) && field.value > LARGE_FIELD_BYTES)
            continue;
        if (!wire_file_read(&import->wire, (Extent){field.offset, field.payload.end}, &bytes, err) ||
            !array_append(copy, bytes.data, bytes.size, err))
            return false;
    }
    return true;
}

static bool visit_message(TfImport *import, Extent extent, const TfMessages *messages, void *context, Error *err) {
    ByteArray copy = {0};
    Bytes bytes;
    bool ok;
    if (messages->attributes && extent.end - extent.begin > LARGE_FIELD_BYTES) {
        ok = copy_without_tensors(import, extent, messages->attributes, &copy, err);
        bytes = (Bytes){copy.items, copy.count};
    } else {
        ok = wire_file_read(&import->wire, extent, &bytes, err);
    }
    const void *message = ok ? unpack_message(&import->scratch, messages->descriptor, bytes, extent.begin, err) : NULL;
    ok = message && messages->visit(context, message, err);
    arena_free(&import->scratch);
    array_free(&copy);
    return ok;
}

bool tf_each_message(TfImport *import, Extent message, TfMessages messages, void *context, Error *err) {
    bool ok = true, is_whole;
    for (FileField field; ok && message.begin < message.end;)
        ok = next_field(import, &message, &field, &is_whole, err) &&
             (!is_whole || field.tag != BYTES_FIELD(messages.number) ||
              (visit_message(import, field.payload, &messages, context, err) && tf_advance(import, field.offset, err)));
    return ok;
}

bool tf_thread(TfImport *import, Bytes device, uint32_t thread_id, uint32_t *thread, Error *err) {
    Pile *pile = &import->pile;
    char tid[16];
    snprintf(tid, sizeof tid, "%" PRIu32, thread_id);
    if (!pile_thread(pile, device, text_bytes(tid), LANE_THREAD, thread, err))
        return false;
    PileProcess *process = &pile->processes.items[pile->threads.items[*thread].process];
    process->name = process->pid;
    return true;
}

bool tf_add_run(TfImport *import, const TfRun *run, Error *err) {
    Arg args[7] = {{"name", ARG_TEXT, .text = run->name},
                   {"op", ARG_TEXT, .text = run->type},
                   {"group_id", ARG_INT, .integer = run->step_id},
                   {"step_num", ARG_INT, .integer = run->step_num}};
    size_t count = 4;
    if (run->inputs && *run->inputs)
        args[count++] = (Arg){"inputs", ARG_TEXT, .text = run->inputs};
    if (run->requested_bytes)
        args[count++] = (Arg){"requested_bytes", ARG_INT, .integer = run->requested_bytes};
    if (run->output_bytes)
        args[count++] = (Arg){"output_bytes", ARG_INT, .integer = run->output_bytes};
    /* One label tells the dialect a step's number. If all did, there would be one for each node in each step. */
    uint64_t key = (uint64_t)run->thread << 32 | (uint32_t)run->step_id;
    bool tells =
        run->start_ns != PILE_NO_TIME && run->dur_ps >= 0 && map_get(&import->numbered_steps, key) == MAP_MISSING;
    PileSlice slice = {run->thread, run->type, "Op",  {run->start_ns, 0},
                       run->dur_ps, args,      count, (uint64_t)!tells << KEY_STEP_NUM};
    import->run_count++;
    return pile_add_slice(&import->pile, &slice, err) && (!tells || map_put(&import->numbered_steps, key, 0, err));
}

const char *tf_type_from_name(const char *name) {
    /* The names that sessions, Grappler and the MKL rewrites give to the nodes that they add. */
    static const struct {
        const char *pattern, *type;
    } generated[] = {
        {"_arg_*", "_Arg"},
        {"_retval_*", "_Retval"},
        {"_recv_*", "_Recv"},
        {"_send_*", "_Send"},
        {"*__cf__[0-9]*[0-9]", "Const"},
        {"*__cf__[0-9]", "Const"},
        {"ConstantFolding/*-folded*", "Const"},
        {"ConstantFolding/*-matshapes-*", "Const"},
        {"ConstantFolding/*-bcastargs-*", "Const"},
        {"ConstantFoldingCtrl/*", "Identity"},
        {"*-TransposeN[CH]*-LayoutOptimizer", "Transpose"},
        {"DMT/_*", "Const"},
        {"Mkl2Tf/_*", "_MklToTf"},
        {"MklInputConversion/_*", "_MklInputConversion"},
    };
    for (size_t i = 0; i < COUNT_OF(generated); i++)
        if (fnmatch(generated[i].pattern, name, 0) == 0)
            return generated[i].type;
    /* An op that nobody named, or that ran eagerly, is called by its type. */
    const char *end = name;
    while (isalnum((uint8_t)*end))
        end++;
    return isupper((uint8_t)*name) && !*end ? name : "unknown";
}
