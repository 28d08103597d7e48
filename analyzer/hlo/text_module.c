/* Computations and modules: their headings, around the lines of their instructions. */
#include <stdlib.h>

#include "analyzer/base/parallel.h"
#include "analyzer/base/sort.h"
#include "analyzer/base/text.h"
#include "analyzer/base/wire.h"
#include "analyzer/hlo/text_order.h"
#include "analyzer/hlo/text_parts.h"
#include "analyzer/hlo/walk.h"

enum { LINES_PER_TASK = 1024 };

/* ---- Computations ---- */

/* The last field with this tag, or a zeroed one. Loading has found that the message parses. */
static WireField find_field(Bytes message, uint64_t tag) {
    WireField found = {0};
    for (WireField field; message.size && wire_next(&message, &field);)
        if (field.tag == tag)
            found = field;
    return found;
}

static uint64_t parameter_number(const Line *line) {
    return find_field((*line)->bytes, WIRE_TAG(INSTRUCTION_PARAMETER_NUMBER, WIRE_VARINT)).value;
}

typedef struct {
    uint64_t number;
    Line line;
} Parameter;
static bool number_before(const Parameter *a, const Parameter *b) { return a->number < b->number; }
DEFINE_SORT(sort_parameters, Parameter, number_before)

static bool print_signature(Buffer *out, const HloComputation *computation, Error *err) {
    ARRAY(Parameter) parameters = {0};
    bool ok = true;
    for (Line line = computation->instructions; ok && line < computation->instructions + computation->count; line++)
        if (text_equal(line->opcode, "parameter"))
            ok = array_push(&parameters, ((Parameter){parameter_number(&line), line}), err);
    ok = ok && sort_parameters(parameters.items, parameters.count, err);
    buffer_puts(out, " (");
    for (size_t i = 0; ok && i < parameters.count; i++) {
        buffer_puts(out, i ? ", " : "");
        hlo_print_word(out, text_bytes(parameters.items[i].line->name));
        buffer_puts(out, ": ");
        hlo_print_shape(out, parameters.items[i].line->shape, false);
    }
    buffer_puts(out, ") -> ");
    hlo_print_shape(out, computation->root->shape, false);
    array_free(&parameters);
    return ok;
}

static bool open_computation(const HloPrinter *printer, const HloComputation *computation, Error *err) {
    hlo_print_name(printer, computation->name);
    bool ok = !(printer->style & HLO_WITH_DETAIL) || print_signature(printer->out, computation, err);
    buffer_puts(printer->out, " {\n");
    return ok;
}

static void close_computation(Buffer *out, const HloComputation *computation) {
    buffer_putc(out, '}');
    WireField thread = find_field(computation->bytes, WIRE_TAG(COMPUTATION_THREAD, WIRE_BYTES));
    if (thread.value && !text_is(wire_bytes(&thread), "main")) {
        buffer_puts(out, ", execution_thread=");
        hlo_print_quoted(out, wire_bytes(&thread));
    }
}

/* Whole computations, one after the other. */
typedef struct {
    const HloPrinter *printer;
    Lines lines;
    bool is_of_module; /* Then the entry is marked, and a blank line follows each. */
    atomic_size_t turn;
    bool has_failed; /* Belongs to the task whose turn it is. */
} Listing;

static bool print_lines(const Listing *listing, const HloPrinter *printer, size_t task, Error *err) {
    Buffer *out = printer->out;
    const Line *lines = listing->lines.items;
    size_t count = listing->lines.count, end = min_size((task + 1) * LINES_PER_TASK, count);
    for (size_t i = task * LINES_PER_TASK; i < end; i++) {
        const HloComputation *computation = lines[i]->parent;
        if (!i || lines[i - 1]->parent != computation) {
            buffer_puts(out, listing->is_of_module && computation == printer->module->entry ? "ENTRY " : "");
            if (!open_computation(printer, computation, err))
                return false;
        }
        buffer_puts(out, lines[i] == computation->root ? "  ROOT " : "  ");
        if (!hlo_print_line(printer, lines[i], err))
            return false;
        buffer_putc(out, '\n');
        if (i + 1 == count || lines[i + 1]->parent != computation) {
            close_computation(out, computation);
            buffer_puts(out, listing->is_of_module ? "\n\n" : "");
        }
        if (!hlo_printer_check(printer, err))
            return false;
    }
    return true;
}

/* A task that is early prints ahead, within its thread's share of the room. If that fails it prints again in its turn,
 * so that neither the text nor an error depends on the threads. */
static bool print_task(void *context, size_t task, int worker, Error *err) {
    Listing *listing = context;
    const HloPrinter *printer = listing->printer;
    Buffer text = {0};
    HloPrinter ahead = {&text, printer->module, printer->style, printer->most_size / (size_t)parallel_threads()};
    (void)worker;
    bool is_ready = listing->turn != task && print_lines(listing, &ahead, task, err), ok = true;
    parallel_wait_turn(&listing->turn, task);
    if (!listing->has_failed) {
        buffer_append(printer->out, text.data, is_ready ? text.size : 0);
        ok = is_ready ? hlo_printer_check(printer, err) : print_lines(listing, printer, task, err);
        listing->has_failed = !ok;
    }
    parallel_pass_turn(&listing->turn);
    buffer_free(&text);
    return ok;
}

static bool print_listing(Listing *listing, Error *err) {
    return parallel_for((listing->lines.count + LINES_PER_TASK - 1) / LINES_PER_TASK, print_task, listing, err);
}

bool hlo_print_computation(Buffer *out, const HloModule *module, const HloComputation *computation, HloStyle style,
                           Error *err) {
    const Xla__Schedule *schedule = computation->is_fused ? NULL : module->header->schedule;
    const Xla__InstructionSequence *sequence = NULL;
    for (size_t i = 0; schedule && i < schedule->n_sequences; i++)
        if (schedule->sequences[i]->key == computation->id)
            sequence = schedule->sequences[i]->value;
    HloPrinter printer = hlo_printer(out, module, style);
    Listing listing = {.printer = &printer};
    bool ok = hlo_order_lines(computation, sequence, &listing.lines, err) && print_listing(&listing, err);
    array_free(&listing.lines);
    return ok;
}

/* ---- Modules ---- */

static void print_aliases(Buffer *out, const Xla__Module *header) {
    size_t count = header->input_output_alias ? header->input_output_alias->n_entries : 0;
    for (size_t i = 0; i < count; i++) {
        const Xla__AliasEntry *alias = header->input_output_alias->entries[i];
        HLO_PRINT_LIST(out, i ? ", " : ", input_output_alias={ ", alias, output_shape_index);
        hlo_print_int(out, ": (", alias->parameter_number);
        HLO_PRINT_LIST(out, ", ", alias, parameter_shape_index);
        buffer_puts(out, alias->kind == XLA__ALIAS_KIND__MUST_ALIAS ? ", must-alias)" : ", may-alias)");
    }
    buffer_puts(out, count ? " }" : "");
    count = header->buffer_donor ? header->buffer_donor->n_entries : 0;
    for (size_t i = 0; i < count; i++) {
        const Xla__BufferDonor *donor = header->buffer_donor->entries[i];
        hlo_print_int(out, i ? ", (" : ", buffer_donor={ (", donor->parameter_number);
        HLO_PRINT_LIST(out, ", ", donor, parameter_shape_index);
        buffer_putc(out, ')');
    }
    buffer_puts(out, count ? " }" : "");
}

static void print_entry_layout(Buffer *out, const Xla__ProgramShape *shape) {
    if (!shape || !shape->result)
        return;
    HloShape parameters = XLA__SHAPE__INIT;
    parameters.element_type = XLA__PRIMITIVE_TYPE__TUPLE;
    parameters.tuple_shapes = shape->parameters;
    parameters.n_tuple_shapes = shape->n_parameters;
    buffer_puts(out, ", entry_computation_layout={");
    hlo_print_shape(out, &parameters, true);
    buffer_puts(out, "->");
    hlo_print_shape(out, shape->result, true);
    buffer_putc(out, '}');
}

static void print_names(Buffer *out, const char *title, char *const *names, size_t count) {
    buffer_puts(out, title);
    for (size_t i = 0; i < count; i++) {
        buffer_printf(out, "%zu ", i + 1);
        hlo_print_quoted(out, text_bytes(names[i]));
        buffer_putc(out, '\n');
    }
}

static void print_frames(Buffer *out, const Xla__StackFrames *frames) {
    if (!frames || !frames->n_stack_frames)
        return;
    print_names(out, "FileNames\n", frames->file_names, frames->n_file_names);
    print_names(out, "\nFunctionNames\n", frames->function_names, frames->n_function_names);
    buffer_puts(out, "\nFileLocations\n");
    for (size_t i = 0; i < frames->n_file_locations; i++) {
        const Xla__FileLocation *at = frames->file_locations[i];
        buffer_printf(out, "%zu {file_name_id=%d function_name_id=%d line=%d end_line=%d column=%d end_column=%d}\n",
                      i + 1, at->file_name_id, at->function_name_id, at->line, at->end_line, at->column,
                      at->end_column);
    }
    buffer_puts(out, "\nStackFrames\n");
    for (size_t i = 0; i < frames->n_stack_frames; i++) /* XLA writes a parent's id one too high. */
        buffer_printf(out, "%zu {file_location_id=%d parent_frame_id=%lld}\n", i + 1,
                      frames->stack_frames[i]->file_location_id, frames->stack_frames[i]->parent_frame_id + 1LL);
    buffer_puts(out, "\n\n");
}

static bool print_heading(const HloPrinter *printer, Error *err) {
    Buffer *out = printer->out;
    const Xla__Module *header = printer->module->header;
    buffer_puts(out, "HloModule ");
    hlo_print_word(out, text_bytes(printer->module->name));
    buffer_puts(out, header->schedule ? ", is_scheduled=true" : "");
    print_aliases(out, header);
    print_entry_layout(out, header->host_program_shape);
    bool ok = hlo_print_frontend_attributes(out, header->frontend_attributes, err);
    buffer_puts(out, "\n\n");
    print_frames(out, printer->style & HLO_WITH_METADATA ? header->stack_frame_index : NULL);
    return ok;
}

/* Its one instruction is written where it is called. */
static bool is_written_inline(const HloComputation *computation) {
    for (size_t i = 0; i < computation->callers.count; i++)
        if (hlo_async_wrapped(computation->callers.items[i]))
            return true;
    return false;
}

/* `is_wanted` goes by hlo_computation_place, and is NULL for all. */
static bool print_computations(const HloPrinter *printer, const bool *is_wanted, Error *err) {
    const HloModule *module = printer->module;
    const Xla__Schedule *schedule = module->header->schedule;
    Listing listing = {.printer = printer, .is_of_module = true};
    Map sequences = {0};
    bool ok = true;
    for (size_t i = 0; ok && schedule && i < schedule->n_sequences; i++)
        ok = map_put(&sequences, (uint64_t)schedule->sequences[i]->key, (uint32_t)i, err);
    for (size_t i = 0; ok && i < module->computations.count; i++) {
        const HloComputation *computation = module->callees_first[i];
        if ((is_wanted && !is_wanted[hlo_computation_place(module, computation)]) || is_written_inline(computation))
            continue;
        uint32_t place = map_get(&sequences, (uint64_t)computation->id);
        ok = hlo_order_lines(computation, schedule && place != MAP_MISSING ? schedule->sequences[place]->value : NULL,
                             &listing.lines, err);
    }
    ok = ok && print_listing(&listing, err);
    array_free(&listing.lines);
    map_free(&sequences);
    return ok && hlo_printer_check(printer, err);
}

bool hlo_print_module(Buffer *out, const HloModule *module, HloStyle style, Error *err) {
    HloPrinter printer = hlo_printer(out, module, style);
    return print_heading(&printer, err) && print_computations(&printer, NULL, err);
}

static void mark_callees(const HloModule *module, const HloInstruction *instruction, bool *is_called) {
    for (size_t i = 0; i < instruction->callee_count; i++) {
        const HloComputation *callee = instruction->callees[i];
        if (is_called[hlo_computation_place(module, callee)])
            continue;
        is_called[hlo_computation_place(module, callee)] = true;
        for (size_t k = 0; k < callee->count; k++)
            mark_callees(module, &callee->instructions[k], is_called);
    }
}

bool hlo_print_with_callees(Buffer *out, const HloModule *module, const HloInstruction *instruction, HloStyle style,
                            Error *err) {
    HloPrinter printer = hlo_printer(out, module, style);
    bool *is_called = calloc(module->computations.count, sizeof *is_called);
    if (!is_called)
        return error_memory(err);
    mark_callees(module, instruction, is_called);
    bool ok = hlo_print_line(&printer, instruction, err);
    buffer_puts(out, "\n\n");
    ok = ok && print_computations(&printer, is_called, err);
    free(is_called);
    return ok;
}
