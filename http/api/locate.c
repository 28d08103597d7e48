/* The route api/locate: where on the timeline a table's row takes longest. */
#include "analyzer/timeline/locate.h"

#include "analyzer/base/text.h"
#include "analyzer/store/index_lookups.h"
#include "http/api/api.h"
#include "http/api/json.h"
#include "http/api/timeline.h"
#include "http/plugin/selection.h"

static bool read_key(const Request *request, RowKey *key, Error *err) {
    static const char *const kinds[] = {
        [ROW_OP] = "op", [ROW_KERNEL] = "kernel", [ROW_OPERATOR] = "operator", [ROW_SCOPE] = "scope"};
    const char *kind = request_text(request, "kind");
    *key = (RowKey){.kind = ROW_STEP,
                    .name = request_text(request, "name"),
                    .side = request_text(request, "side"),
                    .program_id = request_text(request, "program_id"),
                    .op_name = request_find(request, "op_name"),
                    .max_ps = request_text(request, "max_ps"),
                    .input_shapes = request_find(request, "input_shapes"),
                    .input_types = request_text(request, "input_types"),
                    .step_num = request_text(request, "step_num")};
    for (RowKind i = ROW_OP; i < COUNT_OF(kinds); i++)
        key->kind = text_equal(kind, kinds[i]) ? i : key->kind;
    if (text_equal(kind, "step"))
        return timeline_integer(request, "step_num", INT64_MIN, INT64_MAX, &(int64_t){0}, err);
    if (key->kind == ROW_STEP)
        return error_set(err, ERROR_USAGE, "kind is op, kernel, operator, scope or step, not '%.100s'", kind);
    if (*key->side && !text_equal(key->side, side_name(SIDE_HOST)) && !text_equal(key->side, side_name(SIDE_DEVICE)))
        return error_set(err, ERROR_USAGE, "side is host or device, not '%.100s'", key->side);
    return *key->name || error_set(err, ERROR_USAGE, "name is missing");
}

static bool is_longer(const Longest *a, const Longest *b) {
    if (!a->is_found || !b->is_found)
        return a->is_found;
    return a->is_user_numbered != b->is_user_numbered ? a->is_user_numbered : a->dur_ps > b->dur_ps;
}

/* Replaces the answer so far, if this host has a longer one. */
static bool try_host(View *view, const RowKey *key, Longest *best, Reply *reply, Error *err) {
    Longest longest;
    Event event = {.id = NO_EVENT};
    if (!lookup_longest(view->lease->index, key, &longest, err))
        return false;
    if (!is_longer(&longest, best))
        return true;
    if (key->kind != ROW_STEP) {
        if (!locate_event(view->trace, longest.type, longest.dur_ps, reply_while_wanted(reply), &event, err))
            return false;
        if (event.id == NO_EVENT)
            return true;
        longest.start_ps = event.start_ps;
    }
    *best = longest;
    Buffer *out = reply_body(reply);
    out->size = 0;
    json_put_text(out, "{\"host\":", view->file->name);
    json_put_integer(out, ",\"start_ps\":", longest.start_ps);
    json_put_integer(out, ",\"dur_ps\":", longest.dur_ps);
    bool ok = timeline_reference(out, ",\"event\":", view, &event, err);
    buffer_putc(out, '}');
    return ok;
}

/* A host that cannot be loaded is left out, as it is from the tables. */
bool api_locate(const Request *request, Reply *reply, Error *err) {
    RowKey key;
    Selection selection;
    if (!read_key(request, &key, err) || !selection_read(request, &selection, err) ||
        !selection_index(&selection, request->cache, reply_progress(reply), err))
        return false;
    Longest best = {0};
    bool has_loaded = false;
    for (size_t i = 0; i < selection.count; i++) {
        View view;
        if (!view_open(&view, request->cache, selection.hosts[i], reply_progress(reply), LAYOUT_STREAMING, 0, err))
            continue;
        has_loaded = true;
        bool ok = try_host(&view, &key, &best, reply, err);
        view_close(&view, ok ? NULL : err);
        if (!ok)
            return false;
    }
    return has_loaded &&
           (best.is_found || error_set(err, ERROR_NOT_FOUND, "the timeline has no %s '%.200s'",
                                       request_text(request, "kind"), key.kind == ROW_STEP ? key.step_num : key.name));
}
