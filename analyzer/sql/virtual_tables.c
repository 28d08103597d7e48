/* The rows and columns of `events`, `counters`, `args` and `links`. The first three share one search for events. */
#include "analyzer/sql/virtual.h"

#include "analyzer/base/text.h"
#include "analyzer/sql/budget.h"

static void put_text(sqlite3_context *out, const char *text) { sqlite3_result_text(out, text, -1, SQLITE_TRANSIENT); }

static void put_id(sqlite3_context *out, const Cursor *cursor, uint64_t id) {
    if (id != NO_EVENT)
        sqlite3_result_int64(out, (int64_t)((uint64_t)cursor->host->position << HOST_ID_SHIFT | id));
}

static bool name_is_wanted(const Cursor *cursor, Key key, const char *name) {
    return !cursor->filter.names[key] || text_equal(cursor->filter.names[key], name);
}

static bool track_is_wanted(const Cursor *cursor, const Track *track) {
    Bounds time = cursor->filter.bounds[KEY_TIME];
    return (!cursor->only_counters || track->role == TRACK_COUNTERS) &&
           span_touches(track->span, (Span){time.least, time.most}) &&
           name_is_wanted(cursor, KEY_THREAD, track->name) &&
           name_is_wanted(cursor, KEY_PROCESS, cursor->trace->processes.items[track->process].name);
}

static int64_t track_last_id(const Track *track) { return (int64_t)(track->first_id + track->count) - 1; }

/* An event's children follow it on its track, and start before it ends. */
static bool narrow_to_children(Cursor *cursor, int64_t parent_id, Error *err) {
    const Event *parent;
    if (!scan_find(cursor->scan, cursor->trace, (uint64_t)parent_id, &parent, err))
        return false;
    cursor->ids.least = max_i64(cursor->ids.least, parent_id + 1);
    cursor->ids.most =
        parent ? min_i64(cursor->ids.most, track_last_id(&cursor->trace->tracks.items[parent->track])) : -1;
    if (parent)
        cursor->last_start_ps = min_i64(cursor->last_start_ps, parent->start_ps + parent->dur_ps);
    return true;
}

static bool events_start(Cursor *cursor, Error *err) {
    if (!cursor->scan)
        cursor->scan = scan_new(err);
    if (!cursor->scan)
        return false;
    Bounds parents = cursor_host_ids(cursor, KEY_PARENT);
    cursor->ids = cursor_host_ids(cursor, KEY_ID);
    cursor->last_start_ps = cursor->filter.bounds[KEY_TIME].most;
    cursor->next_track = 0;
    cursor->in_track = false;
    cursor->args = NULL;
    if (parents.least == parents.most && !narrow_to_children(cursor, parents.least, err))
        return false;
    cursor->by_id = cursor->ids.least > 0 || cursor->ids.most < ((int64_t)1 << HOST_ID_SHIFT) - 1;
    return true;
}

static bool next_by_id(Cursor *cursor, Error *err) {
    while (cursor->ids.least <= cursor->ids.most) {
        if (!scan_find(cursor->scan, cursor->trace, (uint64_t)cursor->ids.least++, &cursor->event, err))
            return false;
        if (!cursor->event)
            return true;
        const Track *track = &cursor->trace->tracks.items[cursor->event->track];
        if (cursor->event->start_ps <= cursor->last_start_ps && track_is_wanted(cursor, track))
            return true;
        cursor->ids.least = track_last_id(track) + 1;
    }
    cursor->event = NULL;
    return true;
}

static bool next_by_track(Cursor *cursor, Error *err) {
    Bounds time = cursor->filter.bounds[KEY_TIME];
    for (cursor->event = NULL;; cursor->next_track++) {
        if (cursor->in_track && !scan_next(cursor->scan, &cursor->event, err))
            return false;
        if (cursor->event || cursor->next_track == cursor->trace->tracks.count)
            return true;
        ScanQuery query = {
            .track = (uint32_t)cursor->next_track, .window = {time.least, time.most}, .with_hidden = true};
        cursor->in_track = track_is_wanted(cursor, &cursor->trace->tracks.items[query.track]);
        if (cursor->in_track)
            scan_start(cursor->scan, cursor->trace, query);
    }
}

static bool events_next(Cursor *cursor, bool *found, Error *err) {
    bool ok = cursor->by_id ? next_by_id(cursor, err) : next_by_track(cursor, err);
    *found = cursor->event != NULL;
    return ok;
}

static bool counters_start(Cursor *cursor, Error *err) {
    cursor->only_counters = true;
    return events_start(cursor, err);
}

static bool args_next(Cursor *cursor, bool *found, Error *err) {
    *found = true;
    for (cursor->arg++; !cursor->args || cursor->arg >= cursor->args->count; cursor->arg = 0) {
        if (!events_next(cursor, found, err))
            return false;
        if (!*found)
            return true;
        if (!cursor->arg_reader)
            cursor->arg_reader =
                arg_reader_open(cursor->host->file->path, cursor->host->fingerprint, cursor->trace, err);
        if (!cursor->arg_reader || !arg_reader_read(cursor->arg_reader, cursor->event, &cursor->args, err))
            return false;
    }
    return true;
}

static uint64_t wanted_end(const Cursor *cursor, Key key) {
    Bounds ids = cursor_host_ids(cursor, key);
    return ids.least == ids.most ? (uint64_t)ids.least : NO_EVENT;
}

static bool links_start(Cursor *cursor, Error *err) {
    if (!cursor->link_scan)
        cursor->link_scan = link_scan_new(err);
    if (cursor->link_scan)
        link_scan_start(cursor->link_scan, cursor->trace,
                        (Link){wanted_end(cursor, KEY_FROM), wanted_end(cursor, KEY_TO)});
    return cursor->link_scan != NULL;
}

static bool links_next(Cursor *cursor, bool *found, Error *err) {
    bool ok = link_scan_next(cursor->link_scan, &cursor->link, err);
    *found = cursor->link != NULL;
    return ok;
}

static void put_arg(sqlite3_context *out, const Arg *arg) {
    char digits[24];
    if (arg->kind == ARG_TEXT)
        put_text(out, arg->text);
    else if (arg->kind == ARG_DOUBLE)
        sqlite3_result_double(out, arg->real);
    else if (arg->kind == ARG_BYTES)
        sqlite3_result_blob64(out, arg->bytes.size ? (const void *)arg->bytes.data : "", arg->bytes.size,
                              SQLITE_TRANSIENT);
    else if (arg->kind == ARG_INT || arg->natural <= INT64_MAX)
        sqlite3_result_int64(out, arg->integer);
    else /* Usually an id, which a double would round. */
        put_text(out, sqlite3_snprintf(sizeof digits, digits, "%llu", (unsigned long long)arg->natural));
}

static bool put_label(Cursor *cursor, sqlite3_context *out, Error *err) {
    cursor->label.size = 0;
    Budget *budget = budget_swap(NULL); /* The index is not this statement's. */
    bool ok = index_event_label(cursor->lease->index, cursor->event, &cursor->label, err);
    budget_swap(budget);
    if (!ok)
        return false;
    put_text(out, buffer_text(&cursor->label));
    return !cursor->label.failed || error_memory(err);
}

static const char *event_text(const Cursor *cursor, Field field) {
    const Track *track = &cursor->trace->tracks.items[cursor->event->track];
    const Process *process = &cursor->trace->processes.items[track->process];
    const EventType *type = &cursor->trace->types.items[cursor->event->type];
    switch (field) {
    case FIELD_PROCESS:
        return process->name;
    case FIELD_THREAD:
        return track->name;
    case FIELD_SIDE:
        return side_name(process_side(process));
    case FIELD_KIND:
        return event_kind_name(type->kind);
    case FIELD_CATEGORY:
        return type->category;
    case FIELD_UNIT:
        return type->value_name;
    default:
        return *type->name ? type->name : type->display_name;
    }
}

static int64_t event_number(const Cursor *cursor, Field field) {
    const Event *event = cursor->event;
    switch (field) {
    case FIELD_START:
        return event->start_ps;
    case FIELD_DURATION:
        return event->dur_ps;
    case FIELD_SELF:
        return event->self_ps;
    case FIELD_DEPTH:
        return event->depth;
    case FIELD_STEP:
        return event->step_id;
    default:
        return cursor->trace->tracks.items[event->track].derived;
    }
}

bool cursor_read(Cursor *cursor, Field field, sqlite3_context *out, Error *err) {
    switch (field) {
    case FIELD_ID:
    case FIELD_PARENT:
        put_id(out, cursor, field == FIELD_ID ? cursor->event->id : cursor->event->parent_id);
        return true;
    case FIELD_FROM:
    case FIELD_TO:
        put_id(out, cursor, field == FIELD_FROM ? cursor->link->from_id : cursor->link->to_id);
        return true;
    case FIELD_HOST:
        put_text(out, cursor->host->file->name);
        return true;
    case FIELD_LABEL:
        return put_label(cursor, out, err);
    case FIELD_COUNTER:
        sqlite3_result_double(out, event_counter_value(cursor->event));
        return true;
    case FIELD_ARG_KEY:
        put_text(out, cursor->args->items[cursor->arg].key);
        return true;
    case FIELD_ARG_VALUE:
        put_arg(out, &cursor->args->items[cursor->arg]);
        return true;
    default:
        if (field < FIELD_START)
            put_text(out, event_text(cursor, field));
        else if (field != FIELD_STEP || cursor->event->step_id != NO_STEP)
            sqlite3_result_int64(out, event_number(cursor, field));
        return true;
    }
}

static const VirtualColumn event_columns[] = {
    {"id INTEGER", FIELD_ID, KEY_ID},
    {"parent_id INTEGER", FIELD_PARENT, KEY_PARENT},
    {"host TEXT", FIELD_HOST, KEY_HOST},
    {"process TEXT", FIELD_PROCESS, KEY_PROCESS},
    {"thread TEXT", FIELD_THREAD, KEY_THREAD},
    {"side TEXT", FIELD_SIDE, KEY_NONE},
    {"kind TEXT", FIELD_KIND, KEY_NONE},
    {"name TEXT", FIELD_NAME, KEY_NONE},
    {"start_ps INTEGER", FIELD_START, KEY_TIME},
    {"dur_ps INTEGER", FIELD_DURATION, KEY_NONE},
    {"self_ps INTEGER", FIELD_SELF, KEY_NONE},
    {"depth INTEGER", FIELD_DEPTH, KEY_NONE},
    {"step_id INTEGER", FIELD_STEP, KEY_NONE},
    {"derived INTEGER", FIELD_DERIVED, KEY_NONE},
    {"label TEXT", FIELD_LABEL, KEY_NONE},
    {"category TEXT", FIELD_CATEGORY, KEY_NONE},
    {0},
};

static const VirtualColumn counter_columns[] = {
    {"host TEXT", FIELD_HOST, KEY_HOST},     {"process TEXT", FIELD_PROCESS, KEY_PROCESS},
    {"name TEXT", FIELD_NAME, KEY_NONE},     {"time_ps INTEGER", FIELD_START, KEY_TIME},
    {"value REAL", FIELD_COUNTER, KEY_NONE}, {"unit TEXT", FIELD_UNIT, KEY_NONE},
    {"event_id INTEGER", FIELD_ID, KEY_ID},  {0},
};

static const VirtualColumn arg_columns[] = {
    {"event_id INTEGER", FIELD_ID, KEY_ID},
    {"key TEXT", FIELD_ARG_KEY, KEY_NONE},
    {"value", FIELD_ARG_VALUE, KEY_NONE},
    {0},
};

static const VirtualColumn link_columns[] = {
    {"from_id INTEGER", FIELD_FROM, KEY_FROM},
    {"to_id INTEGER", FIELD_TO, KEY_TO},
    {0},
};

const VirtualTable virtual_tables[] = {
    {"events", event_columns, "id", events_start, events_next},
    {"args", arg_columns, "event_id, key", events_start, args_next},
    {"links", link_columns, "from_id, to_id", links_start, links_next},
    {"counters", counter_columns, "event_id", counters_start, events_next},
    {0},
};
