#include "analyzer/hlo/names.h"

#include "analyzer/base/buffer.h"
#include "analyzer/base/text.h"
#include "analyzer/base/unpack.h"
#include "analyzer/hlo/walk.h"

/* A stack is cut off after this much, which also ends one that loops. */
enum { MOST_STACK_BYTES = 16384 };

typedef struct {
    const Map *wanted;
    Arena *arena;
    HloNames *names;
    Arena frames_arena;
    const Contrail__HloStackFrames *frames;
    uint32_t found; /* The place in `names` of the instruction in hand. */
} Search;

bool hlo_is_elementwise(const char *opcode) {
    static const char *const opcodes[] = {
        "abs",
        "acos",
        "acosh",
        "add",
        "and",
        "asin",
        "asinh",
        "atan2",
        "atanh",
        "bitcast-convert",
        "cbrt",
        "ceil",
        "clamp",
        "compare",
        "complex",
        "constant",
        "convert",
        "cosh",
        "cosine",
        "count-leading-zeros",
        "divide",
        "erf",
        "exponential",
        "exponential-minus-one",
        "floor",
        "imag",
        "is-finite",
        "log",
        "log-plus-one",
        "logistic",
        "maximum",
        "minimum",
        "multiply",
        "negate",
        "not",
        "or",
        "popcnt",
        "power",
        "real",
        "reduce-precision",
        "remainder",
        "round-nearest-afz",
        "round-nearest-even",
        "rsqrt",
        "select",
        "shift-left",
        "shift-right-arithmetic",
        "shift-right-logical",
        "sign",
        "sine",
        "sinh",
        "sqrt",
        "stochastic-convert",
        "subtract",
        "tan",
        "tanh",
        "xor",
        NULL,
    };
    return text_any(opcode, text_equal, opcodes);
}

static const char *convolution_category(Arena *arena, const Contrail__HloWindow *window) {
    bool base = false, kernel = false;
    for (size_t i = 0; window && i < window->n_dimensions; i++) {
        base |= window->dimensions[i]->base_dilation > 1;
        kernel |= window->dimensions[i]->window_dilation > 1;
    }
    return arena_printf(arena, "convolution%s%s", base ? " base-dilated" : "", kernel ? " window-dilated" : "");
}

static const char *category_of(Arena *arena, const Contrail__HloInstruction *instruction) {
    static const char *const formatting[] = {"transpose", "copy", "reshape", "dynamic-reshape", NULL};
    static const char *const fusions[][2] = {{"kLoop", "loop fusion"},
                                             {"kInput", "input fusion"},
                                             {"kOutput", "output fusion"},
                                             {"kCustom", "custom fusion"}};
    const char *opcode = text_clean_copy(arena, unpack_bytes(instruction->opcode));
    const char *fusion = text_clean_copy(arena, unpack_bytes(instruction->fusion_kind));
    if (!opcode || !fusion)
        return NULL;
    for (size_t i = 0; i < COUNT_OF(fusions); i++)
        if (text_equal(opcode, "fusion") && text_equal(fusion, fusions[i][0]))
            return fusions[i][1];
    if (text_equal(opcode, "convolution"))
        return convolution_category(arena, instruction->window);
    if (text_any(opcode, text_equal, formatting))
        return "data formatting";
    return hlo_is_elementwise(opcode) ? "non-fusion elementwise" : opcode;
}

static bool is_id(int32_t id, size_t count) { return id >= 1 && (size_t)id <= count; }

typedef struct {
    Bytes file; /* Empty if it is not known. */
    int32_t line, column, caller_id;
} Frame;

static bool find_frame(const Contrail__HloStackFrames *frames, int32_t id, Frame *frame) {
    if (!frames || !is_id(id, frames->n_stack_frames))
        return false;
    const Contrail__HloStackFrame *found = frames->stack_frames[id - 1];
    *frame = (Frame){.line = -1, .column = -1, .caller_id = found->parent_frame_id};
    if (!is_id(found->file_location_id, frames->n_file_locations))
        return true;
    const Contrail__HloFileLocation *location = frames->file_locations[found->file_location_id - 1];
    frame->line = location->line;
    frame->column = location->column;
    if (is_id(location->file_name_id, frames->n_file_names))
        frame->file = unpack_bytes(frames->file_names[location->file_name_id - 1]);
    return true;
}

static const char *stack_of(Arena *arena, const Contrail__HloStackFrames *frames, int32_t id) {
    Buffer lines = {0};
    for (Frame frame; lines.size < MOST_STACK_BYTES && !lines.failed && find_frame(frames, id, &frame);
         id = frame.caller_id) {
        buffer_append(&lines, frame.file.data, frame.file.size);
        buffer_putc(&lines, ':');
        buffer_int(&lines, frame.line);
        buffer_putc(&lines, ':');
        buffer_int(&lines, frame.column);
        buffer_putc(&lines, '\n');
    }
    const char *text = buffer_text(&lines);
    text = lines.failed ? NULL : text_clean_copy(arena, (Bytes){(const uint8_t *)text, lines.size});
    buffer_free(&lines);
    return text;
}

/* Recent XLA leaves the file and line out, and gives a frame of the module's stack table. */
static const char *source_of(Arena *arena, const Contrail__HloOpMetadata *metadata,
                             const Contrail__HloStackFrames *frames) {
    Frame frame = {.file = unpack_bytes(metadata->source_file), .line = metadata->source_line};
    if (!frame.file.size)
        find_frame(frames, metadata->stack_frame_id, &frame);
    const char *path = text_clean_copy(arena, frame.file);
    return !path || !*path ? path : arena_printf(arena, "%s:%d", path, frame.line);
}

static const OpDetails *details_of(Arena *arena, const Contrail__HloOpMetadata *metadata,
                                   const Contrail__HloStackFrames *frames) {
    OpDetails *details = arena_new(arena, OpDetails, 1);
    if (!details)
        return NULL;
    details->deduplicated_name = text_clean_copy(arena, unpack_bytes(metadata->deduplicated_name));
    details->source = source_of(arena, metadata, frames);
    details->stack = stack_of(arena, frames, metadata->stack_frame_id);
    return details->deduplicated_name && details->source && details->stack ? details : NULL;
}

static const char *framework_op_of(Arena *arena, const Contrail__HloOpMetadata *metadata) {
    const char *name = text_clean_copy(arena, unpack_bytes(metadata->op_name));
    const char *type = text_clean_copy(arena, unpack_bytes(metadata->op_type));
    if (!name || !type)
        return NULL;
    return *name || *type ? arena_printf(arena, "%s:%s", name, type) : "";
}

bool hlo_read_names(Bytes bytes, const Contrail__HloStackFrames *frames, Arena *arena, HloNames *names, Error *err) {
    Arena scratch = {0};
    const Contrail__HloInstruction *instruction =
        unpack_message(&scratch, &contrail__hlo_instruction__descriptor, bytes, 0, err);
    bool ok = instruction != NULL;
    if (ok) {
        const Contrail__HloOpMetadata *metadata = instruction->metadata;
        const OpDetails *details = metadata ? details_of(arena, metadata, frames) : NULL;
        HloNames found = {category_of(arena, instruction), metadata ? framework_op_of(arena, metadata) : "",
                          details ? text_last_part(details->source) : "", details};
        ok = (found.category && found.framework_op && (details || !metadata)) || error_memory(err);
        *names = ok ? found : (HloNames){0};
    }
    arena_free(&scratch);
    return ok;
}

static bool visit_name(void *context, Bytes name, Error *err) {
    Search *search = context;
    (void)err;
    search->found = map_get(search->wanted, hash_bytes(name.data, name.size));
    return true;
}

static bool visit_instruction(void *context, Bytes bytes, Error *err) {
    Search *search = context;
    search->found = MAP_MISSING;
    if (!hlo_for_each(search, bytes, INSTRUCTION_NAME, visit_name, err))
        return false;
    if (search->found == MAP_MISSING || search->names[search->found].category)
        return true;
    return hlo_read_names(bytes, search->frames, search->arena, &search->names[search->found], err);
}

static bool visit_computation(void *context, Bytes computation, Error *err) {
    Search *search = context;
    return hlo_for_each(search, computation, COMPUTATION_INSTRUCTION, visit_instruction, err);
}

static bool visit_frames(void *context, Bytes bytes, Error *err) {
    Search *search = context;
    search->frames = unpack_message(&search->frames_arena, &contrail__hlo_stack_frames__descriptor, bytes, 0, err);
    return search->frames != NULL;
}

static bool visit_module(void *context, Bytes module, Error *err) {
    Search *search = context;
    return hlo_for_each(search, module, MODULE_STACK_FRAMES, visit_frames, err) &&
           hlo_for_each(search, module, MODULE_COMPUTATION, visit_computation, err);
}

bool hlo_find_names(Bytes program, const Map *wanted, Arena *arena, HloNames *names, Error *err) {
    Search search = {.wanted = wanted, .arena = arena, .names = names};
    bool ok = hlo_for_each(&search, program, PROGRAM_MODULE, visit_module, err);
    arena_free(&search.frames_arena);
    return ok;
}
