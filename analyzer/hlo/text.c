/* One instruction's line. */
#include "analyzer/base/text.h"
#include "analyzer/hlo/text_parts.h"

enum {
    MOST_SMALL_ELEMENTS = 10,
    MOST_EXPRESSION_BYTES = 1000000,
    MOST_SWELLING = 256, /* Bytes of text for each of the module. */
    MOST_ASYNC_STEPS = 64,
};

HloPrinter hlo_printer(Buffer *out, const HloModule *module, HloStyle style) {
    size_t room = style & HLO_WITH_OPERAND_SHAPES ? MOST_EXPRESSION_BYTES : MOST_SWELLING * module->proto.size;
    return (HloPrinter){out, module, style, out->size + room};
}

bool hlo_printer_check(const HloPrinter *printer, Error *err) {
    if (printer->out->failed)
        return error_memory(err);
    return hlo_has_room(printer) ||
           error_set(err, ERROR_LIMIT, "has text past the limit of %d times its own size", MOST_SWELLING);
}

void hlo_print_name(const HloPrinter *printer, const char *name) {
    buffer_puts(printer->out, printer->style & HLO_WITH_DETAIL ? "%" : "");
    hlo_print_word(printer->out, text_bytes(name));
}

/* ---- Async instructions ---- */

const HloInstruction *hlo_async_wrapped(const HloInstruction *instruction) {
    if (!text_equal(instruction->opcode, "async-start") || instruction->callee_count != 1)
        return NULL;
    const HloComputation *callee = instruction->callees[0];
    const HloInstructions *operands = &callee->root->operands;
    if (callee->count != operands->count + 1 || callee->callers.count > MOST_ASYNC_STEPS)
        return NULL;
    for (size_t i = 0; i < operands->count && i < MOST_ASYNC_STEPS; i++)
        if (!text_equal(operands->items[i]->opcode, "parameter"))
            return NULL;
    return callee->root;
}

/* The same for an update or an end, which follows its start. */
static const HloInstruction *find_wrapped(const HloInstruction *step) {
    for (int i = 0; i < MOST_ASYNC_STEPS && step->operands.count; i++) {
        if (!text_equal(step->opcode, "async-update") && !text_equal(step->opcode, "async-done"))
            break;
        step = step->operands.items[0];
    }
    return hlo_async_wrapped(step);
}

/* ---- Operands and callees ---- */

static void print_operands(const HloPrinter *printer, const HloInstruction *instruction, const Xla__Instruction *op) {
    Buffer *out = printer->out;
    if (text_equal(instruction->opcode, "parameter")) {
        buffer_int(out, op->parameter_number);
    } else if (text_equal(instruction->opcode, "constant")) {
        const HloShape *shape = instruction->shape;
        bool is_small = hlo_shape_is_array(shape) && hlo_shape_elements(shape) <= MOST_SMALL_ELEMENTS;
        if (op->literal && (is_small || printer->style & HLO_WITH_LARGE_CONSTANTS))
            hlo_print_literal(out, op->literal, false);
        else
            buffer_puts(out, "{...}");
    }
    for (size_t i = 0; i < instruction->operands.count && hlo_has_room(printer); i++) {
        buffer_puts(out, i ? ", " : "");
        if (i && i % 5 == 0 && printer->style & HLO_WITH_DETAIL)
            buffer_printf(out, "/*index=%zu*/", i);
        if (printer->style & HLO_WITH_OPERAND_SHAPES) {
            hlo_print_shape(out, instruction->operands.items[i]->shape, true);
            buffer_putc(out, ' ');
        }
        hlo_print_name(printer, instruction->operands.items[i]->name);
    }
}

static void print_two_callees(const HloPrinter *printer, const char *first_key, const HloComputation *first,
                              const char *second_key, const HloComputation *second) {
    buffer_puts(printer->out, first_key);
    hlo_print_name(printer, first->name);
    buffer_puts(printer->out, second_key);
    hlo_print_name(printer, second->name);
}

static void print_callee_list(const HloPrinter *printer, const HloInstruction *instruction, const char *before,
                              const char *after) {
    for (size_t i = 0; i < instruction->callee_count && hlo_has_room(printer); i++) {
        buffer_puts(printer->out, i ? ", " : before);
        hlo_print_name(printer, instruction->callees[i]->name);
    }
    buffer_puts(printer->out, after);
}

static void print_callees(const HloPrinter *printer, const HloInstruction *instruction) {
    const char *opcode = instruction->opcode;
    const HloComputation **callees = instruction->callees;
    bool has_two = instruction->callee_count == 2, is_conditional = text_equal(opcode, "conditional");
    if (!instruction->callee_count || text_equal(opcode, "async-update") || text_equal(opcode, "async-done"))
        return;
    if (has_two && text_equal(opcode, "while"))
        print_two_callees(printer, ", condition=", callees[1], ", body=", callees[0]);
    else if (has_two && text_equal(opcode, "select-and-scatter"))
        print_two_callees(printer, ", select=", callees[0], ", scatter=", callees[1]);
    else if (has_two && is_conditional && instruction->operands.count &&
             instruction->operands.items[0]->shape->element_type == XLA__PRIMITIVE_TYPE__PRED)
        print_two_callees(printer, ", true_computation=", callees[0], ", false_computation=", callees[1]);
    else if (is_conditional)
        print_callee_list(printer, instruction, ", branch_computations={", "}");
    else if (text_equal(opcode, "custom-call"))
        print_callee_list(printer, instruction, ", called_computations={", "}");
    else if (text_any(opcode, text_equal,
                      LIST("call", "map", "reduce", "reduce-window", "all-reduce", "all-reduce-start", "reduce-scatter",
                           "scatter", "sort", "scan")))
        print_callee_list(printer, instruction, ", to_apply=", "");
    else
        print_callee_list(printer, instruction, ", calls=", "");
}

/* ---- The line ---- */

/* What `op` says of itself. An async start also says what the instruction that it stands for does. */
static bool print_attributes(const HloPrinter *printer, const HloInstruction *instruction, const Xla__Instruction *op,
                             Arena *arena, Error *err) {
    Buffer *out = printer->out;
    const HloInstruction *wrapped = hlo_async_wrapped(instruction);
    hlo_print_attributes(printer, op);
    if (wrapped) {
        const Xla__Instruction *inner = hlo_unpack_instruction(arena, wrapped, err);
        if (!inner || !print_attributes(printer, wrapped, inner, arena, err))
            return false;
    } else {
        print_callees(printer, instruction);
    }
    buffer_puts(out, op->is_composite ? ", is_composite=true" : "");
    if (op->sharding) {
        buffer_puts(out, ", sharding=");
        hlo_print_sharding(out, op->sharding, printer->style & HLO_WITH_METADATA);
    }
    if (!hlo_print_frontend_attributes(out, op->frontend_attributes, err))
        return false;
    size_t count = printer->style & HLO_WITH_DETAIL ? instruction->control_predecessors.count : 0;
    for (size_t i = 0; i < count && hlo_has_room(printer); i++) {
        buffer_puts(out, i ? ", " : ", control-predecessors={");
        hlo_print_name(printer, instruction->control_predecessors.items[i]->name);
    }
    buffer_puts(out, count ? "}" : "");
    hlo_print_statistics(out, op->statistics_viz);
    return true;
}

Bytes hlo_backend_config(const HloModule *module, const Xla__Instruction *op) {
    const Xla__Payload *payload = op->backend_config_payload;
    if (payload && payload->payload_source_case == XLA__PAYLOAD__PAYLOAD_SOURCE_VALUE)
        return hlo_bytes(payload->value);
    if (payload && payload->payload_source_case && (uint64_t)payload->id < module->header->n_payloads)
        return hlo_bytes(module->header->payloads[payload->id]);
    return hlo_bytes(op->backend_config);
}

static void print_notes(const HloPrinter *printer, const Xla__Instruction *op) {
    Buffer *out = printer->out;
    const Xla__OpMetadata *metadata = printer->style & HLO_WITH_METADATA ? op->metadata : NULL;
    hlo_print_origin(out, op->original_value);
    if (metadata && (*metadata->op_type || *metadata->op_name || *metadata->source_file || *metadata->scheduling_name ||
                     metadata->stack_frame_id)) {
        buffer_puts(out, ", metadata={");
        hlo_print_metadata(out, metadata);
        buffer_putc(out, '}');
    }
    Bytes config = hlo_backend_config(printer->module, op);
    if (config.size && printer->style & HLO_WITH_CONFIGS) {
        buffer_puts(out, ", backend_config=");
        hlo_print_config(out, config);
    }
}

bool hlo_print_line(const HloPrinter *printer, const HloInstruction *instruction, Error *err) {
    Buffer *out = printer->out;
    Arena arena = {0};
    const Xla__Instruction *op = hlo_unpack_instruction(&arena, instruction, err);
    bool ok = op != NULL;
    if (ok) {
        const HloInstruction *wrapped = find_wrapped(instruction);
        hlo_print_name(printer, instruction->name);
        buffer_puts(out, " = ");
        hlo_print_shape(out, instruction->shape, true);
        buffer_putc(out, ' ');
        hlo_print_word(out, text_bytes(wrapped ? wrapped->opcode : ""));
        hlo_print_word(out, text_bytes(instruction->opcode + (wrapped ? strlen("async") : 0)));
        buffer_putc(out, '(');
        print_operands(printer, instruction, op);
        buffer_putc(out, ')');
        ok = print_attributes(printer, instruction, op, &arena, err);
        print_notes(printer, op);
    }
    arena_free(&arena);
    return ok;
}

bool hlo_print_instruction(Buffer *out, const HloModule *module, const HloInstruction *instruction, HloStyle style,
                           Error *err) {
    HloPrinter printer = hlo_printer(out, module, style);
    if (!hlo_print_line(&printer, instruction, err))
        return false;
    if (style & HLO_WITH_OPERAND_SHAPES && out->size > printer.most_size)
        for (out->size = printer.most_size; (out->data[out->size] & 0xc0) == 0x80;) /* Not inside a character. */
            out->size--;
    return hlo_printer_check(&printer, err);
}
