/* Where TensorFlow 1's rows are drawn, and which of them count. */
#include "analyzer/ingest/dialect_graph.h"

#include "analyzer/base/text.h"
#include "analyzer/ingest/dialect_xprof.h"
#include "analyzer/ingest/profiler_types.h"
#include "analyzer/ingest/tf_devices.h"
#include "analyzer/model/op_name.h"

/* Past this many lanes of one thread, the last holds all that is left. */
enum { MOST_LANES = 64 };

typedef struct {
    const char *name;
    int64_t id;
    bool has_kernels, has_copies; /* In the rows that hold them all. */
} Gpu;

/* What a process is. */
typedef struct {
    TfDevice device;
    uint32_t gpu;
} Row;

typedef struct {
    Pile *pile;
    ARRAY(Row) rows;
    ARRAY(Gpu) gpus;
    ARRAY(uint8_t) lanes;      /* By thread: how many lanes of its thread come before it. */
    ARRAY(uint64_t) node_keys; /* By label. Those of one node differ in their step. */
    Map gpu_by_name, gpu_ids;
    Map directions; /* Of copies, from the streams that say. */
    int64_t next_gpu_id;
    bool has_executors, has_launches;
} Graph;

static bool has_nodes(const Pile *pile) {
    for (size_t i = 0; i < pile->labels.count; i++)
        if (graph_is_node(&pile->labels.items[i]) && text_equal(pile->labels.items[i].category, "Op"))
            return true;
    return false;
}

static bool claims(const Pile *pile) {
    for (size_t i = 0; i < pile->processes.count; i++) {
        DeviceRow row = tf_device_parse(pile->processes.items[i].name).row;
        if (row >= ROW_KERNELS && row != ROW_GPU_OTHER)
            return true;
    }
    return has_nodes(pile);
}

/* ---- Devices ---- */

/* Each task of a job has a GPU 0. */
static bool find_gpu(Graph *graph, Row *row, Error *err) {
    uint64_t key = hash_bytes(row->device.device.data, row->device.device.size);
    if ((row->gpu = map_get(&graph->gpu_by_name, key)) != MAP_MISSING)
        return true;
    Gpu gpu = {.id = row->device.ordinal};
    gpu.id = map_get(&graph->gpu_ids, (uint64_t)gpu.id) == MAP_MISSING ? gpu.id : graph->next_gpu_id;
    graph->next_gpu_id = max_i64(graph->next_gpu_id, gpu.id + 1);
    row->gpu = (uint32_t)graph->gpus.count;
    return pile_keep(graph->pile, row->device.device, &gpu.name, err) && array_push(&graph->gpus, gpu, err) &&
           map_put(&graph->gpu_by_name, key, row->gpu, err) && map_put(&graph->gpu_ids, (uint64_t)gpu.id, 0, err);
}

static uint64_t copy_key(const Row *row, const PileEvent *event) {
    return hash_mix(hash_mix(hash_mix(0, row->gpu), (uint64_t)event->start_ps), (uint64_t)event->dur_ps);
}

static bool survey_thread(Graph *graph, const PileThread *thread, Error *err) {
    const Row *row = &graph->rows.items[thread->process];
    DeviceRow kind = row->device.row;
    graph->has_executors |= kind == ROW_EXECUTOR || kind == ROW_LAUNCHER;
    if (kind == ROW_KERNELS)
        graph->gpus.items[row->gpu].has_kernels = true;
    if (kind == ROW_COPIES)
        graph->gpus.items[row->gpu].has_copies = true;
    for (size_t i = 0; kind == ROW_LAUNCHER && i < thread->events.count; i++)
        graph->has_launches |= !text_equal(graph->pile->labels.items[thread->events.items[i].label].name, "NoOp");
    if (kind != ROW_COPY_STREAM)
        return true;
    StepClass direction = profiler_stream_class(strchr((const char *)row->device.part.data, '<') + 1);
    for (size_t i = 0; i < thread->events.count; i++)
        if (!map_put(&graph->directions, copy_key(row, &thread->events.items[i]), direction, err))
            return false;
    return true;
}

static bool survey(Graph *graph, Error *err) {
    const Pile *pile = graph->pile;
    bool ok = true;
    for (size_t i = 0; ok && i < pile->processes.count; i++) {
        Row row = {.device = tf_device_parse(pile->processes.items[i].name)};
        ok = (row.device.row < ROW_KERNELS || find_gpu(graph, &row, err)) && array_push(&graph->rows, row, err);
    }
    for (size_t i = 0; ok && i < pile->labels.count; i++) {
        const Label *label = &pile->labels.items[i];
        uint64_t key = hash_mix_text(hash_mix_text(graph_is_node(label), label->name), label->category);
        key = hash_mix_text(hash_mix_text(key, label_trait(label, KEY_NAME)), label_trait(label, KEY_OP));
        ok = array_push(&graph->node_keys, key, err);
    }
    for (size_t i = 0; ok && i < pile->threads.count; i++) {
        const PileThread *thread = &pile->threads.items[i];
        ok = array_push(&graph->lanes, 0, err) &&
             (thread->lane != LANE_THREAD || !thread->events.count || survey_thread(graph, thread, err));
    }
    return ok;
}

/* ---- Tracks ---- */

/* Nodes that overlap ran side by side, whatever their thread id. Moves those that overlap an earlier one to a new
 * thread, which gets its own turn. */
static bool split_lane(Graph *graph, size_t index, Error *err) {
    Pile *pile = graph->pile;
    PileThread *thread = &pile->threads.items[index], next = *thread;
    size_t kept = 0;
    int64_t busy_to_ps = INT64_MIN;
    bool ok = true;
    next.events = next.flows = (PileEvents){0};
    for (size_t row = 0; ok && row < thread->events.count; row++) {
        PileEvent event = thread->events.items[row];
        if (event.start_ps < busy_to_ps + !event.dur_ps) { /* An instant at a node's end would be inside it. */
            ok = array_push(&next.events, event, err);
        } else {
            thread->events.items[kept++] = event;
            busy_to_ps = event.dur_ps ? pile_span(&event).end_ps : busy_to_ps;
        }
    }
    thread->events.count = kept;
    uint32_t added;
    uint8_t lane = graph->lanes.items[index] + 1;
    if (ok && next.events.count && array_push(&graph->lanes, lane, err) && pile_add_thread(pile, next, &added, err))
        return true;
    ok = ok && !next.events.count;
    array_free(&next.events);
    return ok;
}

static TrackRole gpu_role(const Gpu *gpu, DeviceRow row) {
    bool restates = row == ROW_STREAM        ? gpu->has_kernels
                    : row == ROW_COPY_STREAM ? gpu->has_copies
                                             : row == ROW_GPU_OTHER;
    return restates ? TRACK_SUMMARY : TRACK_STREAM;
}

static Placement place(Graph *graph, const PileThread *thread, int lane) {
    Pile *pile = graph->pile;
    const Row *row = &graph->rows.items[thread->process];
    Bytes device = row->device.device, part = row->device.part;
    Placement placement = pile_default_place(pile, thread);
    if (thread->lane != LANE_THREAD || !placement.track_name)
        return placement;
    if (row->device.row >= ROW_KERNELS) {
        const Gpu *gpu = &graph->gpus.items[row->gpu];
        bool is_first = pile_number(thread->tid, 0) == 0;
        placement = (Placement){PROCESS_GPU, gpu->id, gpu->name,
                                arena_printf(&pile->text, "%.*s%s%s", (int)part.size, (const char *)part.data,
                                             is_first ? "" : ", ", is_first ? "" : placement.track_name),
                                gpu_role(gpu, row->device.row)};
    } else if (device.size) {
        placement.process_name = arena_copy_n(&pile->text, (const char *)device.data, device.size);
        placement.role = row->device.row == ROW_HOST_TRACE && graph->has_executors ? TRACK_SUMMARY : TRACK_THREAD;
    }
    if (lane && placement.track_name)
        placement.track_name = arena_printf(&pile->text, "%s, lane %d", placement.track_name, lane + 1);
    return placement;
}

/* ---- Types ---- */

/* A GPU tracer names its events "node:Type", and a Trace proto has no more than that. Arguments may follow the type,
 * between "#"s. NULL if memory runs out. */
static OpName read_op(const Label *label, Arena *scratch) {
    const char *node = label_trait(label, KEY_NAME), *op = label_trait(label, KEY_OP);
    const char *colon = strchr(node, ':');
    if (graph_is_node(label) && colon) {
        node = arena_copy_n(scratch, node, (size_t)(colon - node));
        op = *op && !text_equal(op, "unknown") ? op : colon + 1;
    } else if (!graph_is_node(label)) {
        size_t size = strcspn(label->name, ":");
        node = arena_copy_n(scratch, label->name, size);
        op = label->name + (label->name[size] ? size + 1 : 0);
        op = label->name[size] || profiler_is_copy(profiler_stream_class(op)) ? op : "";
    }
    op = *op && *op != '#' ? arena_copy_n(scratch, op, strcspn(op, "#")) : "unknown";
    return (OpName){node && !*node ? op : node, op};
}

static bool name_op(OpName op, Arena *scratch, EventType *type, Error *err) {
    ParsedOp parsed;
    type->op = op;
    type->framework_op = arena_printf(scratch, "%s:%s", op.name, op.type);
    if (!type->framework_op)
        return error_memory(err);
    if (!op_name_parse(scratch, type->framework_op, &parsed, err))
        return false;
    type->flags |= TYPE_OP;
    if (!text_equal(parsed.op.name, type->op.name)) { /* TensorFlow's own nodes have names that users' may not. */
        type->flags |= TYPE_PLAIN_OP;
        type->framework_op = type->op.name;
    }
    return true;
}

static StepClass host_class(const char *op) {
    static const char *const waits[] = {"IteratorGetNext", "MultiDeviceIteratorGetNext",
                                        "FunctionBufferingResourceGetNext", "QueueDequeue", NULL};
    return text_any(op, text_starts, waits) ? CLASS_INPUT_WAIT : CLASS_HOST;
}

/* A copy that an op makes is named after the op. */
static void describe_gpu_work(const Row *row, StepClass direction, EventType *type) {
    StepClass by_name = profiler_stream_class(type->op.type);
    if (profiler_is_copy(by_name) || row->device.row == ROW_COPIES || row->device.row == ROW_COPY_STREAM) {
        type->kind = KIND_COPY;
        type->step_class = profiler_is_copy(by_name)     ? by_name
                           : profiler_is_copy(direction) ? direction
                                                         : CLASS_DEVICE_COPY;
        return;
    }
    type->step_class = by_name;
    type->flags |= TYPE_KERNEL_RUN | TYPE_GPU_WORK;
    type->kernel_details = PROFILER_UNKNOWN_LAUNCH;
}

static bool describe(const Graph *graph, const PileThread *thread, const Label *label, StepClass direction,
                     Arena *scratch, EventType *type, Error *err) {
    const Row *row = &graph->rows.items[thread->process];
    if (type->kind == KIND_SUMMARY || (!graph_is_node(label) && row->device.row < ROW_KERNELS))
        return true;
    OpName op = read_op(label, scratch);
    if (!op.name || !op.type)
        return error_memory(err);
    if (row->device.row == ROW_STREAM && graph->gpus.items[row->gpu].has_copies &&
        profiler_is_copy(profiler_stream_class(op.type))) {
        type->kind = KIND_SUMMARY;
        return true;
    }
    if (!name_op(op, scratch, type, err))
        return false;
    if (row->device.row >= ROW_KERNELS) {
        describe_gpu_work(row, direction, type);
    } else {
        type->kind = KIND_OP;
        type->step_class = host_class(type->op.type);
    }
    return true;
}

static bool type_thread(Graph *graph, PileThread *thread, bool overlaps, Error *err) {
    Pile *pile = graph->pile;
    const Track *track = &pile->builder->trace.tracks.items[thread->track];
    const Row *row = &graph->rows.items[thread->process];
    bool ok = true, copies = row->device.row == ROW_COPIES || row->device.row == ROW_COPY_STREAM;
    for (size_t i = 0; ok && i < thread->events.count; i++) {
        PileEvent *event = &thread->events.items[i];
        uint32_t known = copies ? map_get(&graph->directions, copy_key(row, event)) : MAP_MISSING;
        StepClass direction = known == MAP_MISSING ? CLASS_NONE : (StepClass)known;
        uint64_t key = hash_mix(pile_type_key(track, thread, &(PileEvent){.flags = event->flags}),
                                row->device.row << 16 | direction << 1 | overlaps);
        key = hash_mix(key, graph->node_keys.items[event->label]);
        if ((event->type = map_get(&pile->type_by_label, key)) != MAP_MISSING)
            continue;
        const Label *label = &pile->labels.items[event->label];
        EventType type = pile_default_type(pile, thread, label);
        Arena scratch = {0};
        type.flags |= overlaps ? TYPE_ASYNC : 0;
        ok = describe(graph, thread, label, direction, &scratch, &type, err) &&
             pile_add_type(pile, key, type, event, &event->type, err);
        arena_free(&scratch);
    }
    return ok;
}

/* ---- The whole ---- */

static bool take_thread(Graph *graph, size_t index, Error *err) {
    Pile *pile = graph->pile;
    int lane = graph->lanes.items[index];
    bool has_slices = pile->threads.items[index].lane == LANE_THREAD, is_last = lane == MOST_LANES - 1;
    bool nests = graph->rows.items[pile->threads.items[index].process].device.row == ROW_HOST_TRACE;
    if (has_slices && !nests && !is_last && !split_lane(graph, index, err))
        return false;
    PileThread *thread = &pile->threads.items[index];
    for (size_t i = 0; i < thread->flows.count; i++) /* Timeline ends each flow with a step. */
        if (thread->flows.items[i].phase == PHASE_FLOW_STEP)
            thread->flows.items[i].phase = PHASE_FLOW_END;
    if (!pile_place(pile, thread, place(graph, thread, lane), err))
        return false;
    if (!has_slices)
        return pile_type_events(pile, thread, NULL, err);
    return nests && !graph->has_executors ? xprof_type_events(pile, thread, false, err)
                                          : type_thread(graph, thread, is_last, err);
}

static bool interpret(Pile *pile, Error *err) {
    Graph graph = {.pile = pile};
    bool ok = survey(&graph, err);
    for (size_t i = 0; ok && i < pile->threads.count; i++)
        ok = !pile->threads.items[i].events.count || take_thread(&graph, i, err);
    ok = ok && (!has_nodes(pile) || graph_find_runs(pile, err)) &&
         builder_report(pile->builder, ISSUE_NO_GPU_TIMES, graph.has_launches && !pile_has_role(pile, TRACK_STREAM),
                        NULL, err);
    array_free(&graph.rows);
    array_free(&graph.gpus);
    array_free(&graph.lanes);
    array_free(&graph.node_keys);
    map_free(&graph.gpu_by_name);
    map_free(&graph.gpu_ids);
    map_free(&graph.directions);
    return ok;
}

const Dialect dialect_graph = {"chrome", claims, interpret, false};
