#include "analyzer/stats/offload.h"

#include <stdlib.h>

#include "analyzer/base/parallel.h"
#include "analyzer/base/sort.h"
#include "analyzer/base/text.h"
#include "analyzer/model/cursor.h"
#include "analyzer/model/derived_ids.h"
#include "analyzer/stats/derived.h"

enum { MOST_ROWS = DERIVED_LAST_OFFLOAD - DERIVED_FIRST_OFFLOAD + 1 };

/* What a type of op does for a copy. The starts and dones of one name are paired in order. */
typedef struct {
    bool starts;
    uint32_t queue; /* Shared by a start and its done. */
    uint32_t slice_type;
} Part;

typedef struct {
    Slices waiting;
    size_t next;
} Queue;

typedef struct {
    uint32_t process;
    size_t row_count;
    Slices rows[MOST_ROWS];
    int64_t row_ends[MOST_ROWS];
    uint32_t tracks[MOST_ROWS];
} Core;

typedef struct {
    TraceBuilder *builder;
    Part *parts; /* By type, like the next. */
    uint8_t *is_part;
    ARRAY(Queue) queues;
    ARRAY(Core) cores;
} Offload;

static bool slice_before(const Slice *a, const Slice *b) { return span_before(a->span, b->span); }
DEFINE_SORT(sort_slices, Slice, slice_before)

/* Types come in whatever order threads met them, and event ids must not depend on that. */
static bool core_before(const Core *a, const Core *b) { return a->process < b->process; }
DEFINE_SORT(sort_cores, Core, core_before)

/* S(5) in a shape is the host's memory space. */
static bool moves_host_memory(const Trace *trace, const EventType *type) {
    static const char *const copies[] = {"copy-start",
                                         "copy-done",
                                         "dynamic-slice-start",
                                         "dynamic-slice-done",
                                         "dynamic-update-slice-start",
                                         "dynamic-update-slice-done",
                                         NULL};
    return trace->processes.items[type->process].kind == PROCESS_TPU && !(type->flags & TYPE_ASYNC) &&
           text_any(type->display_name, text_contains, copies) && text_contains(type->name, "S(5)");
}

/* "copy-start.2" and "copy-done.2" make "offload-copy.2". */
static bool describe_part(Offload *offload, Map *queue_by_name, size_t index, Error *err) {
    EventType source = offload->builder->trace.types.items[index];
    const char *op = source.display_name, *start = strstr(op, "-start"), *dot = strrchr(op, '.');
    const char *label = builder_printf(offload->builder, "offload-%.*s.%s",
                                       (int)((start ? start : strstr(op, "-done")) - op), op, dot ? dot + 1 : "0");
    if (!label)
        return error_memory(err);
    uint64_t key = hash_mix(source.process, hash_bytes(label, strlen(label)));
    Part *part = &offload->parts[index];
    *part = (Part){.starts = start != NULL, .queue = map_get(queue_by_name, key)};
    offload->is_part[index] = true;
    if (part->queue == MAP_MISSING) {
        Queue queue = {0};
        part->queue = (uint32_t)offload->queues.count;
        if (!array_push(&offload->queues, queue, err) || !map_put(queue_by_name, key, part->queue, err))
            return false;
    }
    bool known = false;
    for (size_t i = 0; i < offload->cores.count; i++)
        known |= offload->cores.items[i].process == source.process;
    Core core = {.process = source.process};
    EventType type = {.name = label, .process = source.process, .metadata_offset = source.metadata_offset};
    return (known || array_push(&offload->cores, core, err)) &&
           (!start || derived_add_type(offload->builder, type, &part->slice_type, err));
}

/* On the row that has been free for longest. */
static bool place_copy(Core *core, Slice copy, Error *err) {
    size_t row = core->row_count;
    for (size_t i = 0; i < core->row_count; i++)
        if (core->row_ends[i] <= (row < core->row_count ? core->row_ends[row] : copy.span.start_ps))
            row = i;
    if (row == MOST_ROWS)
        row--;
    else if (row == core->row_count)
        core->row_ends[core->row_count++] = INT64_MIN;
    core->row_ends[row] = max_i64(core->row_ends[row], copy.span.end_ps);
    return array_push(&core->rows[row], copy, err);
}

typedef struct {
    Offload *offload;
    Core *core;
} Pairing;

static bool take_event(void *context, const Sighting *event, Error *err) {
    const Pairing *pairing = context;
    const Part *part = &pairing->offload->parts[event->type];
    Queue *queue = &pairing->offload->queues.items[part->queue];
    Slice copy = {event->span, part->slice_type, NO_STEP};
    if (part->starts)
        return array_push(&queue->waiting, copy, err);
    if (queue->next == queue->waiting.count)
        return true; /* It started before the capture did. */
    copy = queue->waiting.items[queue->next++];
    copy.span.end_ps = event->span.end_ps;
    if (queue->next == queue->waiting.count)
        queue->next = queue->waiting.count = 0;
    return place_copy(pairing->core, copy, err);
}

static bool pair_copies(void *context, size_t index, int worker, Error *err) {
    Offload *offload = context;
    const Trace *trace = &offload->builder->trace;
    Core *core = &offload->cores.items[index];
    Cursor cursor = {.builder = offload->builder, .columns = SIGHTING_COLUMNS, .wanted = offload->is_part};
    bool ok = true;
    (void)worker;
    for (uint32_t i = 0; ok && i < trace->tracks.count; i++)
        if (trace->tracks.items[i].process == core->process && trace->tracks.items[i].role == TRACK_OPS)
            ok = cursor_add_track(&cursor, i, err);
    ok = ok && cursor_visit_shorter_first(&cursor, take_event, &(Pairing){offload, core}, err);
    cursor_free(&cursor);
    return ok;
}

static bool add_tracks(TraceBuilder *builder, Core *core, Error *err) {
    for (uint32_t row = 0; row < core->row_count; row++)
        if (!derived_add_track(builder, core->process, builder_printf(builder, "Host Offload Ops row %u", row),
                               DERIVED_FIRST_OFFLOAD + row, TRACK_SUMMARY, &core->tracks[row], err))
            return false;
    return true;
}

static bool write_rows(void *context, size_t index, int worker, Error *err) {
    Offload *offload = context;
    Core *core = &offload->cores.items[index];
    (void)worker;
    for (size_t row = 0; row < core->row_count; row++)
        if (!sort_slices(core->rows[row].items, core->rows[row].count, err) ||
            !derived_write_track(offload->builder, core->tracks[row], &core->rows[row], err))
            return false;
    return true;
}

bool offload_derive(TraceBuilder *builder, Error *err) {
    size_t type_count = builder->trace.types.count;
    Offload offload = {
        .builder = builder, .parts = calloc(type_count + 1, sizeof(Part)), .is_part = calloc(type_count + 1, 1)};
    Map queue_by_name = {0};
    bool ok = (offload.parts && offload.is_part) || error_memory(err);
    for (size_t i = 0; ok && i < type_count; i++)
        ok = !moves_host_memory(&builder->trace, &builder->trace.types.items[i]) ||
             describe_part(&offload, &queue_by_name, i, err);
    ok = ok && sort_cores(offload.cores.items, offload.cores.count, err) &&
         parallel_for(offload.cores.count, pair_copies, &offload, err);
    for (size_t i = 0; ok && i < offload.cores.count; i++)
        ok = add_tracks(builder, &offload.cores.items[i], err);
    ok = ok && parallel_for(offload.cores.count, write_rows, &offload, err);

    for (size_t i = 0; i < offload.cores.count; i++)
        for (size_t row = 0; row < MOST_ROWS; row++)
            array_free(&offload.cores.items[i].rows[row]);
    for (size_t i = 0; i < offload.queues.count; i++)
        array_free(&offload.queues.items[i].waiting);
    array_free(&offload.cores);
    array_free(&offload.queues);
    map_free(&queue_by_name);
    free(offload.parts);
    free(offload.is_part);
    return ok;
}
