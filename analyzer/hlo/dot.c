#include "analyzer/hlo/dot.h"

#include <inttypes.h>

#include "analyzer/base/text.h"

enum { MOST_NAME_CHARACTERS = 300, MOST_LINE_CHARACTERS = 80 };

typedef struct {
    Buffer *out;
    const HloModule *module;
    const HloGraph *graph;
    const HloInstruction *centre;
    bool with_metadata;
    Buffer shape;
} Printer;

/* Graphviz reads entities in any label, and escapes such as \N. An empty line would give no text element. */
static void put_line(Buffer *out, Bytes text, size_t most) {
    size_t at = 0;
    for (size_t count = 0; at < text.size && count < most; count++) {
        size_t size = text_char_size(text.data + at, text.size - at);
        uint8_t c = text.data[at];
        bool is_no_xml = size == 3 && c == 0xEF && text.data[at + 1] == 0xBF && text.data[at + 2] >= 0xBE;
        if (!size || is_no_xml || text_is_control(text.data + at))
            buffer_puts(out, "\uFFFD");
        else if (c == '&' || c == '<' || c == '>')
            buffer_printf(out, "&#%d;", c);
        else if (c == '"' || c == '\\')
            buffer_printf(out, "\\%c", c);
        else
            buffer_append(out, text.data + at, size);
        at += size ? size : 1;
    }
    buffer_puts(out, at < text.size ? "\u2026\\n" : "\\n");
}

static void put_detail(Buffer *out, Bytes text) {
    if (text.size)
        put_line(out, text, MOST_LINE_CHARACTERS);
}

static bool put_metadata(Printer *printer, const HloInstruction *instruction, Error *err) {
    Arena arena = {0};
    HloNames names;
    const Xla__Instruction *message = hlo_unpack_instruction(&arena, instruction, err);
    bool ok = message && hlo_describe(printer->module, instruction, &arena, &names, err);
    if (ok) {
        put_detail(printer->out, text_bytes(message->metadata ? message->metadata->op_name : ""));
        put_detail(printer->out, text_bytes(names.source_line));
        put_detail(printer->out, (Bytes){message->backend_config.data, message->backend_config.len});
    }
    arena_free(&arena);
    return ok;
}

static const char *colour_of(const HloInstruction *instruction) {
    if (text_any(instruction->opcode, text_equal, LIST("dot", "convolution", "custom-call")))
        return "#c6dcf7";
    if (text_any(instruction->opcode, text_equal, LIST("parameter", "constant")))
        return "#fdf0d0";
    return instruction->callee_count ? "#e3e7ed" : "#ffffff";
}

static bool put_node(Printer *printer, uint32_t index, Error *err) {
    Buffer *out = printer->out;
    const HloNode *node = &printer->graph->nodes.items[index];
    const HloInstruction *instruction = node->instruction;
    printer->shape.size = 0;
    hlo_print_shape(&printer->shape, instruction->shape, true);
    buffer_printf(out, "n%" PRIu32 " [label=\"", index);
    put_line(out, text_bytes(instruction->name), MOST_NAME_CHARACTERS);
    put_detail(out, text_bytes(instruction->opcode));
    put_detail(out, text_bytes(buffer_text(&printer->shape)));
    if (printer->with_metadata && !put_metadata(printer, instruction, err))
        return false;
    if (node->hidden_operands)
        buffer_printf(out, "operands not shown: %zu\\n", node->hidden_operands);
    if (node->hidden_users)
        buffer_printf(out, "users not shown: %zu\\n", node->hidden_users);
    buffer_printf(out, "\", fillcolor=\"%s\"%s];\n", colour_of(instruction),
                  instruction == printer->centre ? ", color=\"#d8452b\", penwidth=3" : "");
    return true;
}

/* An expanded caller is drawn in its own cluster. */
static bool put_nodes_in(Printer *printer, uint32_t holder, Error *err) {
    Buffer *out = printer->out;
    bool ok = true;
    for (uint32_t i = 0; ok && i < printer->graph->nodes.count; i++) {
        const HloNode *node = &printer->graph->nodes.items[i];
        if (node->holder != holder)
            continue;
        if (node->is_expanded) {
            buffer_printf(out, "subgraph cluster_%" PRIu32 " {\nlabel=\"Inside\\n", i);
            put_line(out, text_bytes(node->instruction->name), MOST_NAME_CHARACTERS);
            buffer_puts(out, "\"; style=\"rounded,filled\"; color=\"#98a4b5\"; fillcolor=\"#f8f9fb\";\n");
        }
        ok = put_node(printer, i, err) && (!node->is_expanded || put_nodes_in(printer, i, err));
        buffer_puts(out, node->is_expanded ? "}\n" : "");
    }
    return ok;
}

static void put_edge(Buffer *out, const HloEdge *edge) {
    buffer_printf(out, "n%" PRIu32 " -> n%" PRIu32, edge->from, edge->to);
    if (edge->operand >= 0)
        buffer_printf(out, " [headlabel=\"%" PRId64 "\"]", edge->operand);
    buffer_puts(out, edge->kind == HLO_EDGE_CONTROL  ? " [style=dotted];\n"
                     : edge->kind == HLO_EDGE_RESULT ? " [style=dashed];\n"
                                                     : ";\n");
}

bool hlo_print_dot(Buffer *out, const HloModule *module, const HloGraph *graph, const HloInstruction *centre,
                   bool with_metadata, Error *err) {
    Printer printer = {out, module, graph, centre, .with_metadata = with_metadata};
    buffer_puts(out, "digraph hlo {\ngraph [fontname=Helvetica, fontsize=12, labelloc=t, nslimit=4, mclimit=0.5];\n"
                     "node [fontname=Helvetica, fontsize=11, shape=box, style=\"rounded,filled\"];\n"
                     "edge [fontname=Helvetica, fontsize=9, labeldistance=1.6, color=\"#5d6879\"];\nlabel=\"");
    put_detail(out, text_bytes(module->name));
    put_detail(out, text_bytes(graph->nodes.items[0].instruction->parent->name));
    if (graph->nodes_left_out || graph->edges_left_out)
        buffer_printf(out, "Too large to draw whole. Instructions left out: %zu; edges between those drawn: %zu\\n",
                      graph->nodes_left_out, graph->edges_left_out);
    buffer_puts(out, "\";\n");
    bool ok = put_nodes_in(&printer, HLO_NO_NODE, err);
    for (size_t i = 0; i < graph->edges.count; i++)
        put_edge(out, &graph->edges.items[i]);
    buffer_puts(out, "}\n");
    ok = ok && (!(out->failed || printer.shape.failed) || error_memory(err));
    buffer_free(&printer.shape);
    return ok;
}
