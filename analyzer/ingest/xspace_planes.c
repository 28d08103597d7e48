#include "analyzer/ingest/xspace_planes.h"

#include "analyzer/base/text.h"
#include "analyzer/model/derived_ids.h"
#include "analyzer/model/view_ids.h"

ProcessKind xspace_plane_kind(const char *name) {
    if (text_equal(name, "/host:CPU"))
        return PROCESS_HOST;
    if (text_starts(name, "/device:GPU:"))
        return PROCESS_GPU;
    if (text_starts(name, "/device:TPU:")) {
        const char *number = name + strlen("/device:TPU:"), *rest = number + strspn(number, "0123456789");
        if (rest != number && !*rest)
            return PROCESS_TPU;
        return text_starts(rest, " SparseCore") ? PROCESS_SPARSE_CORE : PROCESS_CUSTOM;
    }
    static const char *const devices[] = {"/device", "/custom:", "#Chip", NULL};
    return text_any(name, text_starts, devices) ? PROCESS_CUSTOM : PROCESS_OTHER;
}

bool xspace_plane_is_grouped_with_others(const char *name) {
    static const char *const hosts[] = {"/host:metadata",
                                        "/host:tfstreamz",
                                        "/host:python-tracer",
                                        "/host:CUPTI",
                                        "/host:__ScopeRangeCallStack__",
                                        "Host CPUs",
                                        "Syscalls",
                                        NULL};
    return xspace_plane_kind(name) != PROCESS_OTHER || text_any(name, text_equal, hosts);
}

uint32_t xspace_plane_view_id(const Outline *outline, const OutlinePlane *plane) {
    uint64_t id = (uint64_t)plane->id;
    if (text_starts(plane->name, "/device:GPU:") || text_starts(plane->name, "/device:TPU:"))
        return FIRST_DEVICE_VIEW + (id < FIRST_CUSTOM_VIEW - FIRST_DEVICE_VIEW ? (uint32_t)id : 0);
    if (text_starts(plane->name, "/device:CUSTOM:"))
        return FIRST_CUSTOM_VIEW + (id < FIRST_HOST_VIEW - FIRST_CUSTOM_VIEW ? (uint32_t)id : 0);
    if (!text_starts(plane->name, "/host:CPU"))
        return 0;
    uint32_t view_id = FIRST_HOST_VIEW;
    for (const OutlinePlane *other = outline->planes.items;
         other <= array_last(&outline->planes) && view_id < LAST_VIEW; other++) {
        int order = strcmp(other->name, plane->name);
        view_id += text_starts(other->name, "/host:CPU") && (order < 0 || (order == 0 && other < plane));
    }
    return view_id;
}

static TrackRole tpu_line_role(const char *name, bool derived) {
    static const char *const steps[] = {"Steps", "Sparse Core Steps", NULL};
    static const char *const modules[] = {"XLA Modules", "Sparse Core Modules", NULL};
    static const char *const ops[] = {"XLA Ops", "Framework Ops", "Sparse Core Ops", NULL};
    if (text_any(name, text_equal, steps))
        return TRACK_STEPS;
    if (text_any(name, text_equal, modules))
        return TRACK_MODULES;
    if (derived && !text_equal(name, "XLA Ops"))
        return TRACK_SUMMARY;
    return text_any(name, text_equal, ops) ? TRACK_OPS : TRACK_OTHER;
}

TrackRole xspace_line_role(ProcessKind plane, const OutlineLine *line) {
    uint32_t id = (uint32_t)line->id;
    bool derived = id >= DERIVED_STEPS && id <= DERIVED_LAST;
    if (text_equal(line->name, "_counters_"))
        return TRACK_COUNTERS;
    if (plane == PROCESS_TPU || plane == PROCESS_SPARSE_CORE)
        return tpu_line_role(line->name, derived);
    if (derived)
        return plane == PROCESS_GPU && id == DERIVED_STEPS ? TRACK_STEPS : TRACK_SUMMARY;
    return plane == PROCESS_GPU ? TRACK_STREAM : plane == PROCESS_HOST ? TRACK_THREAD : TRACK_OTHER;
}
