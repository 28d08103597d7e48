#include "analyzer/model/node_graph.h"

#include "analyzer/base/text.h"

uint32_t node_graph_find(const NodeGraph *graph, Bytes name) {
    return map_get(&graph->node_by_name, hash_bytes(name.data, name.size));
}

bool node_graph_keep(NodeGraph *graph, Bytes text, const char **kept, Error *err) {
    *kept = text.size ? text_clean_copy(&graph->text, text) : "";
    return *kept || error_memory(err);
}

bool node_graph_node(NodeGraph *graph, Bytes name, uint32_t *index, Error *err) {
    *index = node_graph_find(graph, name);
    if (*index != MAP_MISSING)
        return true;
    GraphNode node = {"", "", "", "", "", COUNT_UNKNOWN, COUNT_UNKNOWN, NO_FRAME, false};
    if (!node_graph_keep(graph, name, &node.name, err))
        return false;
    /* Names that differ only in bytes that are not UTF-8 are one node, since tables join on the name. */
    *index = node_graph_find(graph, text_bytes(node.name));
    if (*index == MAP_MISSING) {
        *index = (uint32_t)graph->nodes.count;
        if (!array_push(&graph->nodes, node, err) ||
            !map_put(&graph->node_by_name, hash_bytes(node.name, strlen(node.name)), *index, err))
            return false;
    }
    return map_put(&graph->node_by_name, hash_bytes(name.data, name.size), *index, err);
}

bool node_graph_frame(NodeGraph *graph, uint32_t parent, Bytes file, int32_t line, Bytes function, uint32_t *index,
                      Error *err) {
    uint64_t key = hash_mix(hash_mix(hash_bytes(file.data, file.size), hash_bytes(function.data, function.size)),
                            (uint64_t)parent << 32 | (uint32_t)line);
    *index = map_get(&graph->frame_by_key, key);
    if (*index != MAP_MISSING)
        return true;
    GraphFrame frame = {.parent = parent, .line = line};
    *index = (uint32_t)graph->frames.count;
    return node_graph_keep(graph, file, &frame.file, err) && node_graph_keep(graph, function, &frame.function, err) &&
           array_push(&graph->frames, frame, err) && map_put(&graph->frame_by_key, key, *index, err);
}

void node_graph_free(NodeGraph *graph) {
    array_free(&graph->nodes);
    array_free(&graph->inputs);
    array_free(&graph->frames);
    array_free(&graph->steps);
    map_free(&graph->node_by_name);
    map_free(&graph->frame_by_key);
    arena_free(&graph->text);
}

void node_cost_add(NodeCost *sum, const NodeCost *added) {
    sum->runs = count_add(sum->runs, added->runs);
    sum->host_ps = count_add(sum->host_ps, added->host_ps);
    sum->device_ps = count_add(sum->device_ps, added->device_ps);
    sum->requested_bytes = count_add(sum->requested_bytes, added->requested_bytes);
    sum->peak_bytes = count_add(sum->peak_bytes, added->peak_bytes);
    sum->residual_bytes = count_add(sum->residual_bytes, added->residual_bytes);
    sum->output_bytes = count_add(sum->output_bytes, added->output_bytes);
}
