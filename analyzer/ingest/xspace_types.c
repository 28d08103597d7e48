#include "analyzer/ingest/xspace_types.h"

#include "analyzer/base/text.h"
#include "analyzer/base/unpack.h"
#include "analyzer/ingest/profiler_types.h"
#include "analyzer/ingest/xspace_costs.h"
#include "analyzer/model/track_writer.h"

typedef struct {
    const LineContext *line;
    const TypeKey *key;
    StatSet stats;
    Arena arena;
    bool out_of_memory, repaired;
    EventType type;
    OpDetails details;
    TypeInfo info;
} Draft;

static const char *clean(Draft *draft, Bytes bytes) {
    const char *text = bytes.size ? text_clean_copy(&draft->arena, bytes) : "";
    draft->out_of_memory |= !text;
    draft->repaired |= text && strlen(text) != bytes.size;
    return text ? text : "";
}

static const char *stat_text(Draft *draft, StatKind kind) {
    return stats_have(&draft->stats, kind)
               ? clean(draft, tables_stat_text(draft->line->tables, &draft->stats.by_kind[kind]))
               : "";
}

static void set_program(Draft *draft, StatKind kind) {
    draft->type.program_id = stats_integer(&draft->stats, kind);
    draft->type.flags |= stats_have(&draft->stats, kind) ? TYPE_HAS_PROGRAM : 0;
}

/* Grouping works out which events were eager, so a trace that came grouped has to say so itself. */
static void set_eager(Draft *draft, bool by_grouping) {
    if (by_grouping && !draft->line->builder->grouped)
        draft->type.flags |= TYPE_MAY_BE_EAGER;
    else if (stats_integer(&draft->stats, STAT_IS_EAGER))
        draft->type.flags |= TYPE_EAGER;
}

/* ---- The host ---- */

static LinkRule link_rule(const char *name) {
    static const struct {
        const char *name;
        LinkRule rule;
    } rules[] = {
        {"ExecutorState::Process", RULE_EXECUTOR},
        {"IteratorGetNextOp::DoCompute", RULE_GET_NEXT},
        {"IteratorGetNextAsOptionalOp::DoCompute", RULE_GET_NEXT},
        {"TpuExecuteOp", RULE_TPU_EXECUTE},
        {"EnqueueRequestLocked", RULE_REQUEST_SOURCE},
        {"RunProgramRequest", RULE_REQUEST_TARGET},
        {"HostCallbackRequest", RULE_REQUEST_TARGET},
        {"TransferH2DRequest", RULE_REQUEST_TARGET},
        {"TransferPreprocessedH2DRequest", RULE_REQUEST_TARGET},
        {"TransferD2HRequest", RULE_REQUEST_TARGET},
        {"OnDeviceSendRequest", RULE_REQUEST_TARGET},
        {"OnDeviceRecvRequest", RULE_REQUEST_TARGET},
        {"OnDeviceSendRequestMulti", RULE_REQUEST_TARGET},
        {"OnDeviceRecvRequestMulti", RULE_REQUEST_TARGET},
        {"OnDeviceSendRecvLocalRequest", RULE_REQUEST_TARGET},
        {"CustomWait", RULE_REQUEST_TARGET},
        {"PjrtAsyncWait", RULE_REQUEST_TARGET},
        {"DoEnqueueProgram", RULE_PROGRAM_SOURCE},
        {"CompleteCallbacks", RULE_PROGRAM_TARGET},
        {"ThreadpoolListener::StartRegion", RULE_TASK_START},
        {"ThreadpoolListener::StopRegion", RULE_TASK_STOP},
        {"InstantiatedCapturedFunction::Run", RULE_PIPELINE_RUN},
        {"InstantiatedCapturedFunction::RunAsync", RULE_PIPELINE_RUN},
        {"InstantiatedCapturedFunction::RunInstantiated", RULE_PIPELINE_RUN},
        {"InstantiatedCapturedFunction::RunWithBorrowedArgs", RULE_PIPELINE_RUN},
    };
    for (size_t i = 0; i < COUNT_OF(rules); i++)
        if (name[0] == rules[i].name[0] && text_equal(name, rules[i].name))
            return rules[i].rule;
    return RULE_NONE;
}

static void describe_root(Draft *draft) {
    EventType *type = &draft->type;
    type->root_level = (int64_t)stats_integer(&draft->stats, STAT_ROOT);
    /* Keras 3's TensorBoard callback numbers each batch, but does not mark it as a root. */
    bool keras_batch = text_equal(type->name, "Profiled batch") && stats_have(&draft->stats, STAT_STEP_NUM);
    if (!stats_have(&draft->stats, STAT_ROOT) && (keras_batch || text_equal(type->name, "TraceContext")))
        type->root_level = 1;
    if (text_any(type->name, text_equal, LIST("ProcessBatch", "OrbaxServing::ProcessBatch")))
        type->root_level = 2;
    if (text_equal(type->name, "BatchingSessionRun"))
        type->root_level = 1;
    if (type->root_level > 0 &&
        !text_any(type->name, text_equal, LIST("FunctionRun", "SessionRun", "RunGraph", "ExecutorState::Process")))
        type->flags |= TYPE_NAMED_ROOT;
}

static void describe_host(Draft *draft) {
    EventType *type = &draft->type;
    bool correlated = stats_have(&draft->stats, STAT_CORRELATION_ID);
    bool stage = stats_have(&draft->stats, STAT_STAGE_ID) && stats_have(&draft->stats, STAT_STAGE_CATEGORY);
    draft->type.hlo_module = stat_text(draft, STAT_HLO_MODULE);
    EventFacts facts = {.hlo_op = stat_text(draft, STAT_HLO_OP),
                        .tf_op = stat_text(draft, STAT_TF_OP),
                        .stage_category = stage ? stat_text(draft, STAT_STAGE_CATEGORY) : NULL,
                        .marks_no_step =
                            draft->line->builder->info.is_recorded && !stats_have(&draft->stats, STAT_ROOT),
                        .correlated = correlated};
    OpFamily family = OP_UNKNOWN;
    Error err;
    draft->out_of_memory |= !profiler_describe_host(&draft->arena, &facts, type, &family, &err);
    if (stage || type->flags & TYPE_XLA_OP)
        set_program(draft, stage ? STAT_STAGE_ID : STAT_PROGRAM_ID);
    draft->info.rule = link_rule(type->name);
    draft->info.flags |= type->flags & TYPE_OP ? RAW_OP : 0;
    set_eager(draft, family == OP_TENSORFLOW);
    if (text_equal(type->name, "EagerExecute")) {
        bool of_op = stats_have(&draft->stats, STAT_IS_FUNCTION) && !stats_integer(&draft->stats, STAT_IS_FUNCTION);
        type->flags |= of_op ? TYPE_OP_CALL : TYPE_FUNCTION_CALL;
        draft->info.flags |= RAW_MARK;
    }
    if (type->step_class == CLASS_HOST && *stat_text(draft, STAT_STAGE_NAME))
        draft->info.flags |= RAW_STAGE;
    if (correlated && draft->info.rule == RULE_NONE && family != OP_TENSORFLOW && family != OP_DATASET)
        draft->info.flags |= RAW_PAIR_SOURCE;
    if (correlated && stats_have(&draft->stats, STAT_DEVICE_ID) && !text_starts(type->name, "cu")) {
        type->flags |= TYPE_LAUNCH;
        draft->info.flags |= RAW_LAUNCH;
    }
}

/* ---- GPUs ---- */

static void describe_stream(Draft *draft) {
    EventType *type = &draft->type;
    type->kernel_details = stat_text(draft, STAT_KERNEL_DETAILS);
    type->equation = stat_text(draft, STAT_EQUATION);
    type->hlo_module = stat_text(draft, STAT_HLO_MODULE);
    /* TensorFlow 2.3 and 2.4 have the op in "level 0". */
    EventFacts facts = {.hlo_op = stat_text(draft, STAT_HLO_OP),
                        .tf_op = stat_text(draft, stats_have(&draft->stats, STAT_TF_OP) ? STAT_TF_OP : STAT_OLD_TF_OP),
                        .jax_op = stat_text(draft, STAT_JAX_OP),
                        .shapes = stat_text(draft, STAT_SHAPES),
                        .correlated = stats_have(&draft->stats, STAT_CORRELATION_ID),
                        .is_copy = stats_have(&draft->stats, STAT_COPY_DETAILS),
                        .is_graph_run = stats_have(&draft->stats, STAT_GRAPH_RUN_ID),
                        .is_instant = draft->key->instant};
    Error err;
    draft->out_of_memory |= !profiler_describe_stream(&draft->arena, &facts, type, &err);
    set_program(draft, STAT_PROGRAM_ID);
    set_eager(draft, facts.correlated);
}

/* ---- TPUs ---- */

static void describe_tpu_op(Draft *draft, const Contrail__XEventMetadata *metadata) {
    draft->details = (OpDetails){.deduplicated_name = stat_text(draft, STAT_DEDUPLICATED_NAME),
                                 .source = draft->type.source_line,
                                 .stack = stat_text(draft, STAT_SOURCE_STACK)};
    draft->out_of_memory |= !xspace_op_costs(draft->line->tables, metadata, draft->key, draft->type.op.type,
                                             &draft->arena, &draft->details);
    draft->type.details = &draft->details;
    draft->type.flags |= metadata->n_child_id ? TYPE_LISTS_OPS : 0;
}

static void describe_tpu(Draft *draft, const EventName *name) {
    EventType *type = &draft->type;
    TrackRole role = draft->line->role;
    bool tensor_core = draft->line->tables->process == PROCESS_TPU;
    type->framework_op = stat_text(draft, STAT_TF_OP);
    type->source_line = stat_text(draft, STAT_SOURCE);
    if (role == TRACK_STEPS || role == TRACK_MODULES) {
        draft->info.flags |= RAW_MARK | (role == TRACK_STEPS ? RAW_OP : 0);
        draft->info.rule = role == TRACK_MODULES && tensor_core ? RULE_TPU_MODULE : RULE_NONE;
    }
    if (role != TRACK_OPS)
        return;
    type->kind = KIND_OP;
    draft->info.flags |= RAW_OP;
    if (!stats_have(&draft->stats, STAT_PROGRAM_ID) || !stats_integer(&draft->stats, STAT_SYMBOL_ID))
        return;
    type->step_class =
        profiler_tpu_class(stat_text(draft, STAT_HLO_CATEGORY), stats_have(&draft->stats, STAT_ALL_REDUCE_ID));
    /* A SparseCore's ops run inside a TensorCore op, which has their time already. */
    if (!tensor_core)
        return;
    set_program(draft, STAT_PROGRAM_ID);
    type->op = (OpName){type_label(type), stat_text(draft, STAT_HLO_CATEGORY)};
    type->repeats = draft->key->repeats;
    type->flags |= TYPE_OP | TYPE_XLA_OP;
    if (name)
        describe_tpu_op(draft, name->metadata);
}

/* A TPU event says little itself: its op is described by stats that it inherits. */
static void inherit_stats(Draft *draft, const Contrail__XEventMetadata *metadata) {
    for (size_t i = 0; i < metadata->n_stats; i++) {
        Stat stat = stat_from_message(metadata->stats[i]);
        StatKind kind = tables_stat_kind(draft->line->tables, stat.name_id);
        if (STAT_BIT(kind) & STATS_OF_TYPE_VALUE && !stats_have(draft->key->stats, kind)) {
            draft->stats.by_kind[kind] = stat;
            draft->stats.present |= STAT_BIT(kind);
        }
    }
}

/* ---- Any event ---- */

static void describe(Draft *draft, const EventName *name) {
    EventType *type = &draft->type;
    ProcessKind process = draft->line->tables->process;
    TrackRole role = draft->line->role;
    bool tpu = process == PROCESS_TPU || process == PROCESS_SPARSE_CORE;
    if (name) {
        type->name = clean(draft, unpack_bytes(name->metadata->name));
        type->display_name = clean(draft, unpack_bytes(name->metadata->display_name));
        type->metadata_offset = name->metadata->n_stats ? name->offset : 0;
        if (tpu)
            inherit_stats(draft, name->metadata);
    }
    type->step_name = stat_text(draft, STAT_STEP_NAME);
    type->step_prefix = stat_text(draft, STAT_GRAPH_TYPE);
    type->kind = role == TRACK_STEPS || role == TRACK_MODULES || role == TRACK_SUMMARY ? KIND_SUMMARY : KIND_OTHER;
    if (role == TRACK_COUNTERS) {
        type->kind = KIND_COUNTER;
        type->value_name = clean(draft, tables_stat_name(draft->line->tables, draft->key->counter_name_id));
        return;
    }
    type->flags |= profiler_is_bookkeeping(type->name) ? TYPE_HIDDEN : 0;
    type->flags |= stats_have(&draft->stats, STAT_ENERGY) ? TYPE_HAS_ENERGY : 0;
    type->flags |= stats_have(&draft->stats, STAT_OFFLOAD_ID) ? TYPE_OFFLOAD : 0;
    type->flags |= stats_integer(&draft->stats, STAT_ASYNC) || draft->key->repeats ? TYPE_ASYNC : 0;
    type->flags |= draft->key->repeats ? TYPE_TOTAL : 0;
    if (tpu)
        describe_tpu(draft, name);
    else
        describe_root(draft);
    if (role == TRACK_THREAD)
        describe_host(draft);
    if (role == TRACK_STREAM)
        describe_stream(draft);

    if (process != PROCESS_HOST && !tpu && stats_have(&draft->stats, STAT_CORRELATION_ID))
        draft->info.flags |= RAW_PAIR_TARGET;
    draft->info.flags |= (type->flags & TYPE_HIDDEN ? RAW_HIDDEN : 0) | (type->flags & TYPE_ASYNC ? RAW_ASYNC : 0) |
                         (draft->key->repeats ? RAW_TOTAL : 0) |
                         (type->root_level > 0 ? (uint32_t)MARK_ROOT << RAW_MARK_SHIFT : 0) |
                         (type->root_level > 0 || *type->step_prefix || *type->step_name ? RAW_MARK : 0);
}

/* The last stage of an input pipeline is what the program waits for. A stage inside another, or one that works for a
 * stage on another thread, is only host work. */
static bool add_types(Draft *draft, uint64_t hash, Error *err) {
    TraceBuilder *builder = draft->line->builder;
    if (!builder_add_type(builder, hash, &draft->type, &draft->info.type, err))
        return false;
    draft->info.inner_type = draft->info.type;
    if (!(draft->info.flags & RAW_STAGE) || stats_have(&draft->stats, STAT_CONSUMER_ID))
        return true;
    draft->type.step_class = CLASS_INPUT_WAIT;
    return builder_add_type(builder, hash_mix(hash, CLASS_INPUT_WAIT), &draft->type, &draft->info.type, err);
}

bool xspace_add_type(const LineContext *line, const TypeKey *key, uint64_t hash, TypeInfo *info, Error *err) {
    const EventName *name = tables_event_name(line->tables, key->name_id);
    Draft draft = {.line = line,
                   .key = key,
                   .stats = *key->stats,
                   .type = {.name = "", .display_name = "", .op.name = "", .process = line->process}};
    describe(&draft, name);
    draft.type.flags |= (name ? 0 : TYPE_UNNAMED) | (draft.repaired ? TYPE_REPAIRED_TEXT : 0);
    bool ok = draft.out_of_memory ? error_memory(err) : add_types(&draft, hash, err);
    *info = draft.info;
    arena_free(&draft.arena);
    return ok;
}
