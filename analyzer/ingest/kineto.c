#include "analyzer/ingest/kineto.h"

#include <inttypes.h>

static KinetoCategory category_of(const Label *label) { return kineto_category(text_bytes(label->category)); }

/* Other producers use words such as "Runtime" and "Python" too. */
static bool claims(const Pile *pile) {
    for (size_t i = 0; i < pile->labels.count; i++) {
        const Label *label = &pile->labels.items[i];
        KinetoCategory category = category_of(label);
        if (text_starts(label->name, "ProfilerStep#") || text_equal(label->category, "Operator") ||
            category == CATEGORY_KERNEL || (category != CATEGORY_OTHER && strchr(label->category, '_')))
            return true;
    }
    return pile->has_schema_version;
}

static HostRole role_of(const Label *label) {
    static const char *const ranges[] = {"enumerate(Data", "Optimizer.", "nccl:", "gloo:", "## ", NULL};
    KinetoCategory category = category_of(label);
    if (text_equal(label->name, KINETO_MEMORY))
        return ROLE_MEMORY;
    if (category == CATEGORY_PYTHON)
        return text_starts(label->name, "nn.Module: ") ? ROLE_MODULE : ROLE_PYTHON;
    if (category == CATEGORY_RUNTIME)
        return ROLE_RUNTIME;
    if (text_starts(label->name, "ProfilerStep#"))
        return ROLE_STEP;
    if (category == CATEGORY_OP)
        return text_any(label->name, text_starts, ranges) ? ROLE_ANNOTATION : ROLE_OP;
    return category == CATEGORY_ANNOTATION ? ROLE_ANNOTATION : ROLE_OTHER;
}

static Placement place_on_gpu(Pile *pile, const PileThread *thread) {
    int64_t device = pile_number(pile->processes.items[thread->process].pid, thread->process);
    const char *stream = thread->tid + (text_starts(thread->tid, "stream ") ? strlen("stream ") : 0);
    const char *what = thread->lane == LANE_GPU_RANGES  ? " annotations"
                       : thread->lane == LANE_GPU_WAITS ? " waits"
                                                        : "";
    return (Placement){PROCESS_GPU, device, arena_printf(&pile->text, "GPU %" PRId64, device),
                       arena_printf(&pile->text, "stream %s%s", stream, what),
                       thread->lane == LANE_GPU_WORK     ? TRACK_STREAM
                       : thread->lane == LANE_GPU_RANGES ? TRACK_SUMMARY
                                                         : TRACK_OTHER};
}

/* The profiler notes its window and its own cost under pids that are words, or empty. */
static Placement place(Pile *pile, const PileThread *thread) {
    static const char *const own_pids[] = {"Spans", "Traces", "", "-1", NULL};
    if (thread->lane >= LANE_GPU_WORK && thread->lane <= LANE_GPU_WAITS)
        return place_on_gpu(pile, thread);
    Placement placement = pile_default_place(pile, thread);
    if (thread->lane != LANE_THREAD || !text_any(pile->processes.items[thread->process].pid, text_equal, own_pids))
        return placement;
    for (size_t row = 0; row < thread->events.count; row++) {
        KinetoCategory category = category_of(&pile->labels.items[thread->events.items[row].label]);
        if (category != CATEGORY_OTHER && category != CATEGORY_PROFILER)
            return placement;
    }
    pile->processes.items[thread->process].sort_index = INT64_MAX;
    return (Placement){PROCESS_OTHER, 0, "Profiler", placement.track_name, TRACK_OTHER};
}

static bool interpret(Pile *pile, Error *err) {
    Kineto kineto = {.pile = pile};
    const Trace *trace = &pile->builder->trace;
    bool ok = array_resize(&kineto.roles, pile->labels.count, err) &&
              array_push(&kineto.contexts, ((Context){.scope = "", .launcher_scope = ""}), err);
    for (size_t i = 0; ok && i < pile->labels.count; i++)
        if ((kineto.roles.items[i] = (uint8_t)role_of(&pile->labels.items[i])) == ROLE_STEP)
            kineto.step_label = (uint32_t)i;
    ok = ok && kineto_add_memory_curves(&kineto, err);
    for (size_t i = 0; ok && i < pile->threads.count; i++) {
        PileThread *thread = &pile->threads.items[i];
        ok = !thread->events.count || pile_place(pile, thread, place(pile, thread), err);
    }
    ok = ok && kineto_find_steps(&kineto, err);
    for (size_t i = 0; ok && i < pile->threads.count; i++) {
        PileThread *thread = &pile->threads.items[i];
        if (thread->events.count && thread->lane != LANE_GPU_WORK)
            ok = trace->tracks.items[thread->track].role == TRACK_THREAD ? kineto_walk_thread(&kineto, thread, err)
                                                                         : pile_type_events(pile, thread, NULL, err);
    }
    ok = ok && kineto_tie_gpus(&kineto, err) &&
         builder_report(pile->builder, ISSUE_MANY_CALLS, kineto.flattened, NULL, err);
    pile->builder->has_final_steps = pile->builder->keeps_all_steps = true;
    array_free(&kineto.roles);
    array_free(&kineto.contexts);
    array_free(&kineto.launches);
    array_free(&kineto.ops);
    map_free(&kineto.context_by_key);
    return ok;
}

const Dialect dialect_kineto = {"kineto", claims, interpret, true};
