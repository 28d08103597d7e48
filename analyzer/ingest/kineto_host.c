/* The host's threads: which calls each event is inside, and so its type. */
#include "analyzer/ingest/kineto.h"

/* Annotations that are all named differently would make a context, and a type, for every op inside each. Past the first
 * limit new ones are told apart by their own label alone. Past the second, scopes and calls stop nesting. */
enum { MOST_CONTEXTS = 200000, MOST_CALL_DEPTH = 64, MOST_SCOPE_BYTES = 2048 };

static const char ANY_STEP[] = "ProfilerStep*";

/* An event that may have more inside it. */
typedef struct {
    int64_t end_ps;
    uint32_t context;
    uint32_t child_count; /* Of those that PyTorch's tables list. */
    PileEvent *first_child;
    uint32_t first_child_context;
    const Call *call; /* What its time is put down to. NULL for a module. */
    size_t listed;    /* The innermost frame with a call, this one included; or 0. */
} Frame;

typedef struct {
    Kineto *kineto;
    PileThread *thread;
    const Track *track;
    ARRAY(Frame) stack; /* The first contains everything. */
} Walk;

/* ---- Contexts ---- */

static const Call *new_call(Arena *arena, const Label *label, HostRole role, const Call *caller) {
    Call *call = arena_new(arena, Call, 1);
    if (!call)
        return NULL;
    *call = (Call){.caller = caller,
                   .depth = caller ? caller->depth + 1 : 0,
                   .name = arena_copy(arena, role == ROLE_STEP ? ANY_STEP : label->name),
                   .input_shapes = arena_copy(arena, label_trait(label, KEY_INPUT_DIMS)),
                   .input_types = arena_copy(arena, label_trait(label, KEY_INPUT_TYPES)),
                   .kind = role == ROLE_OP        ? KIND_OP
                           : role == ROLE_RUNTIME ? KIND_OTHER
                                                  : KIND_ANNOTATION};
    return call->name && call->input_shapes && call->input_types ? call : NULL;
}

static bool fill_context(Kineto *kineto, Context outer, Context *context, Error *err) {
    Arena *arena = &kineto->pile->builder->text;
    const Label *label = &kineto->pile->labels.items[context->label];
    HostRole role = kineto->roles.items[context->label];
    const Call *caller =
        outer.launcher && outer.launcher->depth == MOST_CALL_DEPTH ? outer.launcher->caller : outer.launcher;
    *context = (Context){NULL, outer.launcher, outer.scope, outer.launcher_scope, context->label};
    if (role != ROLE_MODULE && !(context->call = new_call(arena, label, role, caller)))
        return error_memory(err);
    if ((role == ROLE_MODULE || role == ROLE_ANNOTATION) && strlen(outer.scope) < MOST_SCOPE_BYTES)
        context->scope = arena_printf(&kineto->pile->text, "%s%s%s", outer.scope, *outer.scope ? "/" : "",
                                      label->name + (role == ROLE_MODULE ? strlen("nn.Module: ") : 0));
    /* An op that calls its own name again is still one launcher. A runtime call stands in where there is no other. */
    if (context->call && (!caller || (role == ROLE_RUNTIME ? text_equal(caller->name, ANY_STEP)
                                                           : !text_equal(caller->name, context->call->name)))) {
        context->launcher = context->call;
        context->launcher_scope = outer.scope;
    }
    return context->scope || error_memory(err);
}

static bool find_context(Kineto *kineto, uint32_t outer, uint32_t label, uint32_t *index, Error *err) {
    uint64_t key = (uint64_t)outer << 32 | label;
    *index = map_get(&kineto->context_by_key, key);
    if (LIKELY(*index != MAP_MISSING))
        return true;
    if (outer && kineto->contexts.count >= MOST_CONTEXTS) {
        kineto->flattened++;
        *index = outer;
        return kineto->roles.items[label] == ROLE_RUNTIME || find_context(kineto, 0, label, index, err);
    }
    Context context = {.label = label};
    *index = (uint32_t)kineto->contexts.count;
    return fill_context(kineto, kineto->contexts.items[outer], &context, err) &&
           array_push(&kineto->contexts, context, err) && map_put(&kineto->context_by_key, key, *index, err);
}

/* ---- Types ---- */

static StepClass annotation_class(const char *name) {
    if (text_starts(name, "enumerate(Data"))
        return CLASS_INPUT_WAIT;
    return text_starts(name, "gloo:") ? CLASS_COLLECTIVE : CLASS_HOST;
}

static void describe(HostRole role, const Context *context, EventType *type) {
    type->call = role >= ROLE_STEP ? context->call : NULL;
    type->flags |= role >= ROLE_STEP ? TYPE_AMONG_OPS : 0;
    type->step_class = CLASS_HOST;
    switch (role) {
    case ROLE_OP:
        type->kind = KIND_OP;
        type->flags |= TYPE_OP | TYPE_PLAIN_OP;
        type->op = (OpName){type->name, type->name};
        type->framework_op = type->name;
        type->scope = context->scope;
        break;
    case ROLE_ANNOTATION:
        type->step_class = annotation_class(type->name);
        break;
    case ROLE_STEP:
        type->flags |= TYPE_STEP_MARKER | TYPE_NAMED_ROOT;
        type->step_class = CLASS_NONE;
        break;
    case ROLE_MEMORY:
        type->flags |= TYPE_HIDDEN;
        /* fall through */
    case ROLE_OTHER:
        type->step_class = CLASS_NONE;
        /* fall through */
    case ROLE_RUNTIME:
        type->kind = KIND_OTHER;
        break;
    default:
        break;
    }
}

/* With `outer_call`, the event only carries on that call. */
static bool type_event(Walk *walk, PileEvent *event, uint32_t context, const Call *outer_call, Error *err) {
    Kineto *kineto = walk->kineto;
    uint64_t key = hash_mix(pile_type_key(walk->track, walk->thread, event), (uint64_t)context << 1 | !!outer_call);
    if (LIKELY((event->type = map_get(&kineto->pile->type_by_label, key)) != MAP_MISSING))
        return true;
    EventType type = pile_default_type(kineto->pile, walk->thread, &kineto->pile->labels.items[event->label]);
    describe(kineto->roles.items[event->label], &kineto->contexts.items[context], &type);
    type.call = outer_call ? outer_call : type.call;
    type.flags |= outer_call ? TYPE_SAME_CALL : 0;
    return pile_add_type(kineto->pile, key, type, event, &event->type, err);
}

/* ---- The walk ---- */

/* PyTorch's dispatcher enters some ops twice, and its own tables count those once. */
static bool close_frame(Walk *walk, Error *err) {
    const Frame *frame = &walk->stack.items[--walk->stack.count];
    if (frame->child_count != 1 || !frame->call)
        return true;
    const Context *child = &walk->kineto->contexts.items[frame->first_child_context];
    return !child->call || !text_equal(child->call->name, frame->call->name) ||
           type_event(walk, frame->first_child, frame->first_child_context, frame->call, err);
}

static void count_child(Walk *walk, PileEvent *event, uint32_t context) {
    Frame *parent = &walk->stack.items[array_last(&walk->stack)->listed];
    /* With whole microseconds, an event of no length at another's end is as likely to be the next call. */
    if (event->start_ps < parent->end_ps && !parent->child_count++) {
        parent->first_child = event;
        parent->first_child_context = context;
    }
}

static bool list_origin(Kineto *kineto, PileEvent *event, HostRole role, uint32_t context, Error *err) {
    if (role == ROLE_RUNTIME && event->flags & EVENT_HAS_KEY) {
        event->flags |= EVENT_LAUNCHES;
        return array_push(&kineto->launches, ((Origin){event->key, context, event->step}), err);
    }
    return role < ROLE_ANNOTATION || !(event->flags & EVENT_HAS_OTHER_KEY) || !event->other_key ||
           array_push(&kineto->ops, ((Origin){event->other_key, context, event->step}), err);
}

static bool visit(Walk *walk, PileEvent *event, Error *err) {
    Kineto *kineto = walk->kineto;
    HostRole role = kineto->roles.items[event->label];
    if (role < ROLE_STEP && role != ROLE_MODULE)
        return type_event(walk, event, 0, NULL, err);
    int64_t end_ps = pile_span(event).end_ps;
    while (end_ps > array_last(&walk->stack)->end_ps)
        if (!close_frame(walk, err))
            return false;
    uint32_t context, own, label = role == ROLE_STEP ? kineto->step_label : event->label;
    if (!find_context(kineto, array_last(&walk->stack)->context, label, &context, err))
        return false;
    /* A runtime call is the same wherever it is made. */
    own = context;
    if (role == ROLE_RUNTIME && !find_context(kineto, 0, event->label, &own, err))
        return false;
    if (role != ROLE_MODULE)
        count_child(walk, event, own);
    Frame frame = {.end_ps = end_ps, .context = context, .call = kineto->contexts.items[own].call};
    frame.listed = frame.call ? walk->stack.count : array_last(&walk->stack)->listed;
    if (role == ROLE_RUNTIME)
        frame.context = array_last(&walk->stack)->context;
    return type_event(walk, event, role == ROLE_MODULE ? 0 : own, NULL, err) &&
           list_origin(kineto, event, role, context, err) && (!event->dur_ps || array_push(&walk->stack, frame, err));
}

bool kineto_walk_thread(Kineto *kineto, PileThread *thread, Error *err) {
    Walk walk = {kineto, thread, &kineto->pile->builder->trace.tracks.items[thread->track], {0}};
    bool ok = array_push(&walk.stack, ((Frame){.end_ps = INT64_MAX}), err);
    for (size_t row = 0; ok && row < thread->events.count; row++)
        ok = visit(&walk, &thread->events.items[row], err);
    while (ok && walk.stack.count > 1)
        ok = close_frame(&walk, err);
    array_free(&walk.stack);
    return ok;
}
