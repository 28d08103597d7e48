#include "analyzer/stats/restate_plan.h"

#include <inttypes.h>

#include "analyzer/base/text.h"
#include "analyzer/model/op_name.h"
#include "analyzer/stats/derived.h"

/* Deeper scopes stay part of the op's name. */
enum { MOST_LEVELS = 256 };

typedef struct {
    TraceBuilder *builder;
    Plans *plans;
    Plan *plan;
    EventType source; /* A copy, as adding types moves them. */
    Arena arena;
} Planner;

static bool add_level(Planner *planner, Restated which, const char *name, const char *label, Error *err) {
    EventType type = {.name = name, .display_name = label, .process = planner->source.process};
    uint32_t index;
    if (planner->plan->counts[which] == MOST_LEVELS)
        return true;
    if (!planner->plan->counts[which]++)
        planner->plan->first[which] = (uint32_t)planner->plans->types.count;
    planner->plans->used[which] = true;
    return derived_add_type(planner->builder, type, &index, err) && array_push(&planner->plans->types, index, err);
}

static bool plan_framework_op(Planner *planner, const char *full_name, Error *err) {
    ParsedOp parsed;
    if (!op_name_of(&planner->arena, &planner->source, full_name, &parsed, err))
        return false;
    bool scoped = parsed.family == OP_TENSORFLOW || parsed.family == OP_JAX;
    for (const char *scope = parsed.op.name, *slash; scoped && (slash = strchr(scope, '/')); scope = slash + 1)
        if (!add_level(planner, RESTATE_SCOPES, arena_copy_n(&planner->arena, scope, (size_t)(slash - scope)), "", err))
            return false;
    return add_level(planner, RESTATE_OPS, full_name, parsed.label, err);
}

/* An instruction is named with its program, since two programs may each have one of that name. */
static bool plan_hlo(Planner *planner, Error *err) {
    const EventType *source = &planner->source;
    Arena *arena = &planner->arena;
    const char *id = source->flags & TYPE_HAS_PROGRAM ? arena_printf(arena, "%" PRIu64, source->program_id) : "";
    if (!id)
        return error_memory(err);
    const char *module = *id ? arena_printf(arena, "%s(%s)", source->hlo_module, id) : source->hlo_module;
    if (*source->hlo_module && !add_level(planner, RESTATE_MODULES, module, "", err))
        return false;
    for (const char *rest = *source->hlo_op ? source->hlo_op : NULL; rest;) {
        const char *end = strstr(rest, "::"), *label = end ? arena_copy_n(arena, rest, (size_t)(end - rest)) : rest;
        const char *name = label ? arena_printf(arena, "%s/%s", *id ? id : source->hlo_module, label) : NULL;
        if (!add_level(planner, RESTATE_HLO, name, label, err))
            return false;
        rest = end ? end + 2 : NULL;
    }
    return true;
}

static bool plan_type(Planner *planner, Error *err) {
    const EventType *source = &planner->source;
    bool on_tpu = planner->builder->trace.processes.items[source->process].kind == PROCESS_TPU;
    if (on_tpu ? source->flags & TYPE_ASYNC : !(source->flags & TYPE_GPU_WORK))
        return true;
    const char *op = source->framework_op;
    if (*source->hlo_op) /* As in XProf, an instruction that the program gives no origin is ":". */
        op = !(source->flags & TYPE_HLO_KNOWN) ? "" : *op ? op : ":";
    return plan_hlo(planner, err) && (!*op || plan_framework_op(planner, op, err)) &&
           (!*source->source_line || add_level(planner, RESTATE_SOURCE, source->source_line, "", err));
}

bool plans_make(TraceBuilder *builder, Plans *plans, Error *err) {
    size_t count = builder->trace.types.count;
    bool ok = array_resize(&plans->by_type, count, err) && array_resize(&plans->is_restated, count, err);
    for (size_t i = 0; ok && i < count; i++) {
        Planner planner = {builder, plans, &plans->by_type.items[i], builder->trace.types.items[i], {0}};
        *planner.plan = (Plan){0};
        size_t level_count = plans->types.count;
        ok = plan_type(&planner, err);
        plans->is_restated.items[i] = plans->types.count > level_count;
        arena_free(&planner.arena);
    }
    return ok;
}

void plans_free(Plans *plans) {
    array_free(&plans->by_type);
    array_free(&plans->is_restated);
    array_free(&plans->types);
}
