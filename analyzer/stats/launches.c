#include "analyzer/stats/launches.h"

#include "analyzer/base/sort.h"
#include "analyzer/model/cursor.h"
#include "analyzer/model/derived_ids.h"
#include "analyzer/stats/derived.h"

typedef struct {
    int64_t device; /* The id of its GPU. */
    int32_t step;
    Span span;
    int64_t count, total_ps, longest_ps;
} Launches;
typedef ARRAY(Launches) LaunchList;

static bool step_before(const Launches *a, const Launches *b) {
    return a->device != b->device ? a->device < b->device : a->step < b->step;
}
static bool time_before(const Launches *a, const Launches *b) {
    return a->device != b->device ? a->device < b->device : span_before(a->span, b->span);
}
DEFINE_SORT(sort_by_step, Launches, step_before)
DEFINE_SORT(sort_by_time, Launches, time_before)

/* Adds `more` to `sum` if they are of one device and step. */
static bool combine(Launches *sum, const Launches *more) {
    if (sum->device != more->device || sum->step != more->step)
        return false;
    sum->span = span_join(sum->span, more->span);
    sum->count += more->count;
    sum->total_ps = (int64_t)((uint64_t)sum->total_ps + (uint64_t)more->total_ps);
    sum->longest_ps = max_i64(sum->longest_ps, more->longest_ps);
    return true;
}

static bool collect_chunk(const TraceBuilder *builder, const Chunk *chunk, LaunchList *list, Error *err) {
    for (size_t at = 0; at < chunk->count; at++) {
        if (!chunk->step[at] || !(builder->trace.types.items[chunk->type[at]].flags & TYPE_LAUNCH))
            continue;
        Launches one = {chunk->values[VALUE_DEVICE][at],
                        chunk->step[at] - 1,
                        chunk_span(chunk, at),
                        1,
                        chunk->dur[at],
                        chunk->dur[at]};
        if (!(list->count && combine(array_last(list), &one)) && !array_push(list, one, err))
            return false;
    }
    return true;
}

static bool collect(const TraceBuilder *builder, LaunchList *list, Error *err) {
    uint32_t columns =
        COLUMNS_TIME | COLUMN_BIT(COLUMN_TYPE) | COLUMN_BIT(COLUMN_STEP) | COLUMN_BIT(COLUMN_VALUE + VALUE_DEVICE);
    ChunkBuffer *buffer = chunk_buffer_new(err);
    bool ok = buffer != NULL;
    for (uint32_t track = 0; track < builder->data.count; track++) {
        const TrackData *data = &builder->data.items[track];
        for (size_t i = 0; ok && data->has_launches && data->steps.count && i < data->chunks.count; i++)
            ok = builder_load_chunk(builder, track, i, columns, buffer, err) &&
                 collect_chunk(builder, &buffer->chunk, list, err);
    }
    chunk_buffer_free(buffer);
    if (!ok || !sort_by_step(list->items, list->count, err))
        return false;
    size_t kept = 0;
    for (size_t i = 0; i < list->count; i++)
        if (!kept || !combine(&list->items[kept - 1], &list->items[i]))
            list->items[kept++] = list->items[i];
    list->count = kept;
    return sort_by_time(list->items, list->count, err);
}

static bool write_one(TraceBuilder *builder, TrackWriter *writer, uint32_t process, const Launches *launches, bool last,
                      Error *err) {
    const char *step = derived_step_name(builder, launches->step);
    EventType type = {.name = step ? builder_printf(builder, "Launch Stats for %s", step) : NULL,
                      .process = process,
                      .flags = TYPE_LAUNCH_STATS};
    RawEvent event = derived_event((Slice){.span = launches->span, .step = launches->step});
    event.flags |= RAW_VALUES;
    event.values[VALUE_LAUNCH_COUNT] = launches->count;
    event.values[VALUE_LAUNCH_TOTAL_PS] = launches->total_ps;
    event.values[VALUE_LAUNCH_MAX_PS] = launches->longest_ps;
    return derived_add_type(builder, type, &event.type, err) && track_writer_write(writer, &event, 1, last, err);
}

static bool write_track(TraceBuilder *builder, uint32_t process, const Launches *list, size_t count, Error *err) {
    uint32_t track;
    if (!derived_add_track(builder, process, "Launch Stats", DERIVED_LAUNCH_STATS, TRACK_SUMMARY, &track, err))
        return false;
    TrackWriter *writer = track_writer_new(builder, track, err);
    bool ok = writer != NULL;
    for (size_t i = 0; ok && i < count; i++)
        ok = write_one(builder, writer, process, &list[i], i + 1 == count, err);
    track_writer_free(writer);
    return ok;
}

bool launches_derive(TraceBuilder *builder, Error *err) {
    LaunchList list = {0};
    bool ok = collect(builder, &list, err);
    for (uint32_t process = 0; ok && process < builder->trace.processes.count; process++) {
        const Process *gpu = &builder->trace.processes.items[process];
        size_t first, end;
        FIND_FIRST(first, list.count, list.items[first].device >= gpu->id);
        FIND_FIRST(end, list.count, list.items[end].device > gpu->id);
        ok = gpu->kind != PROCESS_GPU || first == end ||
             write_track(builder, process, &list.items[first], end - first, err);
    }
    array_free(&list);
    return ok;
}
