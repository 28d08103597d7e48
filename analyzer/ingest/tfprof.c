/* ProfileContext's dumps, `profile_N`: a ProfileProto. */
#include "analyzer/base/sort.h"
#include "analyzer/base/text.h"
#include "analyzer/ingest/read.h"
#include "analyzer/ingest/tf_graph.h"

/* A map of named messages starts a Trace proto too, but a device there has no inputs, types or op. The same bytes of an
 * XSpace are a plane's id and name. */
static bool recognizes(const File *file, Bytes head) {
    (void)file;
    WireField field;
    if (!wire_peek(&head, &field) || field.tag != BYTES_FIELD(1))
        return false;
    Bytes entry = wire_bytes(&field);
    if (!wire_peek(&entry, &field) || (field.tag == NUMBER_FIELD(1) && !wire_peek(&entry, &field)) ||
        field.tag != BYTES_FIELD(2) || entry.size)
        return false;
    Bytes node = wire_bytes(&field);
    if (!wire_peek(&node, &field) || field.tag != BYTES_FIELD(1) || !field.value)
        return false;
    while (wire_peek(&node, &field))
        if (field.tag == BYTES_FIELD(2) || field.tag == BYTES_FIELD(5) || field.tag == BYTES_FIELD(9))
            return true;
    return false;
}

/* Of a path or a function's name, which each frame that has it copies. */
enum { MOST_STRING_BYTES = 4096 };

/* Runs come by node, and steps are counted in order, so they wait until all are known. */
typedef struct {
    uint32_t node, thread;
    int64_t step_num, start_us, dur_us;
} WaitingRun;

/* An input may be a node that comes later. */
typedef struct {
    uint32_t node, position;
    int64_t source_id;
    int32_t output;
} WaitingInput;

typedef struct {
    TfImport *import;
    int64_t node_id; /* Of the entry at hand. */
    ARRAY(const char *) texts;
    Map string_by_id, shape_by_output; /* In `texts`. */
    Map node_by_id, step_by_number;
    ARRAY(WaitingRun) runs;
    ARRAY(WaitingInput) inputs;
    ARRAY(int64_t) step_numbers; /* Of the steps that have runs. */
} Dump;

static bool put_text(Dump *dump, Map *map, uint64_t key, const char *text, Error *err) {
    return map_put(map, key, (uint32_t)dump->texts.count, err) && array_push(&dump->texts, text, err);
}

static const char *get_text(const Dump *dump, const Map *map, uint64_t key, const char *otherwise) {
    uint32_t at = map_get(map, key);
    return at < dump->texts.count ? dump->texts.items[at] : otherwise;
}

static bool take_string(void *context, const void *message, Error *err) {
    Dump *dump = context;
    const Contrail__TfText *entry = message;
    Bytes start = {entry->value.data, min_size(entry->value.len, MOST_STRING_BYTES)};
    const char *text;
    return node_graph_keep(dump->import->graph, start, &text, err) &&
           put_text(dump, &dump->string_by_id, (uint64_t)entry->key, text, err);
}

/* ---- A node ---- */

static Bytes frame_text(const Dump *dump, ProtobufCBinaryData text, int64_t id) {
    return text.len ? unpack_bytes(text) : text_bytes(get_text(dump, &dump->string_by_id, (uint64_t)id, "?"));
}

static bool add_stack(Dump *dump, const Contrail__TfprofStack *stack, uint32_t *innermost, Error *err) {
    bool ok = true;
    *innermost = NO_FRAME;
    for (size_t i = 0; ok && stack && i < stack->n_frames; i++) {
        const Contrail__TfprofFrame *frame = stack->frames[i];
        ok = node_graph_frame(dump->import->graph, *innermost, frame_text(dump, frame->file, frame->file_id),
                              frame->line, frame_text(dump, frame->function, frame->function_id), innermost, err);
    }
    return ok;
}

/* A node's types also repeat its op and its device. */
static bool keep_tags(NodeGraph *graph, const Contrail__TfprofNode *source, GraphNode *node, Error *err) {
    Buffer tags = {0};
    for (size_t i = 0; i < source->n_types; i++) {
        Bytes type = unpack_bytes(source->types[i]);
        if (text_is(type, node->type) || text_is(type, node->device))
            continue;
        buffer_puts(&tags, tags.size ? "," : "");
        buffer_append(&tags, type.data, type.size);
    }
    bool ok = (!tags.failed || error_memory(err)) && node_graph_keep(graph, buffer_bytes(&tags), &node->tags, err);
    buffer_free(&tags);
    return ok;
}

/* A dump gives a scalar the shape [1], and an unknown rank no dimensions. */
static TensorShape shape_of(const int64_t *sizes, size_t rank) {
    return (TensorShape){rank && rank <= MOST_DIMENSIONS ? sizes : NULL, rank};
}

static bool describe_node(Dump *dump, const Contrail__TfprofNode *source, GraphNode *node, Error *err) {
    NodeGraph *graph = dump->import->graph;
    TensorShape shape = shape_of(source->shape, source->n_shape);
    if (!node_graph_keep(graph, unpack_bytes(source->op), &node->type, err) ||
        !node_graph_keep(graph, unpack_bytes(source->device), &node->device, err) ||
        !keep_tags(graph, source, node, err) || !tf_shape_text(graph, shape, &node->shape, err) ||
        !add_stack(dump, source->stack, &node->frame, err))
        return false;
    /* tfprof makes up a node that is not in the graph, with its name for an op, and does not keep the real one. */
    node->in_graph = !text_equal(node->type, node->name) || source->n_inputs || node->frame != NO_FRAME ||
                     tf_type_from_name(node->name) == node->name;
    node->type = node->in_graph ? node->type : tf_type_from_name(node->name);
    node->params = node->in_graph ? max_i64(shape_elements(shape), 0) : COUNT_UNKNOWN;
    node->flops = node->in_graph ? max_i64(source->flops, 0) : COUNT_UNKNOWN;
    return true;
}

static uint64_t output_key(int64_t node_id, int32_t output) { return hash_mix((uint64_t)node_id, (uint32_t)output); }

static bool add_edges(Dump *dump, const Contrail__TfprofNode *source, uint32_t node, Error *err) {
    Map outputs = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < source->n_input_slots; i++)
        ok = map_put(&outputs, (uint64_t)source->input_slots[i]->key, source->input_slots[i]->value & INT32_MAX, err);
    for (size_t i = 0; ok && i < source->n_inputs; i++) {
        uint32_t output = map_get(&outputs, (uint64_t)source->inputs[i]->value);
        WaitingInput input = {node, (uint32_t)source->inputs[i]->key, source->inputs[i]->value,
                              output == MAP_MISSING ? 0 : (int32_t)output};
        ok = array_push(&dump->inputs, input, err);
    }
    map_free(&outputs);
    for (size_t i = 0; ok && i < source->n_output_shapes; i++) {
        const Contrail__TfprofTuple *sizes = source->output_shapes[i]->value;
        const char *text;
        ok = !sizes || (tf_shape_text(dump->import->graph, shape_of(sizes->values, sizes->n_values), &text, err) &&
                        put_text(dump, &dump->shape_by_output, output_key(dump->node_id, source->output_shapes[i]->key),
                                 text, err));
    }
    return ok;
}

static bool note_step(Dump *dump, int64_t number, Error *err) {
    return map_get(&dump->step_by_number, (uint64_t)number) != MAP_MISSING ||
           (map_put(&dump->step_by_number, (uint64_t)number, 0, err) && array_push(&dump->step_numbers, number, err));
}

static bool add_runs(Dump *dump, const Contrail__TfprofRunsEntry *device, const NodeStep *step, int64_t *total_ps,
                     Error *err) {
    bool ok = true;
    for (size_t i = 0; ok && device->value && i < device->value->n_times; i++) {
        const Contrail__TfprofTuple *time = device->value->times[i];
        if (time->n_values < 2)
            continue;
        WaitingRun run = {
            .node = step->node, .step_num = step->step_num, .start_us = time->values[0], .dur_us = time->values[1]};
        *total_ps = count_add(*total_ps, tf_duration_ps(run.dur_us, 1000000));
        ok = tf_thread(dump->import, unpack_bytes(device->key), 0, &run.thread, err) &&
             note_step(dump, step->step_num, err) && array_push(&dump->runs, run, err);
    }
    return ok;
}

static bool add_step(Dump *dump, uint32_t node, int64_t number, const Contrail__TfprofStep *source, Error *err) {
    NodeStep step = {.node = node, .step_num = number, .cost.runs = max_i64(source->run_count, 0)};
    bool ok = true;
    for (size_t i = 0; i < source->n_memory; i++) {
        const Contrail__TfprofMemory *memory = source->memory[i];
        node_cost_add(&step.cost, &(NodeCost){.requested_bytes = memory->requested_bytes,
                                              .peak_bytes = memory->peak_bytes,
                                              .residual_bytes = memory->residual_bytes,
                                              .output_bytes = memory->output_bytes});
    }
    for (size_t i = 0; ok && i < source->n_host_runs; i++)
        ok = add_runs(dump, source->host_runs[i], &step, &step.cost.host_ps, err);
    for (size_t i = 0; ok && i < source->n_device_runs; i++)
        ok = add_runs(dump, source->device_runs[i], &step, &step.cost.device_ps, err);
    return ok && array_push(&dump->import->graph->steps, step, err);
}

static bool take_node(void *context, const void *message, Error *err) {
    Dump *dump = context;
    NodeGraph *graph = dump->import->graph;
    const Contrail__TfprofNode *source = message;
    uint32_t node;
    bool ok = node_graph_node(graph, unpack_bytes(source->name), &node, err) &&
              map_put(&dump->node_by_id, (uint64_t)dump->node_id, node, err) &&
              describe_node(dump, source, &graph->nodes.items[node], err) && add_edges(dump, source, node, err);
    for (size_t i = 0; ok && i < source->n_steps; i++)
        ok = !source->steps[i]->value || add_step(dump, node, source->steps[i]->key, source->steps[i]->value, err);
    return ok;
}

static bool take_entry(void *context, Extent entry, Error *err) {
    Dump *dump = context;
    FileField id;
    if (!tf_find(dump->import, entry, NUMBER_FIELD(1), &id, err))
        return false;
    dump->node_id = (int64_t)id.value;
    return tf_each_message(dump->import, entry, (TfMessages){2, &contrail__tfprof_node__descriptor, 11, take_node},
                           dump, err);
}

/* ---- Once all nodes are read ---- */

static bool link_inputs(Dump *dump, Error *err) {
    bool ok = true;
    for (size_t i = 0; ok && i < dump->inputs.count; i++) {
        const WaitingInput *waiting = &dump->inputs.items[i];
        GraphInput input = {
            waiting->node, waiting->position, map_get(&dump->node_by_id, (uint64_t)waiting->source_id), waiting->output,
            get_text(dump, &dump->shape_by_output, output_key(waiting->source_id, waiting->output), "")};
        ok = input.source == MAP_MISSING || array_push(&dump->import->graph->inputs, input, err);
    }
    return ok;
}

static bool is_less(const int64_t *a, const int64_t *b) { return *a < *b; }
DEFINE_SORT(sort_numbers, int64_t, is_less)

static bool number_steps(Dump *dump, Error *err) {
    NodeGraph *graph = dump->import->graph;
    bool ok = sort_numbers(dump->step_numbers.items, dump->step_numbers.count, err);
    for (uint32_t i = 0; ok && i < dump->step_numbers.count; i++)
        ok = map_put(&dump->step_by_number, (uint64_t)dump->step_numbers.items[i], i, err);
    size_t kept = 0;
    for (size_t i = 0; ok && i < graph->steps.count; i++) {
        uint32_t id = map_get(&dump->step_by_number, (uint64_t)graph->steps.items[i].step_num);
        graph->steps.items[kept] = graph->steps.items[i];
        graph->steps.items[kept].step_id = (int32_t)id;
        kept += id != MAP_MISSING;
    }
    graph->steps.count = kept;
    return ok;
}

static bool pile_runs(Dump *dump, Error *err) {
    bool ok = true;
    for (size_t i = 0; ok && i < dump->runs.count; i++) {
        const WaitingRun *waiting = &dump->runs.items[i];
        const GraphNode *node = &dump->import->graph->nodes.items[waiting->node];
        TfRun run = {.thread = waiting->thread,
                     .name = node->name,
                     .type = node->type,
                     .start_ns = tf_start_ns(waiting->start_us),
                     .dur_ps = tf_duration_ps(waiting->dur_us, 1000000),
                     .step_id = (int32_t)map_get(&dump->step_by_number, (uint64_t)waiting->step_num),
                     .step_num = waiting->step_num};
        ok = tf_add_run(dump->import, &run, err);
    }
    return ok;
}

static bool warn_of_missing_kernels(TfImport *import, Error *err) {
    FileField lacks_stream;
    return tf_find(import, tf_whole_file(import), NUMBER_FIELD(5), &lacks_stream, err) &&
           builder_report(import->pile.builder, ISSUE_PROFILER_WARNING, lacks_stream.value != 0,
                          "Some ops were placed on a GPU, but the profile has no times of kernels. TensorFlow probably "
                          "could not load CUPTI.",
                          err);
}

static bool fill(TfImport *import, Error *err) {
    Dump dump = {.import = import};
    Extent file = tf_whole_file(import);
    Progress progress = import->progress;
    /* The strings are at the end, and reaching them is no progress. */
    import->progress = (Progress){0};
    bool ok =
        tf_each_message(import, file, (TfMessages){4, &contrail__tf_text__descriptor, 0, take_string}, &dump, err);
    import->progress = progress;
    import->reported_bytes = 0;
    ok = ok && tf_each_part(import, file, 1, take_entry, &dump, err) && link_inputs(&dump, err) &&
         number_steps(&dump, err) && pile_runs(&dump, err) && warn_of_missing_kernels(import, err);
    array_free(&dump.texts);
    array_free(&dump.runs);
    array_free(&dump.inputs);
    array_free(&dump.step_numbers);
    map_free(&dump.string_by_id);
    map_free(&dump.shape_by_output);
    map_free(&dump.node_by_id);
    map_free(&dump.step_by_number);
    return ok;
}

static bool read_file(const File *file, TraceBuilder *builder, Progress progress, Error *err) {
    return tf_import(file, builder, progress, "tfprof", fill, err);
}

const Reader reader_tfprof = {"tfprof", recognizes, read_file};
