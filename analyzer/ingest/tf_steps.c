#include "analyzer/ingest/tf_steps.h"

#include <ctype.h>

#include "analyzer/base/text.h"
#include "analyzer/ingest/tf_devices.h"

typedef struct {
    TfSteps *steps;
    int64_t step_num;
    Map has_all_kernels; /* The GPUs that have that row, so that their numbered streams only repeat it. */
    Buffer device, lower_device;
    DeviceRow row;
    uint64_t device_key; /* The same for all rows of a GPU. */
} Reading;

static bool start_device(Reading *reading, Extent device, Error *err) {
    Bytes name;
    if (!tf_find_bytes(reading->steps->import, device, (const uint32_t[]){1}, 1, &name, err))
        return false;
    reading->device.size = reading->lower_device.size = 0;
    buffer_append(&reading->device, name.data, name.size);
    const char *clean = text_clean_copy(&reading->steps->import->scratch, name);
    for (const char *at = clean; at && *at; at++)
        buffer_putc(&reading->lower_device, (char)tolower((uint8_t)*at));
    TfDevice parsed = tf_device_parse(buffer_text(&reading->lower_device));
    reading->row = parsed.row;
    reading->device_key = hash_bytes(parsed.device.data, parsed.device.size);
    return (clean && !reading->device.failed && !reading->lower_device.failed) || error_memory(err);
}

static bool find_thread(Reading *reading, uint32_t thread_id, uint32_t *thread, Error *err) {
    Bytes device = {(const uint8_t *)buffer_text(&reading->device), reading->device.size};
    return tf_thread(reading->steps->import, device, thread_id, thread, err);
}

/* An executor labels a run "[memory note] name = Type(input, ...)". A GPU tracer names it "name:Type", perhaps with
 * more after that. Leaves the type NULL if neither says it. */
static bool name_run(Arena *scratch, const Contrail__TfNodeRun *source, TfRun *run, Error *err) {
    char *name = text_clean_copy(scratch, unpack_bytes(source->name));
    char *label = text_clean_copy(scratch, unpack_bytes(source->label));
    if (!name || !label)
        return error_memory(err);
    char *colon = strchr(name, ':'), *equals = strstr(label, " = ");
    char *open = equals ? strchr(equals, '(') : NULL, *close = open ? strrchr(open, ')') : NULL;
    run->name = name;
    if (colon) {
        *colon++ = '\0';
        colon[strcspn(colon, ":#@ ")] = '\0';
        run->type = *colon ? colon : NULL;
    }
    if (close && open > equals + 3) {
        *open = *close = '\0';
        run->type = equals + 3;
        run->inputs = open + 1;
    }
    return true;
}

static NodeCost memory_of(const Contrail__TfNodeRun *run) {
    int64_t persistent = run->memory ? run->memory->persistent_bytes : 0;
    int64_t own = count_add(persistent, run->memory ? run->memory->temporary_bytes : 0);
    NodeCost cost = {.requested_bytes = own, .peak_bytes = own, .residual_bytes = max_i64(persistent, 0)};
    for (size_t i = 0; i < run->n_allocators; i++) {
        const Contrail__TfAllocatorUse *use = run->allocators[i];
        node_cost_add(&cost, &(NodeCost){.requested_bytes = use->total_bytes,
                                         .peak_bytes = use->peak_bytes,
                                         .residual_bytes = use->live_bytes});
    }
    for (size_t i = 0; i < run->n_outputs; i++) {
        const Contrail__TfAllocation *block = run->outputs[i]->tensor ? run->outputs[i]->tensor->allocation : NULL;
        if (block)
            cost.output_bytes = count_add(cost.output_bytes, max_i64(block->requested_bytes, block->allocated_bytes));
    }
    return cost;
}

static bool is_on_host(const Reading *reading) { return reading->row == ROW_EXECUTOR || reading->row == ROW_LAUNCHER; }

/* The executor's start and the transfers between tasks or to a GPU are on the timeline, but are no nodes. */
static bool is_node(const Reading *reading, const TfRun *run) {
    if (is_on_host(reading))
        return !text_equal(run->name, "_SOURCE") && !text_equal(run->name, "RecvTensor");
    bool is_repeat = map_get(&reading->has_all_kernels, reading->device_key) != MAP_MISSING;
    return (reading->row == ROW_KERNELS || (reading->row == ROW_STREAM && !is_repeat)) &&
           !text_starts_any_case(run->name, "memcpy") && !text_starts_any_case(run->type, "memcpy");
}

static bool add_cost(TfSteps *steps, const TfRun *run, uint32_t node, const NodeCost *cost, Error *err) {
    NodeGraph *graph = steps->import->graph;
    uint32_t last = map_get(&steps->last_step_by_node, node);
    if (last < graph->steps.count && graph->steps.items[last].step_id == run->step_id) {
        node_cost_add(&graph->steps.items[last].cost, cost);
        return true;
    }
    NodeStep step = {node, run->step_id, run->step_num, *cost};
    return map_put(&steps->last_step_by_node, node, (uint32_t)graph->steps.count, err) &&
           array_push(&graph->steps, step, err);
}

/* tfprof's time: from the start to the end of the op proper, in microseconds, and at least one. */
static int64_t op_time_ps(const Contrail__TfNodeRun *source) {
    int64_t time_us = source->op_end_us ? source->op_end_us : source->op_end_ns / 1000;
    return max_i64(tf_duration_ps(time_us ? time_us : 1, 1000000), 0);
}

static bool count_run(Reading *reading, const Contrail__TfNodeRun *source, const TfRun *run, NodeCost memory,
                      Error *err) {
    TfSteps *steps = reading->steps;
    NodeGraph *graph = steps->import->graph;
    const char *device = buffer_text(&reading->lower_device);
    uint32_t index;
    if (!node_graph_node(graph, text_bytes(run->name), &index, err))
        return false;
    GraphNode *node = &graph->nodes.items[index];
    bool is_better = !*node->type || (run->inputs && !text_equal(node->type, run->type) && !*node->device);
    if (is_better && !node_graph_keep(graph, text_bytes(run->type), &node->type, err))
        return false;
    if (!is_on_host(reading))
        return add_cost(steps, run, index, &(NodeCost){.device_ps = op_time_ps(source)}, err);
    if (*node->device && !text_equal(node->device, device)) {
        steps->stray_runs++;
        return true;
    }
    memory.runs = 1;
    memory.host_ps = op_time_ps(source);
    return (*node->device || node_graph_keep(graph, text_bytes(device), &node->device, err)) &&
           add_cost(steps, run, index, &memory, err) &&
           tf_graph_add_run(&steps->graph, run->name, run->type, run->inputs, source, err);
}

static int64_t whole_time_ps(const Contrail__TfNodeRun *source) {
    bool has_ns = source->end_ns || source->op_end_ns;
    int64_t end = has_ns ? source->end_ns : source->end_us, op_end = has_ns ? source->op_end_ns : source->op_end_us;
    return tf_duration_ps(end < 0 || op_end < 0 ? -1 : max_i64(end, op_end), has_ns ? 1000 : 1000000);
}

static bool take_run(void *context, const void *message, Error *err) {
    Reading *reading = context;
    TfSteps *steps = reading->steps;
    const Contrail__TfNodeRun *source = message;
    if (source->start_ns <= 0 && source->start_us <= 0) {
        steps->untimed_runs++;
        return true;
    }
    NodeCost memory = memory_of(source);
    TfRun run = {.start_ns = source->start_ns > 0 ? source->start_ns : tf_start_ns(source->start_us),
                 .dur_ps = whole_time_ps(source),
                 .step_id = steps->step_count,
                 .step_num = reading->step_num,
                 .requested_bytes = memory.requested_bytes,
                 .output_bytes = memory.output_bytes};
    if (!name_run(&steps->import->scratch, source, &run, err))
        return false;
    run.type = run.type ? run.type : tf_graph_type(&steps->graph, run.name);
    run.type = run.type ? run.type : tf_type_from_name(run.name);
    return find_thread(reading, source->thread_id, &run.thread, err) && tf_add_run(steps->import, &run, err) &&
           (!is_node(reading, &run) || count_run(reading, source, &run, memory, err));
}

static bool take_thread_name(void *context, const void *message, Error *err) {
    Reading *reading = context;
    Pile *pile = &reading->steps->import->pile;
    const Contrail__TfText *entry = message;
    uint32_t thread;
    return find_thread(reading, (uint32_t)entry->key, &thread, err) &&
           (*pile->threads.items[thread].name ||
            pile_keep(pile, unpack_bytes(entry->value), &pile->threads.items[thread].name, err));
}

static bool survey_device(void *context, Extent device, Error *err) {
    Reading *reading = context;
    return start_device(reading, device, err) &&
           (reading->row != ROW_KERNELS || map_put(&reading->has_all_kernels, reading->device_key, 0, err));
}

static bool take_device(void *context, Extent device, Error *err) {
    Reading *reading = context;
    TfImport *import = reading->steps->import;
    return start_device(reading, device, err) &&
           tf_each_message(import, device, (TfMessages){2, &contrail__tf_node_run__descriptor, 0, take_run}, reading,
                           err) &&
           tf_each_message(import, device, (TfMessages){3, &contrail__tf_text__descriptor, 0, take_thread_name},
                           reading, err);
}

bool tf_steps_read_stats(TfSteps *steps, Extent step_stats, int64_t step_num, Error *err) {
    Reading reading = {.steps = steps, .step_num = step_num};
    int64_t runs_before = steps->import->run_count;
    bool ok = tf_each_part(steps->import, step_stats, 1, survey_device, &reading, err) &&
              tf_each_part(steps->import, step_stats, 1, take_device, &reading, err);
    steps->step_count += steps->import->run_count > runs_before;
    map_free(&reading.has_all_kernels);
    buffer_free(&reading.device);
    buffer_free(&reading.lower_device);
    return ok;
}

static bool take_graph(void *context, Extent graph_def, Error *err) {
    TfSteps *steps = context;
    return tf_graph_read(&steps->graph, steps->import, graph_def, GRAPH_AS_RUN, err);
}

/* Of a function's graphs, the nearest to what ran. */
static bool take_function(void *context, Extent function, Error *err) {
    TfImport *import = ((TfSteps *)context)->import;
    static const uint32_t numbers[] = {1, 3, 2};
    FileField field = {0};
    for (size_t i = 0; !field.value && i < COUNT_OF(numbers); i++)
        if (!tf_find(import, function, BYTES_FIELD(numbers[i]), &field, err) ||
            (field.value && !tf_each_part(import, function, numbers[i], take_graph, context, err)))
            return false;
    return true;
}

typedef struct {
    TfSteps *steps;
    int64_t step_num;
} Numbered;

static bool take_stats(void *context, Extent step_stats, Error *err) {
    const Numbered *numbered = context;
    return tf_steps_read_stats(numbered->steps, step_stats, numbered->step_num, err);
}

bool tf_steps_read(TfSteps *steps, Extent run_metadata, int64_t step_num, Error *err) {
    Numbered numbered = {steps, step_num};
    return tf_each_part(steps->import, run_metadata, 3, take_graph, steps, err) &&
           tf_each_part(steps->import, run_metadata, 4, take_function, steps, err) &&
           tf_each_part(steps->import, run_metadata, 1, take_stats, &numbered, err);
}

bool tf_steps_finish(TfSteps *steps, Error *err) {
    TraceBuilder *builder = steps->import->pile.builder;
    return (!steps->import->run_count || tf_graph_finish(&steps->graph, steps->import->graph, err)) &&
           builder_report(builder, ISSUE_SKIPPED_RUNS, steps->untimed_runs, NULL, err) &&
           builder_report(builder, ISSUE_SKIPPED_RUNS, steps->stray_runs,
                          "Some nodes ran on several devices. The views scope, op_types, graph and code count only the "
                          "first device's runs, as tfprof does; the view ops counts all.",
                          err);
}

void tf_steps_free(TfSteps *steps) {
    tf_graph_free(&steps->graph);
    map_free(&steps->last_step_by_node);
}
