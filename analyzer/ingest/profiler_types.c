#include "analyzer/ingest/profiler_types.h"

#include "analyzer/base/text.h"

/* Its type and origin are filled in from the program, where the source has that. */
static void set_xla_op(EventType *type, const char *hlo_op) {
    const char *name = hlo_op;
    for (const char *next; (next = strstr(name, "::"));)
        name = next + 2;
    type->hlo_op = hlo_op;
    type->op = (OpName){name, "unknown"};
    type->flags |= TYPE_XLA_OP;
}

/* ---- The host ---- */

bool profiler_is_bookkeeping(const char *name) {
    return text_any(name, text_equal,
                    LIST("MemoryAllocation", "MemoryDeallocation", "PrefetchProduce", "PrefetchConsume",
                         "ParallelInterleaveProduce", "ParallelInterleaveConsume", "ParallelInterleaveInitializeInput",
                         "ParallelMapProduce", "ParallelMapConsume", "MapAndBatchProduce", "MapAndBatchConsume",
                         "ParseExampleProduce", "ParseExampleConsume"));
}

static bool describe_host_op(Arena *arena, const EventFacts *facts, const ParsedOp *by_name, EventType *type,
                             Error *err) {
    if (facts->stage_category) {
        type->op = (OpName){type->name, facts->stage_category};
    } else if (*facts->hlo_op && !facts->correlated) {
        set_xla_op(type, facts->hlo_op); /* With a correlation id it only launches the op, on a GPU. */
        type->framework_op = facts->tf_op;
        type->kind = KIND_OP;
        return true;
    } else if (by_name->family != OP_UNKNOWN) {
        type->op = by_name->op;
        type->framework_op = type->name;
    }
    if (*type->op.name)
        type->kind = KIND_OP;
    if (!*facts->tf_op)
        return true;
    ParsedOp inner;
    if (!op_name_parse(arena, facts->tf_op, &inner, err))
        return false;
    type->outer_op = type->op;
    type->op = inner.op;
    type->framework_op = facts->tf_op;
    return true;
}

static StepClass host_class(const EventType *type, const ParsedOp *by_name) {
    if (type->flags & TYPE_STEP_MARKER ||
        text_any(type->name, text_starts,
                 LIST("EagerExecute", "EagerLocalExecute", "EagerKernelExecute", "FunctionRun")))
        return CLASS_NONE;
    if ((by_name->family == OP_TENSORFLOW && text_starts(by_name->op.type, "InfeedEnqueue")) ||
        (by_name->family == OP_COPY && text_equal(by_name->op.type, "MemcpyHToD")))
        return CLASS_TO_DEVICE;
    return text_starts_any_case(type->name, "IteratorGetNext") ? CLASS_INPUT_WAIT : CLASS_HOST;
}

bool profiler_describe_host(Arena *arena, const EventFacts *facts, EventType *type, OpFamily *family, Error *err) {
    ParsedOp by_name;
    bool plumbing = facts->correlated || type->flags & TYPE_HIDDEN || text_starts(type->name, "ThreadpoolListener::");
    type->kind = plumbing ? KIND_OTHER : KIND_ANNOTATION;
    if (!op_name_parse(arena, type->name, &by_name, err) || !describe_host_op(arena, facts, &by_name, type, err))
        return false;
    type->flags |= *type->op.name ? TYPE_OP : 0;
    if (*type->step_name ||
        (!facts->marks_no_step && text_any(type->name, text_starts, LIST("train", "test", "TraceContext")) &&
         !strchr(type->name, '/')))
        type->flags |= TYPE_STEP_MARKER;
    type->step_class = host_class(type, &by_name);
    *family = by_name.family;
    return true;
}

/* ---- GPUs ---- */

/* CUPTI, older TensorFlow and ROCm each have their own spelling. */
StepClass profiler_stream_class(const char *name) {
    if (text_any(name, text_starts_any_case, LIST("MemcpyH2D", "MemcpyHToD", "CopyHostToDevice")))
        return CLASS_TO_DEVICE;
    if (text_any(name, text_starts_any_case, LIST("MemcpyD2H", "MemcpyDToH", "CopyDeviceToHost")))
        return CLASS_FROM_DEVICE;
    if (text_any(name, text_starts_any_case, LIST("MemcpyD2D", "MemcpyDToD", "MemcpyP2P", "CopyDeviceToDevice")))
        return CLASS_DEVICE_COPY;
    return text_starts_any_case(name, "nccl") ? CLASS_COLLECTIVE : CLASS_COMPUTE;
}

/* By the types of its operands where they were recorded, and otherwise by its name. */
static bool is_16_bit(const EventFacts *facts, const char *name) {
    return *facts->shapes ? text_contains(facts->shapes, "half") : text_any(name, text_contains, LIST("half", "fp16"));
}

static bool describe_stream_op(Arena *arena, const EventFacts *facts, EventType *type, Error *err) {
    ParsedOp parsed;
    type->framework_op = facts->tf_op;
    if (*facts->hlo_op) {
        set_xla_op(type, facts->hlo_op);
        /* JAX gives every kernel the tf_op "XlaModule:". Should the program be missing, `name` says more. */
        type->framework_op = *facts->jax_op ? arena_printf(arena, "%s:", facts->jax_op) : facts->tf_op;
        return type->framework_op || error_memory(err);
    }
    if (!*facts->tf_op)
        return true;
    if (!op_name_parse(arena, facts->tf_op, &parsed, err))
        return false;
    type->op = (OpName){parsed.op.name, *parsed.op.type ? parsed.op.type : "unknown"};
    return true;
}

bool profiler_describe_stream(Arena *arena, const EventFacts *facts, EventType *type, Error *err) {
    if (!describe_stream_op(arena, facts, type, err))
        return false;
    StepClass step_class = profiler_stream_class(type->name);
    bool kernel = *type->kernel_details, work = kernel || facts->is_graph_run;
    bool copy = facts->is_copy || text_starts_any_case(type->name, "Memset") || profiler_is_copy(step_class);
    type->kind = work || !copy ? KIND_KERNEL : KIND_COPY;
    step_class = step_class == CLASS_COMPUTE && is_16_bit(facts, type->name) ? CLASS_COMPUTE_16 : step_class;
    type->step_class = facts->correlated ? step_class : CLASS_NONE;
    type->flags |= (*type->op.name ? TYPE_OP : 0) | (work ? TYPE_GPU_WORK : 0) |
                   (kernel && !facts->is_instant ? TYPE_KERNEL_RUN : 0);
    return true;
}

/* ---- TPUs ---- */

StepClass profiler_tpu_class(const char *category, bool all_reduce) {
    static const struct {
        const char *category;
        StepClass step_class;
    } classes[] = {
        {"infeed", CLASS_INPUT_WAIT},
        {"outfeed", CLASS_FROM_DEVICE},
        {"host send", CLASS_HOST_SEND},
        {"host send-done", CLASS_HOST_SEND},
        {"host recv", CLASS_HOST_RECV},
        {"host recv-done", CLASS_HOST_RECV},
        {"send", CLASS_DEVICE_COPY},
        {"send-done", CLASS_DEVICE_COPY},
        {"recv", CLASS_DEVICE_COPY},
        {"recv-done", CLASS_DEVICE_COPY},
        {"megacore fusion", CLASS_PEER_WAIT},
        {"async-done", CLASS_PEER_WAIT},
        {"sparsecorev0 infeed", CLASS_SPARSE_IN},
        {"sparsecorev0 outfeed", CLASS_SPARSE_OUT},
        {"all-reduce", CLASS_COLLECTIVE},
        {"all-reduce fusion", CLASS_COLLECTIVE},
        {"all-to-all", CLASS_COLLECTIVE},
    };
    for (size_t i = 0; i < COUNT_OF(classes); i++)
        if (text_equal(category, classes[i].category))
            return classes[i].step_class;
    bool collective =
        text_any(category, text_starts, LIST("all-reduce", "all-gather", "reduce-scatter", "collective-"));
    return all_reduce || collective ? CLASS_OTHER_COLLECTIVE : CLASS_COMPUTE;
}
