#include "analyzer/ingest/xspace_links.h"

/* The profiler's context types. It draws generic ids from a counter, so they are unique. */
enum {
    CONTEXT_GENERIC = 0,
    CONTEXT_LEGACY = 1,
    CONTEXT_GPU_LAUNCH = FLOW_CATEGORY_LAUNCH,
    CONTEXT_TPU_STREAM = 11,
    CONTEXT_TPU_LAUNCH = 12
};
enum { CONTEXT_TYPES = 64 };
/* A TPU sees only this much of a run's id. */
enum { TPU_RUN_ID_MASK = (1 << 27) - 1 };

typedef struct {
    bool set;
    uint64_t type, id;
} Context;

static bool have_both(const StatSet *stats, StatKind a, StatKind b) {
    return (stats->present & (STAT_BIT(a) | STAT_BIT(b))) == (STAT_BIT(a) | STAT_BIT(b));
}

static uint64_t hash_both(const StatSet *stats, StatKind a, StatKind b) {
    return hash_mix(hash_mix(0, stats_integer(stats, a)), stats_integer(stats, b));
}

static ALWAYS_INLINE Context stored_context(const StatSet *stats, StatKind type, StatKind id) {
    return have_both(stats, type, id)
               ? (Context){true, stat_integer(&stats->by_kind[type]), stat_integer(&stats->by_kind[id])}
               : (Context){0};
}

static void set_from_pair(Context *context, const StatSet *stats, uint64_t type, StatKind a, StatKind b) {
    if (have_both(stats, a, b))
        *context = (Context){true, type, hash_both(stats, a, b)};
}

static void set_from_program(Context *context, const StatSet *stats, uint64_t ordinal) {
    uint64_t queue = hash_mix(hash_both(stats, STAT_QUEUE_ID, STAT_CORE_TYPE), ordinal);
    if (have_both(stats, STAT_QUEUE_ID, STAT_RUN_ID))
        *context =
            (Context){true, CONTEXT_TPU_LAUNCH, hash_mix(queue, stats_integer(stats, STAT_RUN_ID) & TPU_RUN_ID_MASK)};
}

static void set_iteration_pair(RawEvent *event, const StatSet *stats, uint32_t end) {
    if (!have_both(stats, STAT_ID, STAT_ITER_NUM))
        return;
    event->pair = hash_both(stats, STAT_ID, STAT_ITER_NUM);
    event->flags |=
        end | RAW_PAIR_ITERATION | (end == RAW_PAIR_SOURCE ? RAW_MARK | (uint32_t)MARK_ITERATION << RAW_MARK_SHIFT : 0);
}

static void apply_rule(const LineContext *line, const StatSet *stats, LinkRule rule, Context *made, Context *used,
                       RawEvent *event) {
    switch (rule) {
    case RULE_EXECUTOR:
        set_iteration_pair(event, stats, RAW_PAIR_SOURCE);
        if (line->builder->info.device_type == DEVICE_TPU || !used->set)
            set_from_pair(made, stats, CONTEXT_LEGACY, STAT_ID, STAT_ITER_NUM);
        break;
    case RULE_GET_NEXT:
        set_iteration_pair(event, stats, RAW_PAIR_TARGET);
        break;
    case RULE_TPU_EXECUTE:
        set_from_pair(used, stats, CONTEXT_LEGACY, STAT_ID, STAT_ITER_NUM);
        break;
    case RULE_REQUEST_SOURCE:
    case RULE_REQUEST_TARGET:
        set_from_pair(rule == RULE_REQUEST_SOURCE ? made : used, stats, CONTEXT_TPU_STREAM, STAT_REQUEST_ID,
                      STAT_QUEUE_ADDRESS);
        break;
    case RULE_PROGRAM_SOURCE:
    case RULE_PROGRAM_TARGET:
        if (stats_have(stats, STAT_DEVICE_ORDINAL))
            set_from_program(rule == RULE_PROGRAM_SOURCE ? made : used, stats,
                             stats_integer(stats, STAT_DEVICE_ORDINAL));
        break;
    case RULE_TPU_MODULE:
        set_from_program(used, stats, line->ordinal);
        break;
    case RULE_TASK_START:
        event->flags |= stats_have(stats, STAT_CONSUMER_ID) ? RAW_TASK_START : 0;
        break;
    case RULE_TASK_STOP:
        event->flags |= RAW_TASK_STOP;
        break;
    case RULE_PIPELINE_RUN:
        event->flags |= stats_have(stats, STAT_ID) ? RAW_MARK | (uint32_t)MARK_PIPELINE_RUN << RAW_MARK_SHIFT : 0;
        break;
    case RULE_NONE:
        break;
    }
}

static uint32_t domain_of(uint64_t type, uint32_t pid_class) {
    return DOMAIN_CONTEXTS + ((type == CONTEXT_TPU_LAUNCH ? 0 : pid_class << 8) | (uint32_t)(type & 0xff));
}

static void set_flow(RawEvent *event, uint64_t direction, uint64_t type, uint64_t id) {
    event->flow_id = id;
    event->flags |= (uint32_t)(direction | (type < CONTEXT_TYPES ? type : CONTEXT_GENERIC) << LINK_CATEGORY_SHIFT);
}

/* An event shows one arrow. A file that was grouped when it was written has only those that it stores. */
static ALWAYS_INLINE void choose_flow(const LineContext *line, const StatSet *stats, Context made, Context used,
                                      RawEvent *event) {
    bool from_links = !line->builder->grouped;
    if (from_links && used.set) {
        set_flow(event, FLOW_END, used.type, used.id);
    } else if (from_links && made.set) {
        set_flow(event, FLOW_START, made.type, made.id);
        event->flags |= made.type == CONTEXT_GENERIC ? RAW_UNIQUE_KEY : 0;
    } else if (from_links && stats_have(stats, STAT_CORRELATION_ID)) {
        ProcessKind process = line->tables->process;
        set_flow(event, process == PROCESS_HOST || process == PROCESS_OTHER ? FLOW_START : FLOW_END, CONTEXT_GPU_LAUNCH,
                 stats_integer(stats, STAT_CORRELATION_ID));
    } else if (stats_have(stats, STAT_FLOW)) {
        uint64_t flow = stats_integer(stats, STAT_FLOW); /* From the low bit: direction (2), id (56), type (6). */
        set_flow(event, flow & LINK_FLOW_MASK, flow >> 58, flow << 6 >> 8);
    }
}

static void set_mark(const StatSet *stats, RawEvent *event) {
    uint32_t flags = (stats_have(stats, STAT_STEP_NUM) ? MARK_STEP_NUM : 0) |
                     (stats_have(stats, STAT_ITER_NUM) ? MARK_ITER_NUM : 0) |
                     (stats_have(stats, STAT_ID) ? MARK_RUN_ID : 0);
    event->flags |= RAW_MARK | flags << RAW_MARK_SHIFT;
    event->step_num = (int64_t)stats_integer(stats, STAT_STEP_NUM);
    event->iter_num = (int64_t)stats_integer(stats, STAT_ITER_NUM);
    event->run_id = (int64_t)stats_integer(stats, STAT_ID);
}

void xspace_link_event(const LineContext *line, const StatSet *stats, const TypeInfo *info, RawEvent *event) {
    Context made = stored_context(stats, STAT_PRODUCER_TYPE, STAT_PRODUCER_ID);
    Context used = stored_context(stats, STAT_CONSUMER_TYPE, STAT_CONSUMER_ID);
    if (event->flags & (RAW_PAIR_SOURCE | RAW_PAIR_TARGET))
        event->pair = stats_integer(stats, STAT_CORRELATION_ID);
    if (UNLIKELY(event->flags & RAW_STAGE))
        event->inner_type = info->inner_type;
    if (UNLIKELY(info->rule != RULE_NONE)) {
        Context escaping[] = {made, used};
        apply_rule(line, stats, info->rule, &escaping[0], &escaping[1], event);
        made = escaping[0];
        used = escaping[1];
    }
    if (made.set) {
        event->flags |= RAW_PRODUCES;
        event->produces = made.id;
        event->produce_domain = domain_of(made.type, line->pid_class);
    }
    if (used.set) {
        bool own_pid = stats_have(stats, STAT_CONSUMER_PID);
        event->flags |= RAW_CONSUMES;
        event->consumes = used.id;
        event->consume_domain =
            domain_of(used.type, own_pid ? xspace_pid_class(stats_integer(stats, STAT_CONSUMER_PID)) : line->pid_class);
    }
    choose_flow(line, stats, made, used, event);
    /* On a TPU, the step or module around an event takes over its contexts, so grouping needs its time. */
    bool on_tpu = line->tables->process == PROCESS_TPU || line->tables->process == PROCESS_SPARSE_CORE;
    if (UNLIKELY(event->flags & RAW_MARK || stats->present & (STAT_BIT(STAT_STEP_NUM) | STAT_BIT(STAT_ITER_NUM)) ||
                 (on_tpu && (made.set || used.set))))
        set_mark(stats, event);
}
