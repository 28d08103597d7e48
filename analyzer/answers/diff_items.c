#include "analyzer/answers/diff_items.h"

#include "analyzer/answers/diff_names.h"
#include "analyzer/answers/diff_totals.h"
#include "analyzer/base/text.h"
#include "analyzer/store/index_db.h"
#include "analyzer/timeline/scan.h"

/* Finding the event around another may read a chunk, so it is done for those that take this share of the host's time.
 */
#define LEAST_SHARE_FOR_PARENT 0.001

/* One host's turn. */
typedef struct {
    DiffItems *items;
    const DiffHost *host;
    bool is_per_step;
    size_t host_count;
    const Trace *trace;
    TypeTimes times;
    double weights[SIDE_DEVICE + 1]; /* What turns a total into its part of the run's mean. */
    double host_self_ps;
    Map step_by_name; /* A place among the steps, or MANY_STEPS. Empty if names cannot be told to change. */
    Scan *scan;
    Buffer text;
} Reading;

enum { MANY_STEPS = INT32_MAX };

static bool counts(const Reading *reading, size_t type_id) {
    const EventType *type = &reading->trace->types.items[type_id];
    return reading->times.items[type_id].count && type->kind != KIND_SUMMARY && type->kind != KIND_COUNTER &&
           !(type->flags & TYPE_HIDDEN);
}

static bool keep_text(DiffItems *items, const char **text, Error *err) {
    *text = **text ? arena_copy(&items->arena, *text) : "";
    return *text || error_memory(err);
}

/* `seen` has only its names, which are borrowed. */
static bool add_item(Reading *reading, DiffItem seen, const TypeTime *time, Error *err) {
    DiffItems *items = reading->items;
    uint64_t key = hash_mix(hash_mix(seen.shapes, seen.side), seen.kind);
    key = hash_mix_text(hash_mix_text(hash_mix_text(key, seen.name), seen.origin), seen.type);
    uint32_t place = map_get(&items->by_key, key);
    if (place == MAP_MISSING) {
        DiffItem item = seen;
        item.longest_self_ps = -1;
        place = (uint32_t)items->list.count;
        if (!keep_text(items, &item.name, err) || !keep_text(items, &item.origin, err) ||
            !keep_text(items, &item.type, err) || !array_push(&items->list, item, err) ||
            !map_put(&items->by_key, key, place, err))
            return false;
    }
    DiffItem *item = &items->list.items[place];
    item->self_ps += reading->weights[seen.side] * (double)time->self_ps;
    item->occurrences += reading->weights[seen.side] * (double)time->count;
    if (time->longest_self_ps <= item->longest_self_ps)
        return true;
    item->longest_self_ps = time->longest_self_ps;
    item->longest = time->longest;
    item->host = reading->host->host->file->name;
    item->within = seen.within;
    return keep_text(items, &item->within, err);
}

/* A name that only one step has is taken to hold that step's number. */
static const char *steady_name(Reading *reading, const char *name) {
    uint32_t step = map_get(&reading->step_by_name, hash_text(name));
    if (step == MAP_MISSING || step == MANY_STEPS)
        return name;
    reading->text.size = 0;
    name_with_stars(name, &reading->text);
    return buffer_text(&reading->text);
}

static bool find_parent(Reading *reading, const TypeTime *time, const char **name, Error *err) {
    const Event *event = NULL;
    if ((double)time->self_ps < LEAST_SHARE_FOR_PARENT * reading->host_self_ps)
        return true;
    if (!scan_find(reading->scan, reading->trace, time->longest_id, &event, err) ||
        (event && !scan_find(reading->scan, reading->trace, event->parent_id, &event, err)))
        return false;
    *name = event ? reading->trace->types.items[event->type].name : *name;
    return true;
}

static DiffItem item_of(const Trace *trace, const EventType *type) {
    return (DiffItem){process_side(&trace->processes.items[type->process]),
                      type->kind,
                      type->name,
                      .origin = "",
                      .type = "",
                      .within = ""};
}

static bool add_op(Reading *reading, const EventType *type, sqlite3_stmt *row, const TypeTime *time, Error *err) {
    DiffItem op = item_of(reading->trace, type);
    op.kind = KIND_OP;
    op.name = row_text(row, 1);
    op.is_xla = sqlite3_column_int(row, 2);
    if (op.is_xla) {
        op.within = op.origin = row_text(row, 3);
        op.type = row_text(row, 4);
    }
    if (op.is_xla && *type->name == '%') {
        reading->text.size = 0;
        name_without_operands(type->name, &reading->text);
        op.shapes = hash_text(buffer_text(&reading->text));
    }
    return add_item(reading, op, time, err);
}

/* A kernel counts under its own name and under its op's, as in the tables `kernels` and `ops`. */
static bool take_op(void *context, sqlite3_stmt *row, Error *err) {
    Reading *reading = context;
    uint64_t id = (uint64_t)sqlite3_column_int64(row, 0);
    if (id >= reading->times.count || !counts(reading, id))
        return true;
    const EventType *type = &reading->trace->types.items[id];
    TypeTime time = reading->times.items[id];
    reading->times.items[id].count = 0; /* add_others passes over it. */
    DiffItem kernel = item_of(reading->trace, type);
    kernel.within = row_text(row, 1);
    bool has_own_name = kernel.side == SIDE_DEVICE && (kernel.kind == KIND_KERNEL || kernel.kind == KIND_COPY) &&
                        !name_is_from_op(kernel.name, kernel.within);
    return add_op(reading, type, row, &time, err) && (!has_own_name || add_item(reading, kernel, &time, err));
}

static bool add_others(Reading *reading, Error *err) {
    for (size_t id = 0; id < reading->times.count; id++) {
        if (!counts(reading, id))
            continue;
        const TypeTime *time = &reading->times.items[id];
        DiffItem item = item_of(reading->trace, &reading->trace->types.items[id]);
        item.name = item.kind == KIND_KERNEL ? item.name : steady_name(reading, item.name);
        if (!find_parent(reading, time, &item.within, err) || !add_item(reading, item, time, err))
            return false;
    }
    return !reading->text.failed || error_memory(err);
}

static bool note_name(Reading *reading, const char *name, const TypeTime *time, Error *err) {
    uint64_t key = hash_text(name);
    uint32_t known = map_get(&reading->step_by_name, key);
    bool is_one = time->least_step == time->most_step && (known == MAP_MISSING || known == time->least_step);
    return map_put(&reading->step_by_name, key, is_one ? time->least_step : MANY_STEPS, err);
}

/* Sets the weights, and learns which names belong to one step. */
static bool survey(Reading *reading, Error *err) {
    size_t step_count = reading->is_per_step ? reading->host->estimate.count : 1;
    Map devices = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < reading->times.count; i++) {
        const EventType *type = &reading->trace->types.items[i];
        ProcessKind kind = reading->trace->processes.items[type->process].kind;
        if (!counts(reading, i))
            continue;
        reading->host_self_ps += (double)reading->times.items[i].self_ps;
        ok = ((kind != PROCESS_GPU && kind != PROCESS_TPU) || map_put(&devices, type->process, 0, err)) &&
             (step_count < 2 || note_name(reading, type->name, &reading->times.items[i], err));
    }
    reading->weights[SIDE_HOST] = 1 / ((double)step_count * (double)reading->host_count);
    reading->weights[SIDE_DEVICE] = reading->weights[SIDE_HOST] / (double)max_size(devices.count, 1);
    map_free(&devices);
    return ok;
}

static bool read_index(void *context, Index *index, Error *err) {
    Reading *reading = context;
    static const char ops[] = "SELECT type_id, name, is_xla, framework_op, type FROM type_ops WHERE has_self";
    return (reading->trace = index_trace(index, err)) && (reading->scan = scan_new(err)) &&
           diff_totals(reading->trace, reading->is_per_step ? reading->host : NULL, &reading->times, err) &&
           survey(reading, err) && index_select(index, ops, NULL, take_op, reading, err) && add_others(reading, err);
}

static bool read_host(const Run *run, Reading *reading, Error *err) {
    bool ok = diff_read_index(run, reading->host->host, read_index, reading, err);
    scan_free(reading->scan);
    array_free(&reading->times);
    map_free(&reading->step_by_name);
    buffer_free(&reading->text);
    return ok;
}

static bool read_hosts(const DiffRun *run, bool is_per_step, DiffItems *items, Error *err) {
    const DiffHost *first = run->hosts.items, *end = first + run->hosts.count;
    size_t host_count = 0;
    for (const DiffHost *host = first; host < end; host++)
        host_count += !is_per_step || host->estimate.count;
    for (const DiffHost *host = first; host < end; host++)
        if ((!is_per_step || host->estimate.count) &&
            !read_host(run->run,
                       &(Reading){.items = items, .host = host, .is_per_step = is_per_step, .host_count = host_count},
                       err))
            return false;
    return true;
}

bool diff_items_read(const DiffRun *run, bool is_per_step, DiffItems *items, Error *err) {
    /* A damaged index has been discarded, so the next attempt has it rebuilt. */
    for (size_t retries = 0; !read_hosts(run, is_per_step, items, err); retries++) {
        if (err->kind != ERROR_BAD_INDEX || retries == run->hosts.count)
            return false;
        diff_items_free(items);
    }
    return true;
}

void diff_items_free(DiffItems *items) {
    array_free(&items->list);
    map_free(&items->by_key);
    arena_free(&items->arena);
    *items = (DiffItems){0};
}
