#include "analyzer/ingest/tf_graph.h"

#include <stdlib.h>

#include "analyzer/base/text.h"

typedef struct {
    const char *name;
    int32_t output; /* Or CONTROL_INPUT. */
} Input;

struct Definition {
    GraphKind kind;
    const char *name, *type;
    Input *inputs;
    TensorShape *outputs, shape; /* The attributes _output_shapes and shape. */
    size_t input_count, output_count;
    OpAttributes attributes;
};

static Definition *find(const TfGraph *graph, const char *name) {
    uint32_t at = map_get(&graph->definition_by_name, hash_text(name));
    return at == MAP_MISSING ? NULL : graph->definitions.items[at];
}

const char *tf_graph_type(const TfGraph *graph, const char *name) {
    const Definition *definition = find(graph, name);
    return definition ? definition->type : NULL;
}

/* ---- Reading ---- */

/* Sets `*added` to NULL if the node has a definition that is as good. */
static bool define(TfGraph *graph, const char *name, Bytes type, GraphKind kind, size_t input_count, Definition **added,
                   Error *err) {
    Definition *definition = find(graph, name);
    *added = NULL;
    if (definition && definition->kind >= kind)
        return true;
    if (!definition &&
        !(((definition = arena_new(&graph->arena, Definition, 1)) || error_memory(err)) &&
          map_put(&graph->definition_by_name, hash_text(name), (uint32_t)graph->definitions.count, err) &&
          array_push(&graph->definitions, definition, err)))
        return false;
    *definition = (Definition){.kind = kind,
                               .name = arena_copy(&graph->arena, name),
                               .type = text_clean_copy(&graph->arena, type),
                               .inputs = arena_new(&graph->arena, Input, input_count + 1)};
    graph->best = kind > graph->best ? kind : graph->best;
    *added = definition;
    return (definition->name && definition->type && definition->inputs) || error_memory(err);
}

/* "node", "node:1" or "^node". */
static bool add_input(TfGraph *graph, Definition *definition, Bytes text, Error *err) {
    char *name = text_clean_copy(&graph->arena, text);
    if (!name)
        return error_memory(err);
    char *colon = strchr(name, ':');
    int32_t output = colon ? (int32_t)min_size(strtoul(colon + 1, NULL, 10), INT32_MAX) : 0;
    if (colon)
        *colon = '\0';
    definition->inputs[definition->input_count++] =
        *name == '^' ? (Input){name + 1, CONTROL_INPUT} : (Input){name, output};
    return true;
}

static bool keep_shape(TfGraph *graph, const Contrail__TfShape *source, TensorShape *shape, Error *err) {
    *shape = (TensorShape){0};
    if (!source || source->unknown_rank || source->n_dimensions > MOST_DIMENSIONS)
        return true;
    int64_t *sizes = arena_new(&graph->arena, int64_t, source->n_dimensions + 1);
    if (!sizes)
        return error_memory(err);
    for (size_t i = 0; i < source->n_dimensions; i++)
        sizes[i] = source->dimensions[i]->size;
    *shape = (TensorShape){sizes, source->n_dimensions};
    return true;
}

static bool keep_outputs(TfGraph *graph, Definition *definition, const Contrail__TfValueList *list, Error *err) {
    definition->outputs = arena_new(&graph->arena, TensorShape, list->n_shapes + 1);
    definition->output_count = list->n_shapes;
    bool ok = definition->outputs || error_memory(err);
    for (size_t i = 0; ok && i < list->n_shapes; i++)
        ok = keep_shape(graph, list->shapes[i], &definition->outputs[i], err);
    return ok;
}

static bool keep_attribute(TfGraph *graph, Definition *definition, Bytes key, const Contrail__TfValue *value,
                           Error *err) {
    OpAttributes *attributes = &definition->attributes;
    if (text_is(key, "shape"))
        return keep_shape(graph, value->shape, &definition->shape, err);
    if (text_is(key, "_output_shapes") && value->list)
        return keep_outputs(graph, definition, value->list, err);
    if ((text_is(key, "ksize") || text_is(key, "strides")) && value->list)
        *(text_is(key, "ksize") ? &attributes->window : &attributes->stride) =
            shape_elements((TensorShape){value->list->integers, value->list->n_integers});
    attributes->transposes_first |= value->truth && (text_is(key, "transpose_a") || text_is(key, "adj_x"));
    attributes->has_channels_first |= text_is(key, "data_format") && text_is(unpack_bytes(value->text), "NCHW");
    return true;
}

typedef struct {
    TfGraph *graph;
    TfImport *import;
    GraphKind kind;
} Reading;

static bool take_node(void *context, const void *message, Error *err) {
    const Reading *reading = context;
    const Contrail__TfNode *node = message;
    const char *name = text_clean_copy(&reading->import->scratch, unpack_bytes(node->name));
    Definition *definition = NULL;
    bool ok = (name || error_memory(err)) &&
              define(reading->graph, name, unpack_bytes(node->op), reading->kind, node->n_inputs, &definition, err);
    for (size_t i = 0; ok && definition && i < node->n_inputs; i++)
        ok = add_input(reading->graph, definition, unpack_bytes(node->inputs[i]), err);
    for (size_t i = 0; ok && definition && i < node->n_attributes; i++)
        ok = !node->attributes[i]->value ||
             keep_attribute(reading->graph, definition, unpack_bytes(node->attributes[i]->key),
                            node->attributes[i]->value, err);
    return ok;
}

bool tf_graph_read(TfGraph *graph, TfImport *import, Extent graph_def, GraphKind kind, Error *err) {
    Reading reading = {graph, import, kind};
    return tf_each_message(import, graph_def, (TfMessages){1, &contrail__tf_node__descriptor, 5, take_node}, &reading,
                           err);
}

/* A VariableDef starts with the name of a tensor, "weights:0". */
static bool take_variable(void *context, Extent variable, Error *err) {
    const Reading *reading = context;
    Bytes name;
    if (!tf_find_bytes(reading->import, variable, (const uint32_t[]){1}, 1, &name, err))
        return false;
    const uint8_t *colon = memchr(name.data, ':', name.size);
    return map_put(&reading->graph->trainable, hash_bytes(name.data, colon ? (size_t)(colon - name.data) : name.size),
                   0, err);
}

/* An entry of a map, whose value has a list of bytes in its field 2. */
static bool take_collection(void *context, Extent entry, Error *err) {
    TfImport *import = ((const Reading *)context)->import;
    Bytes key;
    FileField value;
    return tf_find_bytes(import, entry, (const uint32_t[]){1}, 1, &key, err) &&
           (!text_is(key, "trainable_variables") ||
            (tf_find(import, entry, BYTES_FIELD(2), &value, err) &&
             tf_find(import, value.payload, BYTES_FIELD(2), &value, err) &&
             tf_each_part(import, value.payload, 1, take_variable, context, err)));
}

bool tf_graph_read_meta(TfGraph *graph, TfImport *import, Extent meta_graph_def, Error *err) {
    Reading reading = {graph, import, GRAPH_AS_WRITTEN};
    FileField graph_def;
    return tf_find(import, meta_graph_def, BYTES_FIELD(2), &graph_def, err) &&
           tf_graph_read(graph, import, graph_def.payload, GRAPH_AS_WRITTEN, err) &&
           tf_each_part(import, meta_graph_def, 4, take_collection, &reading, err);
}

static uint64_t output_key(const char *name, int32_t output) { return hash_mix(hash_text(name), (uint32_t)output); }

static bool add_run_shape(TfGraph *graph, const char *name, const Contrail__TfOutput *output, Error *err) {
    uint64_t key = output_key(name, output->slot);
    TensorShape shape;
    return !output->tensor || !output->tensor->shape || map_get(&graph->run_shape_by_output, key) != MAP_MISSING ||
           (keep_shape(graph, output->tensor->shape, &shape, err) &&
            map_put(&graph->run_shape_by_output, key, (uint32_t)graph->run_shapes.count, err) &&
            array_push(&graph->run_shapes, shape, err));
}

bool tf_graph_add_run(TfGraph *graph, const char *name, const char *type, const char *inputs,
                      const Contrail__TfNodeRun *run, Error *err) {
    Definition *definition = NULL;
    size_t most_inputs = 1;
    for (const char *comma = inputs; comma && (comma = strchr(comma, ',')); comma++)
        most_inputs++;
    bool ok = !inputs || define(graph, name, text_bytes(type), GRAPH_OF_LABELS, most_inputs, &definition, err);
    for (size_t size; ok && definition && *inputs; inputs += size + strspn(inputs + size, ", ")) {
        size = strcspn(inputs, ",");
        ok = add_input(graph, definition, (Bytes){(const uint8_t *)inputs, size}, err);
    }
    for (size_t i = 0; ok && i < run->n_outputs; i++)
        ok = add_run_shape(graph, name, run->outputs[i], err);
    return ok;
}

/* ---- Finishing ---- */

static bool fits(TensorShape declared, TensorShape seen) {
    bool fit = seen.sizes && (!declared.sizes || declared.rank == seen.rank);
    for (size_t i = 0; fit && declared.sizes && i < declared.rank; i++)
        fit = declared.sizes[i] < 0 || declared.sizes[i] == seen.sizes[i];
    return fit;
}

static TensorShape shape_of(const TfGraph *graph, Input tensor) {
    if (tensor.output == CONTROL_INPUT)
        return (TensorShape){0};
    const Definition *source = find(graph, tensor.name);
    TensorShape declared = {0};
    if (source && (size_t)tensor.output < source->output_count)
        declared = source->outputs[tensor.output];
    else if (source && !tensor.output &&
             (text_starts(source->type, "Variable") || text_equal(source->type, "Placeholder")))
        declared = source->shape;
    uint32_t seen = map_get(&graph->run_shape_by_output, output_key(tensor.name, tensor.output));
    return seen != MAP_MISSING && fits(declared, graph->run_shapes.items[seen]) ? graph->run_shapes.items[seen]
                                                                                : declared;
}

static int64_t count_flops(const TfGraph *graph, const Definition *definition) {
    OpShapes shapes = {.output = shape_of(graph, (Input){definition->name, 0}), .attributes = definition->attributes};
    for (size_t i = 0; i < definition->input_count; i++) {
        shapes.input_count += definition->inputs[i].output != CONTROL_INPUT;
        if (i < 2)
            *(i ? &shapes.second : &shapes.first) = shape_of(graph, definition->inputs[i]);
    }
    return tf_flops(definition->type, &shapes);
}

bool tf_shape_text(NodeGraph *out, TensorShape shape, const char **text, Error *err) {
    Buffer sizes = {0};
    buffer_puts(&sizes, shape.sizes && !shape.rank ? "scalar" : "");
    for (size_t i = 0; shape.sizes && i < shape.rank; i++) {
        buffer_puts(&sizes, i ? "x" : "");
        if (shape.sizes[i] < 0)
            buffer_putc(&sizes, '?');
        else
            buffer_int(&sizes, shape.sizes[i]);
    }
    bool ok = (!sizes.failed || error_memory(err)) && node_graph_keep(out, buffer_bytes(&sizes), text, err);
    buffer_free(&sizes);
    return ok;
}

static bool add_node(const TfGraph *graph, const Definition *definition, NodeGraph *out, Error *err) {
    uint32_t index;
    if (!node_graph_node(out, text_bytes(definition->name), &index, err))
        return false;
    GraphNode *node = &out->nodes.items[index];
    node->in_graph = true;
    node->params = max_i64(shape_elements(definition->shape), 0);
    node->flops = count_flops(graph, definition);
    if (map_get(&graph->trainable, hash_text(definition->name)) != MAP_MISSING)
        node->tags = "_trainable_variables";
    return node_graph_keep(out, text_bytes(definition->type), &node->type, err) &&
           tf_shape_text(out, definition->shape, &node->shape, err);
}

static bool add_inputs(const TfGraph *graph, const Definition *definition, NodeGraph *out, Error *err) {
    uint32_t node = node_graph_find(out, text_bytes(definition->name));
    bool ok = true;
    for (uint32_t i = 0; ok && node != MAP_MISSING && i < definition->input_count; i++) {
        Input tensor = definition->inputs[i];
        GraphInput input = {node, i, node_graph_find(out, text_bytes(tensor.name)), tensor.output, ""};
        ok = input.source == MAP_MISSING ||
             (tf_shape_text(out, shape_of(graph, tensor), &input.shape, err) && array_push(&out->inputs, input, err));
    }
    return ok;
}

bool tf_graph_finish(const TfGraph *graph, NodeGraph *out, Error *err) {
    bool ok = true;
    for (size_t i = 0; ok && graph->best != GRAPH_OF_LABELS && i < graph->definitions.count; i++)
        ok = graph->definitions.items[i]->kind < graph->best || add_node(graph, graph->definitions.items[i], out, err);
    for (size_t i = 0; ok && i < graph->definitions.count; i++)
        ok =
            graph->definitions.items[i]->kind < graph->best || add_inputs(graph, graph->definitions.items[i], out, err);
    return ok;
}

void tf_graph_free(TfGraph *graph) {
    array_free(&graph->definitions);
    array_free(&graph->run_shapes);
    map_free(&graph->definition_by_name);
    map_free(&graph->run_shape_by_output);
    map_free(&graph->trainable);
    arena_free(&graph->arena);
}
