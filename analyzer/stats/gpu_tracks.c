#include "analyzer/stats/gpu_tracks.h"

#include <inttypes.h>
#include <stdlib.h>

#include "analyzer/base/parallel.h"
#include "analyzer/base/sort.h"
#include "analyzer/base/text.h"
#include "analyzer/model/cursor.h"
#include "analyzer/model/derived_ids.h"
#include "analyzer/stats/derived.h"
#include "analyzer/stats/launches.h"

/* XProf numbers a GPU's threads so that each stream is followed by its derived tracks, and leaves one number free. */
enum { VIEW_IDS_PER_STREAM = RESTATE_TRACKS + 2 };

typedef struct {
    uint32_t track;
    bool computes;
    uint64_t count;
} Stream;

typedef struct {
    uint32_t process;
    ARRAY(Stream) streams;
    Slices steps;
    Slices launched; /* The same without the events that had no step of their own. */
} Gpu;

typedef struct {
    TraceBuilder *builder;
    ARRAY(Gpu) gpus;
    StepRuns *new_runs; /* By track. */
} Gpus;

static bool stream_before(const Stream *a, const Stream *b) {
    return a->computes != b->computes ? a->computes : a->count > b->count;
}
DEFINE_SORT(sort_streams, Stream, stream_before)

static bool find_streams(const Trace *trace, Gpu *gpu, Error *err) {
    for (uint32_t i = 0; i < trace->tracks.count; i++) {
        const Track *track = &trace->tracks.items[i];
        if (track->process != gpu->process || track->role != TRACK_STREAM)
            continue;
        Stream stream = {i, text_contains(track->name, "Compute"), track->count};
        if (!array_push(&gpu->streams, stream, err))
            return false;
    }
    return sort_streams(gpu->streams.items, gpu->streams.count, err);
}

static bool extend_or_add(Slices *slices, Slice slice, Error *err) {
    if (!slices->count || array_last(slices)->step != slice.step)
        return array_push(slices, slice, err);
    array_last(slices)->span = span_join(array_last(slices)->span, slice.span);
    return true;
}

static bool add_to_steps(Gpus *gpus, Gpu *gpu, const Place *place, Error *err) {
    Slice slice = {.span = place->span, .step = place_step(place)};
    if (slice.step == NO_STEP && gpu->steps.count && !gpus->builder->has_final_steps)
        slice.step = array_last(&gpu->steps)->step;
    StepRuns *runs = &gpus->new_runs[place->track];
    if (slice.step != (runs->count ? array_last(runs)->step : NO_STEP) &&
        !step_runs_set(runs, place->row, slice.step, err))
        return false;
    if (slice.step == NO_STEP)
        return true;
    return extend_or_add(&gpu->steps, slice, err) &&
           (place_step(place) == NO_STEP || extend_or_add(&gpu->launched, slice, err));
}

static bool follow_steps(void *context, size_t index, int worker, Error *err) {
    Gpus *gpus = context;
    Gpu *gpu = &gpus->gpus.items[index];
    Cursor cursor = {.builder = gpus->builder, .columns = COLUMN_BIT(COLUMN_STEP)};
    bool ok = true, any_step = false;
    (void)worker;
    for (size_t i = 0; i < gpu->streams.count; i++)
        any_step |= gpus->builder->data.items[gpu->streams.items[i].track].steps.count > 0;
    for (size_t i = 0; ok && any_step && i < gpu->streams.count; i++)
        ok = cursor_add_track(&cursor, gpu->streams.items[i].track, err);
    for (const Place *place; ok && (ok = cursor_next(&cursor, &place, err)) && place;)
        ok = add_to_steps(gpus, gpu, place, err);
    cursor_free(&cursor);
    for (size_t i = 0; i < gpu->streams.count; i++) {
        uint32_t track = gpu->streams.items[i].track;
        array_free(&gpus->builder->data.items[track].steps);
        gpus->builder->data.items[track].steps = gpus->new_runs[track];
    }
    return ok;
}

static bool write_steps(TraceBuilder *builder, Gpu *gpu, Error *err) {
    uint32_t track;
    for (size_t i = 0; i < gpu->steps.count; i++) {
        const char *name = derived_step_name(builder, gpu->steps.items[i].step);
        if (!derived_add_type(builder, (EventType){.name = name, .step_name = name, .process = gpu->process},
                              &gpu->steps.items[i].type, err))
            return false;
    }
    return !gpu->steps.count ||
           (derived_add_track(builder, gpu->process, "Steps", DERIVED_STEPS, TRACK_STEPS, &track, err) &&
            derived_write_track(builder, track, &gpu->steps, err));
}

static void note_launched(TraceBuilder *builder, const Gpu *gpu) {
    for (size_t i = 0; i < gpu->launched.count; i++) {
        const Group *found = builder_find_group(builder, gpu->launched.items[i].step);
        if (!found)
            continue;
        Group *group = &builder->groups.items[found - builder->groups.items];
        group->launched = span_join(group->has_launched ? group->launched : SPAN_NONE, gpu->launched.items[i].span);
        group->has_launched = true;
    }
}

static bool list_restatements(TraceBuilder *builder, const Gpu *gpu, Restatements *restatements, Error *err) {
    for (uint32_t i = 0; i < gpu->streams.count; i++) {
        Restatement job = {.process = gpu->process, .stream = gpu->streams.items[i].track};
        uint32_t view_id = builder->trace.tracks.items[job.stream].view_id = 1 + i * VIEW_IDS_PER_STREAM;
        int64_t id = builder->trace.tracks.items[job.stream].id;
        for (Restated which = 0; which < RESTATE_TRACKS; which++) {
            const char *name = builder_printf(builder, "%s - from #%" PRId64, restated_name(which), id);
            if (!derived_add_track(builder, gpu->process, name, ++view_id, TRACK_SUMMARY, &job.tracks[which], err))
                return false;
        }
        if (!array_push(restatements, job, err))
            return false;
    }
    return true;
}

bool gpu_tracks_derive(TraceBuilder *builder, Restatements *restatements, Error *err) {
    Gpus gpus = {.builder = builder, .new_runs = calloc(builder->data.count + 1, sizeof(StepRuns))};
    bool ok = gpus.new_runs || error_memory(err);
    for (uint32_t process = 0; ok && process < builder->trace.processes.count; process++) {
        Gpu gpu = {.process = process};
        if (builder->trace.processes.items[process].kind == PROCESS_GPU)
            ok = array_push(&gpus.gpus, gpu, err) && find_streams(&builder->trace, array_last(&gpus.gpus), err);
    }
    ok = ok && parallel_for(gpus.gpus.count, follow_steps, &gpus, err);
    for (size_t i = 0; i < gpus.gpus.count; i++) {
        Gpu *gpu = &gpus.gpus.items[i];
        ok = ok && list_restatements(builder, gpu, restatements, err) && write_steps(builder, gpu, err);
        note_launched(builder, gpu);
        array_free(&gpu->launched);
        array_free(&gpu->streams);
        array_free(&gpu->steps);
    }
    array_free(&gpus.gpus);
    free(gpus.new_runs);
    return ok && launches_derive(builder, err);
}
