#include "http/plugin/layout.h"

#include "analyzer/base/sort.h"

/* Where a track goes; or a process itself, which sorts before its tracks. */
typedef struct {
    uint32_t pid;
    int64_t lane; /* A tid, or one of the two below. */
    uint32_t process, track;
} Place;
enum { LANE_OF_PROCESS = -2, LANE_OF_COUNTERS = -1 };
typedef ARRAY(Place) PlaceList;

static bool place_before(const Place *a, const Place *b) {
    return a->pid != b->pid ? a->pid < b->pid : a->lane < b->lane;
}
DEFINE_SORT(sort_places, Place, place_before)

static bool has_accelerator(const Trace *trace) {
    for (size_t i = 0; i < trace->processes.count; i++)
        if (trace->processes.items[i].kind == PROCESS_GPU || trace->processes.items[i].kind == PROCESS_TPU)
            return true;
    return false;
}

/* 0 if it is left out. In XProf's whole form, custom devices only stand in for GPUs and TPUs, and take their pids. */
static uint32_t pid_of(const Process *process, bool streaming, bool accelerated) {
    enum { CUSTOM_PID_OFFSET = 500 };
    if (streaming || process->kind != PROCESS_CUSTOM || process->view_id <= CUSTOM_PID_OFFSET)
        return process->view_id;
    return accelerated ? 0 : process->view_id - CUSTOM_PID_OFFSET;
}

static bool list_places(const Trace *trace, LayoutStyle style, PlaceList *places, Error *err) {
    bool streaming = style == LAYOUT_STREAMING, accelerated = has_accelerator(trace);
    for (uint32_t i = 0; i < trace->processes.count; i++) {
        Place place = {pid_of(&trace->processes.items[i], streaming, accelerated), LANE_OF_PROCESS, i, 0};
        if (place.pid && !array_push(places, place, err))
            return false;
    }
    for (uint32_t i = 0; i < trace->tracks.count; i++) {
        const Track *track = &trace->tracks.items[i];
        uint32_t pid = pid_of(&trace->processes.items[track->process], streaming, accelerated);
        Place place = {pid, track->view_id, track->process, i};
        if (!place.pid || track->hidden || (streaming && !track->count))
            continue;
        if (streaming && track->role == TRACK_COUNTERS)
            place.lane = LANE_OF_COUNTERS;
        if (!array_push(places, place, err))
            return false;
    }
    return sort_places(places->items, places->count, err);
}

/* The arrays have room for every place, so the pointers between them stay good. */
static void add_place(Layout *layout, const Trace *trace, const Place *place, const Place *previous) {
    bool same_group = previous && previous->pid == place->pid;
    if (!same_group)
        layout->groups.items[layout->groups.count++] = (LaneGroup){
            .process = &trace->processes.items[place->process],
            .pid = place->pid,
            .lanes = &layout->lanes.items[layout->lanes.count],
        };
    if (place->lane == LANE_OF_PROCESS)
        return;
    if (!same_group || previous->lane != place->lane) {
        layout->lanes.items[layout->lanes.count++] = (Lane){
            .tid = (uint32_t)place->lane,
            .is_counters = place->lane == LANE_OF_COUNTERS,
            .tracks = &layout->tracks.items[layout->tracks.count],
        };
        array_last(&layout->groups)->lane_count++;
    }
    layout->tracks.items[layout->tracks.count++] = place->track;
    array_last(&layout->lanes)->track_count++;
    layout->event_count += trace->tracks.items[place->track].count;
}

bool layout_build(Layout *layout, const Trace *trace, LayoutStyle style, uint64_t first_pid, Error *err) {
    *layout = (Layout){.style = style};
    PlaceList places = {0};
    bool ok = list_places(trace, style, &places, err) && array_reserve(&layout->groups, places.count, err) &&
              array_reserve(&layout->lanes, places.count, err) && array_reserve(&layout->tracks, places.count, err);
    for (size_t i = 0; ok && i < places.count; i++)
        add_place(layout, trace, &places.items[i], i ? &places.items[i - 1] : NULL);
    array_free(&places);

    size_t kept = 0;
    for (size_t i = 0; i < layout->groups.count; i++) {
        LaneGroup group = layout->groups.items[i];
        group.pid += first_pid;
        if (group.lane_count || style == LAYOUT_WHOLE)
            layout->groups.items[kept++] = group;
    }
    layout->groups.count = kept;
    return ok;
}

void layout_free(Layout *layout) {
    array_free(&layout->groups);
    array_free(&layout->lanes);
    array_free(&layout->tracks);
}

const LaneGroup *layout_find(const Layout *layout, const Trace *trace, uint32_t track) {
    const Track *wanted = &trace->tracks.items[track];
    for (size_t i = 0; !wanted->hidden && i < layout->groups.count; i++)
        if (layout->groups.items[i].process->view_id == trace->processes.items[wanted->process].view_id)
            return &layout->groups.items[i];
    return NULL;
}
