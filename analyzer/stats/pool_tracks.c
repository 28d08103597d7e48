#include "analyzer/stats/pool_tracks.h"

#include "analyzer/base/parallel.h"
#include "analyzer/stats/derived.h"

typedef struct {
    uint32_t thread, track, type;
} Pool;

typedef struct {
    TraceBuilder *builder;
    ARRAY(Pool) list;
} Pools;

static bool add_pool(Pools *pools, uint32_t thread, Error *err) {
    TraceBuilder *builder = pools->builder;
    Track about = builder->trace.tracks.items[thread];
    Pool pool = {.thread = thread};
    return derived_add_type(builder, (EventType){.name = "ThreadpoolListener::Region", .process = about.process},
                            &pool.type, err) &&
           derived_add_track(builder, about.process, about.name, about.view_id, TRACK_SUMMARY, &pool.track, err) &&
           array_push(&pools->list, pool, err);
}

static bool write_pool(void *context, size_t index, int worker, Error *err) {
    const Pools *pools = context;
    Pool pool = pools->list.items[index];
    TrackData *data = &pools->builder->data.items[pool.thread];
    Slices slices = {0};
    bool ok = array_resize(&slices, data->tasks.count, err);
    (void)worker;
    for (size_t i = 0, runs = 0; ok && i < data->tasks.count; i++) {
        while (runs < data->steps.count && data->steps.items[runs].row <= data->tasks.items[i].row)
            runs++;
        slices.items[i] =
            (Slice){data->tasks.items[i].span, pool.type, runs ? data->steps.items[runs - 1].step : NO_STEP};
    }
    ok = ok && derived_write_track(pools->builder, pool.track, &slices, err);
    array_free(&slices);
    array_free(&data->tasks);
    return ok;
}

bool pool_tracks_derive(TraceBuilder *builder, Error *err) {
    Pools pools = {.builder = builder};
    bool ok = true;
    for (uint32_t thread = 0; ok && thread < builder->data.count; thread++)
        ok = !builder->data.items[thread].tasks.count || add_pool(&pools, thread, err);
    ok = ok && parallel_for(pools.list.count, write_pool, &pools, err);
    array_free(&pools.list);
    return ok;
}
