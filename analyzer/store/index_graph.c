#include "analyzer/store/index_graph.h"

static DbValue known_count(int64_t count) { return count < 0 ? DB_NULL : DB_INT(count); }
static DbValue known_text(const char *text) { return *text ? DB_TEXT(text) : DB_NULL; }
static DbValue known_frame(uint32_t frame) { return frame == NO_FRAME ? DB_NULL : DB_INT(frame); }

static bool write_nodes(IndexDb *db, const NodeGraph *graph, Error *err) {
    Inserter rows = {.db = db, .table = "graph_nodes"};
    bool ok = true;
    for (size_t i = 0; ok && i < graph->nodes.count; i++) {
        const GraphNode *node = &graph->nodes.items[i];
        ok = inserter_add(&rows, err, DB_INT(i), DB_TEXT(node->name), DB_TEXT(node->type), known_text(node->device),
                          known_text(node->tags), known_text(node->shape), known_count(node->params),
                          known_count(node->flops), known_frame(node->frame), DB_INT(node->in_graph));
    }
    return inserter_finish(&rows, ok, err);
}

static bool write_inputs(IndexDb *db, const NodeGraph *graph, Error *err) {
    Inserter rows = {.db = db, .table = "graph_inputs"};
    bool ok = true;
    for (size_t i = 0; ok && i < graph->inputs.count; i++) {
        const GraphInput *input = &graph->inputs.items[i];
        ok = inserter_add(&rows, err, DB_INT(input->node), DB_INT(input->position), DB_INT(input->source),
                          known_count(input->output), known_text(input->shape));
    }
    return inserter_finish(&rows, ok, err);
}

static bool write_frames(IndexDb *db, const NodeGraph *graph, Error *err) {
    Inserter rows = {.db = db, .table = "graph_frames"};
    bool ok = true;
    for (size_t i = 0; ok && i < graph->frames.count; i++) {
        const GraphFrame *frame = &graph->frames.items[i];
        ok = inserter_add(&rows, err, DB_INT(i), known_frame(frame->parent), DB_TEXT(frame->file), DB_INT(frame->line),
                          DB_TEXT(frame->function));
    }
    return inserter_finish(&rows, ok, err);
}

static bool write_costs(IndexDb *db, const NodeGraph *graph, Error *err) {
    Inserter rows = {.db = db, .table = "graph_costs"};
    bool ok = true;
    for (size_t i = 0; ok && i < graph->steps.count; i++) {
        const NodeStep *step = &graph->steps.items[i];
        const NodeCost *cost = &step->cost;
        ok = inserter_add(&rows, err, DB_INT(step->node), DB_INT(step->step_id), DB_INT(step->step_num),
                          DB_INT(cost->runs), DB_INT(cost->host_ps), DB_INT(cost->device_ps),
                          DB_INT(cost->requested_bytes), DB_INT(cost->peak_bytes), DB_INT(cost->residual_bytes),
                          DB_INT(cost->output_bytes));
    }
    return inserter_finish(&rows, ok, err);
}

bool index_write_graph(IndexDb *db, const NodeGraph *graph, Error *err) {
    return write_nodes(db, graph, err) && write_inputs(db, graph, err) && write_frames(db, graph, err) &&
           write_costs(db, graph, err);
}
