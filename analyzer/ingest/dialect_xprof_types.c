/* What a converted event is: the rules of an XSpace, on the facts that are left. */
#include "analyzer/base/decimal.h"
#include "analyzer/base/text.h"
#include "analyzer/ingest/dialect_xprof.h"
#include "analyzer/ingest/profiler_types.h"

/* What tells apart the events of one label. */
typedef struct {
    bool correlated, is_instant;
    bool has_kernel_details; /* Of the trace: its kernels can be told by them. */
    bool has_program;        /* On a TPU: the module around it names one. */
    uint64_t program_id;
} Occurrence;

static void set_program(EventType *type, uint64_t id) {
    type->program_id = id;
    type->flags |= TYPE_HAS_PROGRAM;
}

/* Most programs have a "fusion.1". Where ids were dropped, a number made from the module's name keeps them apart. */
static void find_program(const Label *label, EventType *type) {
    const char *module = label_trait(label, KEY_HLO_MODULE), *category = label_trait(label, KEY_HLO_CATEGORY);
    uint64_t id;
    if (!(type->flags & TYPE_XLA_OP))
        return;
    if (decimal_integer(text_bytes(label_trait(label, KEY_PROGRAM_ID)), &id))
        set_program(type, id);
    else if (*module)
        set_program(type, (uint32_t)hash_bytes(module, strlen(module)));
    type->op.type = *category ? category : type->op.type;
    type->flags |= *category ? TYPE_HLO_KNOWN : 0;
}

static bool describe_host(const Label *label, Occurrence how, Arena *scratch, EventType *type, Error *err) {
    EventFacts facts = {
        .hlo_op = label_trait(label, KEY_HLO_OP), .tf_op = label_trait(label, KEY_TF_OP), .correlated = how.correlated};
    OpFamily family;
    bool is_bare_op = text_equal(label->category, XPROF_BARE_OP) && !strchr(type->name, ':');
    if (is_bare_op)
        type->name = arena_printf(scratch, "%s:%s", label->name, label->name);
    else if (text_equal(label->category, XPROF_BARE_STAGE))
        type->name = arena_printf(scratch, "Iterator::%s", label->name);
    type->flags |= label_has(label, KEY_STEP_NUM) ? TYPE_NAMED_ROOT : 0;
    if (!(type->name || error_memory(err)) || !profiler_describe_host(scratch, &facts, type, &family, err))
        return false;
    if (is_bare_op && family == OP_UNKNOWN && *label->name) { /* "_FusedMatMul" is a type, but no node's name. */
        type->kind = KIND_OP;
        type->op = (OpName){label->name, label->name};
        type->framework_op = label->name;
        type->flags |= TYPE_OP | TYPE_PLAIN_OP;
    }
    return true;
}

/* TensorFlow 2.2 to 2.4 give the scopes around a launch, joined by "::", each with its own arguments between "#"s. */
static const char *framework_op(const Label *label, Arena *scratch) {
    if (text_equal(label_trait(label, KEY_TF_OP), "XlaModule:")) /* JAX's word for none. */
        return "";
    if (label_has(label, KEY_TF_OP) || label_has(label, KEY_LEVEL_0))
        return label_trait(label, label_has(label, KEY_TF_OP) ? KEY_TF_OP : KEY_LEVEL_0);
    const char *scopes = label_trait(label, KEY_ANNOTATION), *second = strstr(scopes, "::");
    return arena_copy_n(scratch, scopes, min_size(strcspn(scopes, "#"), second ? (size_t)(second - scopes) : SIZE_MAX));
}

static bool describe_stream(const Label *label, Occurrence how, Arena *scratch, EventType *type, Error *err) {
    static const char *const no_kernels[] = {"Memcpy", "Memset", "MemoryAlloc", "MemoryFree", NULL};
    EventFacts facts = {.hlo_op = label_trait(label, KEY_HLO_OP),
                        .tf_op = framework_op(label, scratch),
                        .correlated = true,
                        .jax_op = label_trait(label, KEY_NAME),
                        .shapes = "",
                        .is_copy = text_starts_any_case(type->name, "Memcpy"),
                        .is_instant = how.is_instant};
    bool by_name = !how.has_kernel_details && !text_any(type->name, text_starts_any_case, no_kernels) &&
                   !profiler_is_copy(profiler_stream_class(type->name));
    type->kernel_details = by_name ? PROFILER_UNKNOWN_LAUNCH : label_trait(label, KEY_KERNEL_DETAILS);
    type->hlo_module = label_trait(label, KEY_HLO_MODULE);
    return facts.tf_op ? profiler_describe_stream(scratch, &facts, type, err) : error_memory(err);
}

static void describe_tpu_op(const Label *label, Occurrence how, ProcessKind core, EventType *type) {
    type->step_class = profiler_tpu_class(label_trait(label, KEY_HLO_CATEGORY), false);
    type->framework_op = label_trait(label, KEY_TF_OP);
    type->source_line = label_trait(label, KEY_SOURCE);
    if (core != PROCESS_TPU) { /* A SparseCore's ops run inside a TensorCore op, which has their time already. */
        type->flags |= TYPE_AMONG_OPS;
        return;
    }
    type->op = (OpName){label->name, "unknown"};
    type->flags |= TYPE_OP | TYPE_XLA_OP;
    if (how.has_program)
        set_program(type, how.program_id);
}

/* The rules go by the full name, but the event keeps the one that its source gives it. */
static bool describe(const Pile *pile, const Track *track, const Label *label, Occurrence how, Arena *scratch,
                     EventType *type, Error *err) {
    ProcessKind kind = pile->builder->trace.processes.items[track->process].kind;
    const char *eager = label_trait(label, KEY_IS_EAGER), *long_name = label_trait(label, KEY_LONG_NAME);
    bool ok = true;
    type->name = *long_name ? long_name : label->name;
    type->step_name = label_trait(label, KEY_STEP_NAME);
    type->op = (OpName){"", ""};
    type->flags |= profiler_is_bookkeeping(type->name) ? TYPE_HIDDEN : 0;
    if (track->role == TRACK_THREAD)
        ok = describe_host(label, how, scratch, type, err);
    else if (track->role == TRACK_STREAM)
        ok = describe_stream(label, how, scratch, type, err);
    else if (track->role == TRACK_OPS)
        describe_tpu_op(label, how, kind, type);
    else if (track->role == TRACK_STEPS && kind != PROCESS_GPU)
        type->flags |= TYPE_AMONG_OPS;
    find_program(label, type);
    type->flags |= text_equal(eager, "1") || text_equal(eager, "true") ? TYPE_EAGER : 0;
    type->name = label->name;
    return ok;
}

/* ---- The programs of a TPU's ops ---- */

typedef struct {
    const PileEvents *runs; /* May be NULL. */
    size_t next;
    Occurrence current;
    int64_t end_ps;
} Modules;

static Modules find_modules(const Pile *pile, const PileThread *ops) {
    for (size_t i = 0; pile_role(pile, ops) == TRACK_OPS && i < pile->threads.count; i++) {
        const PileThread *thread = &pile->threads.items[i];
        if (thread->process == ops->process && pile_role(pile, thread) == TRACK_MODULES)
            return (Modules){.runs = &thread->events};
    }
    return (Modules){0};
}

/* A module is named "jit_step(17)". */
static Occurrence module_at(const Pile *pile, Modules *modules, int64_t now_ps) {
    while (modules->runs && modules->next < modules->runs->count &&
           modules->runs->items[modules->next].start_ps <= now_ps) {
        const PileEvent *run = &modules->runs->items[modules->next++];
        const char *open = strrchr(pile->labels.items[run->label].name, '(');
        modules->end_ps = pile_span(run).end_ps;
        modules->current.has_program =
            open &&
            decimal_integer((Bytes){(const uint8_t *)open + 1, strcspn(open + 1, ")")}, &modules->current.program_id);
    }
    return modules->current.has_program && now_ps <= modules->end_ps ? modules->current : (Occurrence){0};
}

bool xprof_type_events(Pile *pile, PileThread *thread, bool has_kernel_details, Error *err) {
    if (thread->lane == LANE_ASYNC || thread->lane == LANE_COUNTERS)
        return pile_type_events(pile, thread, NULL, err);
    const Track *track = &pile->builder->trace.tracks.items[thread->track];
    Modules modules = find_modules(pile, thread);
    bool ok = true;
    for (size_t row = 0; ok && row < thread->events.count; row++) {
        PileEvent *event = &thread->events.items[row];
        Occurrence how = module_at(pile, &modules, event->start_ps);
        how.correlated = event->flags & EVENT_HAS_KEY;
        how.is_instant = track->role == TRACK_STREAM && !event->dur_ps;
        how.has_kernel_details = has_kernel_details;
        uint64_t key = hash_mix(pile_type_key(track, thread, event),
                                (uint64_t)(how.correlated | how.is_instant << 1 | how.has_program << 2));
        key = hash_mix(key, how.program_id);
        if ((event->type = map_get(&pile->type_by_label, key)) != MAP_MISSING)
            continue;
        const Label *label = &pile->labels.items[event->label];
        EventType type = pile_default_type(pile, thread, label);
        Arena scratch = {0};
        ok = describe(pile, track, label, how, &scratch, &type, err) &&
             pile_add_type(pile, key, type, event, &event->type, err);
        arena_free(&scratch);
    }
    return ok;
}
