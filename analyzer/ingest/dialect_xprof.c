/* Where the converted planes and lines are drawn, and what launched what. */
#include "analyzer/ingest/dialect_xprof.h"

#include "analyzer/base/text.h"
#include "analyzer/ingest/xspace_planes.h"
#include "analyzer/model/derived_ids.h"

/* Each host of a merged timeline has a device 0. The later ones are numbered from here. */
enum { FIRST_SPARE_ID = 1 << 20 };

typedef struct {
    ProcessKind kind;
    int64_t id;
} Plane;
typedef ARRAY(Plane) Planes;

/* Without the host's name, which may come first. NULL if it is no plane's name. */
static const char *plane_name(const char *name) {
    const char *device = strstr(name, "/device:");
    return device ? device : strstr(name, "/host:");
}

static bool claims(const Pile *pile) {
    for (size_t i = 0; i < pile->processes.count; i++)
        if (plane_name(pile->processes.items[i].name))
            return true;
    for (size_t i = 0; i < pile->labels.count; i++) {
        const Label *label = &pile->labels.items[i];
        if (!*label->category &&
            (label_has(label, KEY_IS_EAGER) || label_has(label, KEY_HLO_OP) || label_has(label, KEY_TF_OP)))
            return true;
    }
    return false;
}

/* ---- Planes and lines ---- */

static bool read_plane(Pile *pile, uint32_t process, Plane *plane, Error *err) {
    const char *name = plane_name(pile->processes.items[process].name);
    *plane = (Plane){PROCESS_HOST, process};
    if (!name || text_starts(name, "/host:CPU"))
        return true;
    const char *note = strstr(name, " (pid ");
    if (note && !(name = arena_copy_n(&pile->text, name, (size_t)(note - name))))
        return error_memory(err);
    plane->kind = xspace_plane_kind(name);
    if (plane->kind == PROCESS_GPU || plane->kind == PROCESS_TPU)
        plane->id = pile_number(name, 0);
    return true;
}

static bool read_planes(Pile *pile, Planes *planes, Error *err) {
    Map taken = {0};
    bool ok = array_resize(planes, pile->processes.count, err);
    for (uint32_t i = 0; ok && i < pile->processes.count; i++) {
        Plane *plane = &planes->items[i];
        ok = read_plane(pile, i, plane, err);
        uint64_t key = hash_mix(hash_mix(0, plane->kind), (uint64_t)plane->id);
        plane->id = map_get(&taken, key) == MAP_MISSING ? plane->id : FIRST_SPARE_ID + (int64_t)i;
        ok = ok && map_put(&taken, key, 0, err);
    }
    for (size_t i = 0; ok && i < pile->threads.count; i++) { /* A process may have lost its name. */
        const PileThread *thread = &pile->threads.items[i];
        if (!*pile->processes.items[thread->process].name && text_starts(thread->name, "Stream #"))
            planes->items[thread->process] = (Plane){PROCESS_GPU, FIRST_SPARE_ID + (int64_t)thread->process};
    }
    map_free(&taken);
    return ok;
}

/* Timelines renumber a GPU's lines, so derived ones go by their names as well. */
static TrackRole line_role(ProcessKind kind, const PileThread *thread) {
    static const char *const derived[] = {"TensorFlow Ops",
                                          "TensorFlow Name Scope",
                                          "Framework Ops",
                                          "Framework Name Scope",
                                          "Source code",
                                          "Launch Stats",
                                          "XLA Modules",
                                          "XLA Ops",
                                          NULL};
    OutlineLine line = {.name = thread->name, .id = pile_number(thread->tid, 0)};
    if (kind != PROCESS_HOST && text_any(thread->name, text_starts, derived))
        line.id = DERIVED_LAST;
    if (kind == PROCESS_GPU && text_equal(thread->name, "Steps"))
        line.id = DERIVED_STEPS;
    TrackRole role = xspace_line_role(kind, &line);
    return role == TRACK_COUNTERS ? TRACK_OTHER : role; /* Samples come as counter events. */
}

static bool place(Pile *pile, PileThread *thread, Plane plane, Error *err) {
    Placement placement = pile_default_place(pile, thread);
    placement.kind = plane.kind;
    placement.id = plane.id;
    if (thread->lane != LANE_ASYNC && thread->lane != LANE_COUNTERS)
        placement.role = line_role(plane.kind, thread);
    if (plane.kind != PROCESS_HOST)
        pile->builder->grouped |=
            placement.role == TRACK_SUMMARY || (placement.role == TRACK_STEPS && plane.kind == PROCESS_GPU);
    return pile_place(pile, thread, placement, err);
}

/* A device on which nothing ran still says what the host had. */
static bool add_idle_devices(Pile *pile, const Planes *planes, Error *err) {
    for (uint32_t i = 0, index; i < planes->count; i++) {
        Plane plane = planes->items[i];
        Placement placement = {plane.kind, plane.id, pile->processes.items[i].name, "", TRACK_OTHER};
        if ((plane.kind == PROCESS_GPU || plane.kind == PROCESS_TPU) &&
            !pile_place_process(pile, placement, &index, err))
            return false;
    }
    return true;
}

/* ---- Launches ---- */

/* XProf's timeline has a flow for each launch already. */
static void mark_launches(Pile *pile) {
    for (size_t i = 0; i < pile->threads.count; i++)
        if (pile_role(pile, &pile->threads.items[i]) == TRACK_STREAM && pile->threads.items[i].flows.count)
            return;
    for (size_t i = 0; i < pile->threads.count; i++) {
        PileThread *thread = &pile->threads.items[i];
        TrackRole role = pile_role(pile, thread);
        uint8_t flag = role == TRACK_THREAD ? EVENT_LAUNCHES : role == TRACK_STREAM ? EVENT_LAUNCHED : 0;
        for (size_t row = 0; row < thread->events.count; row++)
            thread->events.items[row].flags |= thread->events.items[row].flags & EVENT_HAS_KEY ? flag : 0;
    }
}

/* ---- The whole ---- */

static bool has_kernel_details(const Pile *pile) {
    for (size_t i = 0; i < pile->threads.count; i++) {
        const PileThread *thread = &pile->threads.items[i];
        for (size_t row = 0; pile_role(pile, thread) == TRACK_STREAM && row < thread->events.count; row++)
            if (label_has(&pile->labels.items[thread->events.items[row].label], KEY_KERNEL_DETAILS))
                return true;
    }
    return false;
}

static bool lacks_gpu_times(const Pile *pile) {
    bool has_gpu = false;
    for (size_t i = 0; i < pile->builder->trace.processes.count; i++)
        has_gpu |= pile->builder->trace.processes.items[i].kind == PROCESS_GPU;
    return has_gpu && !pile_has_role(pile, TRACK_STREAM);
}

static bool interpret(Pile *pile, Error *err) {
    Planes planes = {0};
    bool ok = read_planes(pile, &planes, err);
    for (size_t i = 0; ok && i < pile->threads.count; i++) {
        PileThread *thread = &pile->threads.items[i];
        ok = !thread->events.count || place(pile, thread, planes.items[thread->process], err);
    }
    ok = ok && add_idle_devices(pile, &planes, err);
    array_free(&planes);
    if (!ok)
        return false;
    bool has_details = has_kernel_details(pile);
    for (size_t i = 0; ok && i < pile->threads.count; i++)
        ok = !pile->threads.items[i].events.count || xprof_type_events(pile, &pile->threads.items[i], has_details, err);
    mark_launches(pile);
    return ok && xprof_find_steps(pile, err) && xprof_read_core_clocks(pile, err) &&
           builder_report(pile->builder, ISSUE_NO_GPU_TIMES, lacks_gpu_times(pile), NULL, err);
}

const Dialect dialect_xprof = {"chrome", claims, interpret, false};
