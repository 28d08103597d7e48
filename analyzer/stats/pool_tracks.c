#include "analyzer/stats/pool_tracks.h"

#include "analyzer/stats/derived.h"

static bool derive_track(TraceBuilder *builder, uint32_t thread, Error *err) {
    Track about = builder->trace.tracks.items[thread];
    const TrackData *data = &builder->data.items[thread];
    Slices slices = {0};
    uint32_t type, track;
    bool ok = derived_add_type(builder, (EventType){.name = "ThreadpoolListener::Region", .process = about.process},
                               &type, err);
    for (size_t i = 0, runs = 0; ok && i < data->tasks.count; i++) {
        while (runs < data->steps.count && data->steps.items[runs].row <= data->tasks.items[i].row)
            runs++;
        Slice slice = {data->tasks.items[i].span, type, runs ? data->steps.items[runs - 1].step : NO_STEP};
        ok = array_push(&slices, slice, err);
    }
    ok = ok && derived_add_track(builder, about.process, about.name, about.view_id, TRACK_SUMMARY, &track, err) &&
         derived_write_track(builder, track, &slices, err);
    array_free(&slices);
    return ok;
}

bool pool_tracks_derive(TraceBuilder *builder, Error *err) {
    for (uint32_t thread = 0; thread < builder->data.count; thread++) {
        if (builder->data.items[thread].tasks.count && !derive_track(builder, thread, err))
            return false;
        array_free(&builder->data.items[thread].tasks);
    }
    return true;
}
