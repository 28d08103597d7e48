/* The route api/event: one event in full. */
#include <inttypes.h>
#include <math.h>

#include "analyzer/store/index_lookups.h"
#include "analyzer/timeline/related.h"
#include "http/api/api.h"
#include "http/api/json.h"
#include "http/api/timeline.h"

enum { MOST_SHOWN_BYTES = 256 };

static void write_bytes(Buffer *out, Bytes bytes) {
    buffer_putc(out, '"');
    for (size_t i = 0; i < min_size(bytes.size, MOST_SHOWN_BYTES); i++)
        buffer_printf(out, "%02x", bytes.data[i]);
    if (bytes.size > MOST_SHOWN_BYTES)
        buffer_printf(out, "... (%zu bytes)", bytes.size);
    buffer_putc(out, '"');
}

static void write_value(Buffer *out, const Arg *arg) {
    if (arg->kind == ARG_TEXT)
        buffer_json_string(out, arg->text);
    else if (arg->kind == ARG_BYTES)
        write_bytes(out, arg->bytes);
    else if (arg->kind == ARG_DOUBLE && isfinite(arg->real))
        json_real(out, arg->real);
    else if (arg->kind == ARG_DOUBLE)
        buffer_json_string(out, isnan(arg->real) ? "NaN" : arg->real > 0 ? "Infinity" : "-Infinity");
    else if (arg->kind == ARG_UINT && arg->natural > INT64_MAX)
        buffer_printf(out, "\"%" PRIu64 "\"", arg->natural);
    else
        json_integer(out, arg->integer);
}

/* The rest of the answer needs no source, so trouble with it is only a warning. */
static void write_args(Buffer *out, View *view, const Event *event) {
    const ArgList *args;
    Error failure;
    bool ok = view_args(view, event, &args, &failure);
    buffer_puts(out, ",\"args\":[");
    for (size_t i = 0; ok && i < args->count; i++) {
        json_put_text(out, i ? ",[" : "[", args->items[i].key);
        buffer_putc(out, ',');
        write_value(out, &args->items[i]);
        buffer_putc(out, ']');
    }
    buffer_puts(out, "],\"warnings\":[");
    if (!ok)
        buffer_json_string(out, failure.message);
    buffer_putc(out, ']');
}

static bool write_object(void *context, sqlite3_stmt *row, Error *err) {
    (void)err;
    buffer_putc(context, '{');
    json_row(context, row, true);
    buffer_putc(context, '}');
    return true;
}

static bool write_only_column(void *context, sqlite3_stmt *row, Error *err) {
    (void)err;
    json_row(context, row, false);
    return true;
}

/* Ends a member whose value a lookup may have written. */
static bool or_null(Buffer *out) {
    if (!out->failed && out->data[out->size - 1] == ':')
        buffer_puts(out, "null");
    return true;
}

static bool write_statistics(Buffer *out, View *view, const Event *event, Error *err) {
    Index *index = view->lease->index;
    buffer_puts(out, ",\"step_id\":");
    if (event->step_id != NO_STEP)
        json_integer(out, event->step_id);
    or_null(out);
    buffer_puts(out, ",\"step_num\":");
    bool ok = (event->step_id == NO_STEP || lookup_step_num(index, event->step_id, write_only_column, out, err)) &&
              or_null(out);
    buffer_puts(out, ",\"op\":");
    ok = ok && lookup_op(index, event->type, write_object, out, err) && or_null(out);
    buffer_puts(out, ",\"same_name\":");
    return ok && lookup_same_name(index, view->trace, event->type, write_object, out, err) && or_null(out);
}

static bool write_linked(Buffer *out, View *view, const char *name, const LinkedEvents *linked, Error *err) {
    buffer_printf(out, ",\"%s_count\":%" PRIu64 ",\"%ss\":[", name, linked->count, name);
    for (size_t i = 0; i < linked->events.count; i++)
        if (!timeline_reference(out, i ? "," : "", view, &linked->events.items[i], err))
            return false;
    buffer_putc(out, ']');
    return true;
}

static bool write_event(Buffer *out, View *view, const Related *related, Error *err) {
    const Event *event = &related->event;
    json_put_text(out, "{\"name\":", view_type(view, event)->name);
    json_put_text(out, ",\"kind\":", event_kind_name(view_type(view, event)->kind));
    json_put_text(out, ",\"category\":", view_type(view, event)->category);
    json_put_integer(out, ",\"self_ps\":", event->self_ps);
    write_args(out, view, event);
    buffer_putc(out, ',');
    bool ok = timeline_reference_members(out, view, event, err) && write_statistics(out, view, event, err) &&
              timeline_reference(out, ",\"parent\":", view, &related->parent, err) &&
              write_linked(out, view, "cause", &related->causes, err) &&
              write_linked(out, view, "effect", &related->effects, err);
    buffer_putc(out, '}');
    return ok;
}

static bool answer(const Request *request, View *view, Reply *reply, Error *err) {
    int64_t id;
    Related related = {0};
    bool ok = timeline_integer(request, "id", 0, INT64_MAX, &id, err) &&
              related_find(view->trace, (uint64_t)id, &related, err) &&
              write_event(reply_body(reply), view, &related, err);
    related_free(&related);
    return ok;
}

bool api_event(const Request *request, Reply *reply, Error *err) {
    return timeline_answer(request, answer, reply, err);
}
