#include "http/plugin/view.h"

#include <stdlib.h>

#include "analyzer/base/text.h"
#include "analyzer/model/issue.h"
#include "http/plugin/trace_json.h"

static bool load(View *view, LayoutStyle style, uint64_t first_pid, Error *err) {
    view->info = index_info(view->lease->index);
    view->groups = index_source_groups(view->lease->index);
    view->trace = index_trace(view->lease->index, err);
    if (!view->trace || !layout_build(&view->layout, view->trace, style, first_pid, err))
        return false;
    view->label_places = calloc(view->trace->types.count + 1, sizeof *view->label_places);
    return view->label_places || error_memory(err);
}

bool view_open(View *view, Cache *cache, const HostFile *file, Progress progress, LayoutStyle style, uint64_t first_pid,
               Error *err) {
    for (bool rebuilt = false;; rebuilt = true) {
        *view = (View){.cache = cache, .file = file, .lease = cache_acquire(cache, file, progress, err)};
        if (!view->lease)
            return false;
        if (load(view, style, first_pid, err))
            return true;
        view_close(view, err);
        cache_note_failure(cache, err);
        if (rebuilt || err->kind != ERROR_BAD_INDEX)
            return false;
    }
}

void view_close(View *view, const Error *failure) {
    if (view->arg_reader)
        arg_reader_close(view->arg_reader);
    buffer_free(&view->labels);
    buffer_free(&view->plain_label);
    buffer_free(&view->step_label);
    free(view->label_places);
    layout_free(&view->layout);
    if (failure && failure->kind == ERROR_BAD_INDEX)
        cache_discard(view->cache, view->lease);
    cache_release(view->cache, view->lease);
}

bool view_plain_label(View *view, const Event *event, const char **label, Error *err) {
    view->plain_label.size = 0;
    if (!index_event_label(view->lease->index, event, &view->plain_label, err))
        return false;
    *label = buffer_text(&view->plain_label);
    return !view->plain_label.failed || error_memory(err);
}

bool view_make_label(View *view, const Event *event, Bytes *label, Error *err) {
    const char *plain;
    if (!view_plain_label(view, event, &plain, err))
        return false;
    bool varies = view_type(view, event)->flags & TYPE_NAMED_ROOT;
    view->step_label.size = 0;
    Buffer *out = varies ? &view->step_label : &view->labels;
    size_t offset = out->size;
    buffer_json_string(out, plain);
    if (out->failed)
        return error_memory(err);
    *label = (Bytes){(const uint8_t *)out->data + offset, out->size - offset};
    if (!varies)
        view->label_places[event->type] = (LabelPlace){offset, label->size};
    return true;
}

bool view_root_name(View *view, const Event *event, const char **name, Error *err) {
    const EventType *type = view_type(view, event);
    *name = type->step_name;
    if (!(type->flags & TYPE_NAMED_ROOT) || event->step_id == NO_STEP)
        return true;
    const char *label;
    if (!view_plain_label(view, event, &label, err))
        return false;
    if (!text_equal(label, type_label(type)))
        *name = label;
    return true;
}

bool view_args(View *view, const Event *event, const ArgList **args, Error *err) {
    if (!view->arg_reader)
        view->arg_reader = arg_reader_open(view->file->path, view->lease->fingerprint, view->trace, err);
    return (view->arg_reader && arg_reader_read(view->arg_reader, event, args, err)) ||
           error_context(err, "%s", view->file->path);
}

static bool read_table(View *view, const char *name, IndexRowVisitor *visit, void *context, Error *err) {
    const IndexTable *table = index_tables;
    while (!text_equal(table->name, name))
        table++;
    return index_read_table(view->lease->index, table, NULL, visit, context, err);
}

typedef struct {
    int32_t step_id;
    Buffer *out;
} StepSink;

static bool add_step_name(void *context, sqlite3_stmt *row, Error *err) {
    enum { ID_COLUMN = 0, NAME_COLUMN = 2 };
    const StepSink *sink = context;
    if (sqlite3_column_int64(row, ID_COLUMN) != sink->step_id)
        return true;
    const char *name = (const char *)sqlite3_column_text(row, NAME_COLUMN);
    buffer_json_string(sink->out, name ? name : "");
    return !sink->out->failed || error_memory(err);
}

bool view_name_step(View *view, int32_t step_id, Buffer *out, Error *err) {
    StepSink sink = {step_id, out};
    return step_id == NO_STEP || view->groups->are_replaced || read_table(view, "steps", add_step_name, &sink, err);
}

typedef struct {
    const char *host;
    Buffer *warnings;
    bool shows_inferred_steps;
} IssueSink;

static bool add_issue(void *context, sqlite3_stmt *row, Error *err) {
    enum { KIND_COLUMN = 0, MESSAGE_COLUMN = 2 };
    const IssueSink *sink = context;
    const char *message = (const char *)sqlite3_column_text(row, MESSAGE_COLUMN);
    const char *kind = (const char *)sqlite3_column_text(row, KIND_COLUMN);
    if (!kind || (issue_needs_warning(kind) &&
                  (sink->shows_inferred_steps || !text_equal(kind, issue_kind_name(ISSUE_INFERRED_STEPS)))))
        trace_json_warning(sink->warnings, sink->host, message ? message : "");
    return !sink->warnings->failed || error_memory(err);
}

bool view_add_warnings(View *view, Buffer *warnings, Error *err) {
    IssueSink sink = {view->file->name, warnings, false};
    return read_table(view, "import_issues", add_issue, &sink, err);
}

bool view_add_own_warnings(View *view, Buffer *warnings, Error *err) {
    IssueSink sink = {view->file->name, warnings, true};
    return read_table(view, "import_issues", add_issue, &sink, err);
}
