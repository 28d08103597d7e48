/* The GPUs' events: the operator and the step that each was launched in, and so its type. */
#include "analyzer/ingest/kineto.h"

static const Call untraced = {
    .name = "(launch not in the trace)", .input_shapes = "", .input_types = "", .kind = KIND_OTHER};

/* PyTorch 2.0 repeats the correlation id as the external id of all GPU work. */
static bool has_external_ids(const Pile *pile) {
    enum { TOO_MANY_FOR_CHANCE = 8 };
    size_t same = 0;
    for (size_t i = 0; i < pile->threads.count; i++) {
        const PileThread *thread = &pile->threads.items[i];
        for (size_t row = 0; thread->lane == LANE_GPU_WORK && row < thread->events.count; row++) {
            const PileEvent *event = &thread->events.items[row];
            if (event->flags & EVENT_HAS_OTHER_KEY && event->other_key != event->key)
                return true;
            same += (event->flags & EVENT_HAS_OTHER_KEY) != 0;
        }
    }
    return same < TOO_MANY_FOR_CHANCE;
}

/* ---- Types ---- */

static StepClass copy_class(const char *name) {
    if (text_any(name, text_contains, LIST("HtoD", "HostToDevice")))
        return CLASS_TO_DEVICE;
    return text_any(name, text_contains, LIST("DtoH", "DeviceToHost")) ? CLASS_FROM_DEVICE : CLASS_DEVICE_COPY;
}

static StepClass kernel_class(const char *name) {
    if (text_any(name, text_starts, LIST("nccl", "rccl", "hccl", "mscclKernel")) ||
        text_any(name, text_contains, LIST("ncclKernel", "ncclDevKernel", "rccl_main_kernel")))
        return CLASS_COLLECTIVE;
    return text_any(name, text_contains, LIST("half", "Half", "f16", "fp16", "BFloat16", "bfloat16")) ? CLASS_COMPUTE_16
                                                                                                      : CLASS_COMPUTE;
}

/* In the words of an XSpace. Kineto adds static and dynamic shared memory up, and writes sizes as "[1,1,1]". */
static const char *kernel_details(const Label *label, Buffer *text) {
    static const struct {
        ArgKey key;
        const char *word;
    } fields[] = {{KEY_REGISTERS, "regs"},
                  {KEY_SHARED_MEMORY, "static_shared"},
                  {KEY_GRID, "grid"},
                  {KEY_BLOCK, "block"},
                  {KEY_OCCUPANCY, "occ_pct"}};
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        const char *value = label_trait(label, fields[i].key);
        value += *value == '[';
        bool is_shape = fields[i].key == KEY_GRID || fields[i].key == KEY_BLOCK;
        if (*value >= '0' && *value <= '9')
            buffer_printf(text, "%s:%.*s ", fields[i].word, (int)strspn(value, "0123456789.,"), value);
        else if (is_shape)
            buffer_printf(text, "%s:? ", fields[i].word);
    }
    return buffer_text(text);
}

static bool add_type(Kineto *kineto, const PileThread *thread, PileEvent *event, const Context *context, uint64_t key,
                     Error *err) {
    const Label *label = &kineto->pile->labels.items[event->label];
    EventType type = pile_default_type(kineto->pile, thread, label);
    Buffer details = {0};
    type.call = context->launcher ? context->launcher : &untraced;
    type.op = (OpName){type.call->name, type.call->kind == KIND_OTHER ? "unknown" : type.call->name};
    type.framework_op = type.call->kind == KIND_OTHER ? "" : type.call->name;
    /* An annotation that launches work itself is no scope of that work as well. */
    type.scope = type.call->kind == KIND_ANNOTATION ? context->launcher_scope : context->scope;
    type.flags |= TYPE_OP | TYPE_PLAIN_OP;
    if (kineto_category(text_bytes(label->category)) == CATEGORY_KERNEL) {
        type.flags |= TYPE_KERNEL_RUN | TYPE_GPU_WORK;
        type.step_class = kernel_class(label->name);
        type.kernel_details = kernel_details(label, &details);
    } else {
        type.kind = KIND_COPY;
        type.step_class = copy_class(label->name);
    }
    bool ok = details.failed ? error_memory(err) : pile_add_type(kineto->pile, key, type, event, &event->type, err);
    buffer_free(&details);
    return ok;
}

/* ---- Ties ---- */

/* The external id is exact where nesting, in whole microseconds, may not be. */
static bool tie_thread(Kineto *kineto, PileThread *thread, bool by_external_id, Error *err) {
    const Track *track = &kineto->pile->builder->trace.tracks.items[thread->track];
    size_t launch_hint = 0, op_hint = 0;
    for (size_t row = 0; row < thread->events.count; row++) {
        PileEvent *event = &thread->events.items[row];
        const Origin *launch =
            event->flags & EVENT_HAS_KEY ? origins_find(&kineto->launches, event->key, &launch_hint) : NULL;
        const Origin *op = by_external_id && event->flags & EVENT_HAS_OTHER_KEY
                               ? origins_find(&kineto->ops, event->other_key, &op_hint)
                               : NULL;
        event->flags |= launch ? EVENT_LAUNCHED : 0;
        event->step = launch ? launch->step : op ? op->step : NO_STEP;
        if (thread->lane != LANE_GPU_WORK)
            continue;
        uint32_t context = op ? op->context : launch ? launch->context : 0;
        uint64_t key = hash_mix(pile_type_key(track, thread, event), context);
        if ((event->type = map_get(&kineto->pile->type_by_label, key)) == MAP_MISSING &&
            !add_type(kineto, thread, event, &kineto->contexts.items[context], key, err))
            return false;
    }
    return true;
}

bool kineto_tie_gpus(Kineto *kineto, Error *err) {
    Pile *pile = kineto->pile;
    bool by_external_id = has_external_ids(pile);
    bool ok = origins_sort(&kineto->launches, err) && (!by_external_id || origins_sort(&kineto->ops, err));
    for (size_t i = 0; ok && i < pile->threads.count; i++) {
        PileThread *thread = &pile->threads.items[i];
        if (thread->events.count && thread->lane >= LANE_GPU_WORK && thread->lane <= LANE_GPU_WAITS)
            ok = tie_thread(kineto, thread, by_external_id, err);
    }
    return ok;
}
