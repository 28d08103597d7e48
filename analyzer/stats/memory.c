#include "analyzer/stats/memory.h"

#include <stdlib.h>

#include "analyzer/base/map.h"
#include "analyzer/base/parallel.h"
#include "analyzer/base/sort.h"

/* ---- Curves ---- */

typedef struct {
    int64_t time_ps;
    uint64_t source_offset;
    uint32_t event, allocator;
} Moment;

typedef ARRAY(Moment) Moments;

static inline bool is_earlier(const Moment *a, const Moment *b) {
    return a->time_ps != b->time_ps ? a->time_ps < b->time_ps : a->source_offset < b->source_offset;
}
DEFINE_SORT(sort_moments, Moment, is_earlier)

/* Also lists the allocators, and counts their events. */
static bool list_moments(MemoryProfile *profile, Moments *moments, Error *err) {
    const AllocatorLog *log = &profile->log;
    Map by_name = {0};
    bool ok = array_resize(moments, log->events.count, err);
    for (uint32_t i = 0; ok && i < log->events.count; i++) {
        const AllocatorEvent *event = &log->events.items[i];
        uint32_t place = map_get(&by_name, event->allocator);
        if (place == MAP_MISSING) {
            place = (uint32_t)profile->allocators.count;
            ok = map_put(&by_name, event->allocator, place, err) &&
                 array_push(&profile->allocators, (Allocator){.name = log->texts.items[event->allocator]}, err);
        }
        if (ok)
            profile->allocators.items[place].count++;
        moments->items[i] = (Moment){event->time_ps, event->source_offset, i, place};
    }
    map_free(&by_name);
    return ok;
}

/* Sorted by time alone, each thread's events are a run that is already in order. They are dealt out afterwards. */
static bool make_curves(MemoryProfile *profile, Error *err) {
    Moments moments = {0};
    bool ok = list_moments(profile, &moments, err) && sort_moments(moments.items, moments.count, err) &&
              array_resize(&profile->curves, moments.count, err);
    for (size_t i = 0, first = 0; ok && i < profile->allocators.count; i++) {
        Allocator *allocator = &profile->allocators.items[i];
        allocator->curve = profile->curves.items + first;
        first += allocator->count;
        allocator->count = 0;
    }
    for (size_t i = 0; ok && i < moments.count; i++) {
        Allocator *allocator = &profile->allocators.items[moments.items[i].allocator];
        allocator->curve[allocator->count++] = moments.items[i].event;
    }
    array_free(&moments);
    return ok;
}

/* For a walk along the curve, which jumps between the threads' events and would wait for memory at each. */
static ALWAYS_INLINE AllocatorEvent *walk_to(const MemoryProfile *profile, const Allocator *allocator, size_t at) {
    enum { EVENTS_AHEAD = 16 };
    AllocatorEvent *events = profile->log.events.items;
    const AllocatorEvent *later = &events[allocator->curve[min_size(at + EVENTS_AHEAD, allocator->count - 1)]];
    __builtin_prefetch(later);
    __builtin_prefetch(&later->size_bytes);
    __builtin_prefetch(&later->is_free);
    return &events[allocator->curve[at]];
}

static void watch_peak(Allocator *allocator, const AllocatorEvent *event) {
    int64_t usage = memory_usage(event), most = memory_usage(allocator->peak);
    if (usage >= most)
        allocator->peak_near_step_id = event->near_step_id;
    if (usage > most || (usage == most && event->source_offset > allocator->peak->source_offset))
        allocator->peak = event;
    if (event->source_offset > allocator->last_in_file->source_offset)
        allocator->last_in_file = event;
    allocator->lifetime_peak_bytes = max_i64(allocator->lifetime_peak_bytes, event->lifetime_peak_bytes);
    allocator->peak_pool_bytes = max_i64(allocator->peak_pool_bytes, event->pool_bytes);
    allocator->lacks |= event->lacks;
}

static bool follow_curve(void *context, size_t task, int worker, Error *err) {
    (void)worker;
    MemoryProfile *profile = context;
    Allocator *allocator = &profile->allocators.items[task];
    const AllocatorEvent *events = profile->log.events.items;
    Map alive = {0};
    int32_t last_step_id = NO_STEP;
    size_t group_hint = 0;
    bool ok = true;
    allocator->peak = allocator->last_in_file = memory_event(profile, allocator, 0);
    for (size_t at = 0; ok && at < allocator->count; at++) {
        AllocatorEvent *event = walk_to(profile, allocator, at);
        int32_t step_id = source_group(&profile->groups, event->event_id, event->step_id, &group_hint);
        last_step_id = step_id == NO_STEP ? last_step_id : step_id;
        event->near_step_id = last_step_id + (step_id == NO_STEP);
        watch_peak(allocator, event);
        uint32_t block = map_get(&alive, event->address);
        if (block == MAP_MISSING) {
            ok = event->is_free || map_put(&alive, event->address, allocator->curve[at], err);
        } else if (event->is_free) {
            memcpy(event->labels, events[block].labels, sizeof event->labels);
            map_remove(&alive, event->address);
        }
    }
    map_free(&alive);
    return ok;
}

static int compare_names(const void *a, const void *b) {
    return strcmp(((const Allocator *)a)->name, ((const Allocator *)b)->name);
}

bool memory_analyze(MemoryProfile *profile, Error *err) {
    bool ok = make_curves(profile, err) && parallel_for(profile->allocators.count, follow_curve, profile, err);
    if (ok && profile->allocators.count)
        qsort(profile->allocators.items, profile->allocators.count, sizeof(Allocator), compare_names);
    return ok;
}

void memory_free(MemoryProfile *profile) {
    allocator_log_free(&profile->log);
    array_free(&profile->curves);
    array_free(&profile->allocators);
}

const AllocatorEvent *memory_highest(const MemoryProfile *profile, const Allocator *allocator, size_t stretch,
                                     size_t count) {
    size_t length = allocator->count / count, shorter = count - allocator->count % count;
    size_t begin = stretch * length + (stretch - min_size(stretch, shorter));
    const AllocatorEvent *highest = memory_event(profile, allocator, begin);
    for (size_t at = begin + 1; at < begin + length + (stretch >= shorter); at++)
        if (memory_usage(walk_to(profile, allocator, at)) > memory_usage(highest))
            highest = memory_event(profile, allocator, at);
    return highest;
}

/* ---- The peak ---- */

static int64_t subtract(int64_t a, int64_t b) { return memory_add(a, -max_i64(b, -INT64_MAX)); }

/* Leaves in `alive` the blocks of the scope, by address. `*other_bytes` starts as the peak's allocated bytes. */
static bool replay(const MemoryProfile *profile, const Allocator *allocator, HoldingScope scope, Map *alive,
                   int64_t *other_bytes, Error *err) {
    for (size_t at = 0; at < allocator->count; at++) {
        const AllocatorEvent *event = walk_to(profile, allocator, at);
        if (event->time_ps > allocator->peak->time_ps)
            break;
        if (scope == SCOPE_PEAK_STEP && event->near_step_id != allocator->peak_near_step_id)
            continue;
        if (!event->is_free && !map_put(alive, event->address, allocator->curve[at], err))
            return false;
        if (!event->is_free)
            *other_bytes = subtract(*other_bytes, event->size_bytes);
        else if (map_remove(alive, event->address))
            *other_bytes = memory_add(*other_bytes, event->size_bytes);
        if (scope == SCOPE_TRACE && event == allocator->peak)
            break;
    }
    return true;
}

static int compare_blocks(const AllocatorLog *log, const AllocatorEvent *a, const AllocatorEvent *b) {
    if (a->size_bytes != b->size_bytes)
        return a->size_bytes > b->size_bytes ? -1 : 1;
    if (a->requested_bytes != b->requested_bytes)
        return a->requested_bytes > b->requested_bytes ? -1 : 1;
    for (int i = 0; i < LABEL_COUNT; i++)
        if (a->labels[i] != b->labels[i])
            return strcmp(log->texts.items[a->labels[i]], log->texts.items[b->labels[i]]);
    return 0;
}

static int compare_holdings(const void *left, const void *right, void *log) {
    const AllocatorEvent *a = ((const Holding *)left)->first, *b = ((const Holding *)right)->first;
    int order = compare_blocks(log, a, b);
    return order ? order : (a->source_offset > b->source_offset) - (a->source_offset < b->source_offset);
}

static void merge_holdings(const AllocatorLog *log, Holdings *out) {
    Holding *items = out->holdings.items;
    size_t kept = 0;
    if (!out->holdings.count)
        return;
    qsort_r(items, out->holdings.count, sizeof *items, compare_holdings, (void *)log);
    for (size_t i = 1; i < out->holdings.count; i++) {
        if (compare_blocks(log, items[kept].first, items[i].first)) {
            items[++kept] = items[i];
        } else {
            items[kept].count++;
            items[kept].total_bytes = memory_add(items[kept].total_bytes, items[i].total_bytes);
        }
    }
    out->holdings.count = kept + 1;
}

bool memory_at_peak(const MemoryProfile *profile, const Allocator *allocator, HoldingScope scope, Holdings *out,
                    Error *err) {
    Map alive = {0};
    *out = (Holdings){.other_bytes = allocator->peak->allocated_bytes};
    bool ok = replay(profile, allocator, scope, &alive, &out->other_bytes, err);
    for (size_t i = 0; ok && alive.slots && i <= alive.mask; i++) {
        if (!alive.slots[i].value_plus_one)
            continue;
        const AllocatorEvent *event = &profile->log.events.items[alive.slots[i].value_plus_one - 1];
        ok = array_push(&out->holdings, ((Holding){event, 1, event->size_bytes}), err);
    }
    map_free(&alive);
    merge_holdings(&profile->log, out);
    /* Where frees are missing from the trace, the running sum still counts blocks whose address was given out again. */
    if (scope == SCOPE_TRACE) {
        out->other_bytes = allocator->peak->allocated_bytes;
        for (size_t i = 0; i < out->holdings.count; i++)
            out->other_bytes = subtract(out->other_bytes, out->holdings.items[i].total_bytes);
    }
    return ok;
}
