/* XProf's PreprocessResult in protobuf's JSON, which leaves out what is 0 or empty. */
#include <stdlib.h>

#include "analyzer/base/sort.h"
#include "analyzer/base/text.h"
#include "http/plugin/memory_viewer.h"

/* Buffers below this size share one bar. */
enum { SMALL_BYTES = 16384 };

/* A bar of the chart at the peak. */
typedef struct {
    int64_t size_bytes;
    uint32_t number;
    size_t begin, end; /* Its JSON. */
} Bar;

typedef struct {
    MemoryViewer *viewer;
    ProgramMemory *memory;
    Reply *reply;
    Buffer *out;
    ARRAY(const char *) sources; /* The JSON of each of the lines. */
    ARRAY(Bar) bars;
    Buffer bar_text, scratch;
} Output;

/* ---- Fields. Each ends with a comma, which end_with replaces. ---- */

static void end_with(Buffer *out, char bracket) {
    out->size -= out->size && out->data[out->size - 1] == ',';
    buffer_append(out, (char[]){bracket, ','}, 2);
}

/* Exactly: a fraction of a power of two ends. It is several times as quick as printing a double. */
static void put_mib(Buffer *out, int64_t bytes) {
    enum { BITS = 20, MASK = (1 << BITS) - 1 };
    char digits[BITS + 2] = ".";
    size_t count = bytes & MASK ? 1 : 0;
    buffer_int(out, bytes >> BITS);
    for (int64_t rest = bytes & MASK; rest; rest = rest * 10 & MASK)
        digits[count++] = (char)('0' + (rest * 10 >> BITS));
    digits[count++] = ',';
    buffer_append(out, digits, count);
}

#define KEY(name) "\"" name "\":"

static ALWAYS_INLINE void mib_field(Buffer *out, const char *key, int64_t bytes) {
    if (!bytes)
        return;
    buffer_puts(out, key);
    put_mib(out, bytes);
}

static ALWAYS_INLINE void number_field(Buffer *out, const char *key, int64_t value) {
    if (!value)
        return;
    buffer_puts(out, key);
    buffer_int(out, value);
    buffer_putc(out, ',');
}

static ALWAYS_INLINE void text_field(Buffer *out, const char *key, const char *text) {
    out->failed |= !text;
    if (!text || !*text)
        return;
    buffer_puts(out, key);
    buffer_json_string(out, text);
    buffer_putc(out, ',');
}

static void put_quoted(Buffer *out, int64_t value, char after) {
    buffer_putc(out, '"');
    buffer_int(out, value);
    buffer_append(out, (char[]){'"', after}, 2);
}

/* Moves the scratch text to a field. */
static void scratch_field(Output *output, Buffer *out, const char *key) {
    const char *text = buffer_text(&output->scratch);
    text_field(out, key, output->scratch.failed ? NULL : text);
    output->scratch.size = 0;
}

static bool add_source(Output *output, HloLine line, Error *err) {
    Buffer json = {0};
    const char *colon = strrchr(line.source, ':');
    if (colon) {
        buffer_puts(&json, KEY("sourceInfo") "{");
        buffer_append(&output->scratch, line.source, (size_t)(colon - line.source));
        scratch_field(output, &json, KEY("fileName"));
        number_field(&json, KEY("lineNumber"), strtol(colon + 1, NULL, 10));
        size_t size = strlen(line.stack);
        buffer_append(&output->scratch, line.stack, size - (size && line.stack[size - 1] == '\n'));
        scratch_field(output, &json, KEY("stackFrame"));
        end_with(&json, '}');
    }
    const char *text = json.failed ? NULL : arena_copy_n(&output->memory->lines.arena, json.data, json.size);
    buffer_free(&json);
    return (text || error_memory(err)) && array_push(&output->sources, text, err);
}

/* Writes the fields that a bar and a block both have. */
static bool put_origin(Output *output, Buffer *out, const HloValue *value, HloOrigin *origin, Error *err) {
    HloLines *lines = &output->memory->lines;
    if (!hlo_lines_find(lines, value->instruction, origin, err) ||
        (origin->line == output->sources.count && !add_source(output, lines->all.items[origin->line], err)))
        return false;
    number_field(out, KEY("logicalBufferId"), value->id);
    text_field(out, KEY("shapeString"), hlo_value_shape(&output->memory->assignment, value));
    text_field(out, KEY("tfOpName"), origin->op_name);
    buffer_puts(out, output->sources.items[origin->line]);
    return true;
}

/* A flush may take the comma that end_with would replace, so it comes only before an item. */
static bool begin_item(Output *output, Error *err) {
    bool ok = reply_flush(output->reply, err);
    buffer_putc(output->out, '{');
    return ok;
}

/* ---- The curve. XProf gives the level before each event, and then the last. ---- */

static bool put_levels(Output *output, const char *key, bool is_padded, Error *err) {
    const HloUsage *usage = &output->memory->usage;
    buffer_puts(output->out, key);
    put_mib(output->out, usage->held_bytes);
    for (size_t i = 0; i < usage->heap.levels.count; i++) {
        HloLevel level = usage->heap.levels.items[i];
        if (!reply_flush(output->reply, err))
            return false;
        put_mib(output->out, usage->held_bytes + (is_padded ? level.bytes : level.unpadded_bytes));
    }
    end_with(output->out, ']');
    return true;
}

static bool put_curve(Output *output, Error *err) {
    const HloHeap *heap = &output->memory->usage.heap;
    const HloAssignment *assignment = &output->memory->assignment;
    Buffer *out = output->out;
    if (!put_levels(output, KEY("heapSizes") "[", true, err) ||
        !put_levels(output, KEY("unpaddedHeapSizes") "[", false, err))
        return false;
    buffer_puts(out, KEY("hloInstructionNames") "[");
    for (size_t i = 0; i < heap->levels.count; i++) {
        if (!reply_flush(output->reply, err))
            return false;
        buffer_json_string(out, heap->events[i].instruction_name);
        buffer_putc(out, ',');
    }
    buffer_puts(out, "\"\"]," KEY("logicalBufferSpans") "{");
    for (size_t i = 0; i < assignment->values.count; i++) {
        ValueSpan span = output->viewer->spans[i];
        if (!span.exists)
            continue;
        if (!reply_flush(output->reply, err))
            return false;
        put_quoted(out, assignment->values.items[i].id, ':');
        buffer_putc(out, '{');
        number_field(out, KEY("start"), span.first);
        number_field(out, KEY("limit"), span.xprof_last);
        end_with(out, '}');
    }
    end_with(out, '}');
    return true;
}

/* ---- The bars ---- */

static const char *const kinds[HLO_KIND_COUNT] = {"Parameter", "Output", "Constant", "Temporary"};

static const HloValue *assigned_value(const HloAssignment *assignment, size_t place) {
    return &assignment->values.items[assignment->assigned.items[place].value];
}

/* XProf names a whole allocation by the first of its largest values. */
static const HloValue *first_largest(const HloAssignment *assignment, const HloAllocation *allocation) {
    const HloValue *largest = assigned_value(assignment, allocation->first);
    for (size_t i = allocation->first; i < allocation->first + allocation->count; i++)
        largest =
            assigned_value(assignment, i)->size_bytes > largest->size_bytes ? assigned_value(assignment, i) : largest;
    return largest;
}

static bool put_bar_of(Output *output, const HloValue *value, int64_t size_bytes, Error *err) {
    HloAssignment *assignment = &output->memory->assignment;
    Buffer *out = &output->bar_text, *scratch = &output->scratch;
    HloOrigin origin;
    if (!put_origin(output, out, value, &origin, err))
        return false;
    const char *shape = hlo_value_shape(assignment, value);
    const char *const label[] = {value->instruction->name, ": ", shape ? shape : "", " # ", origin.op_name};
    for (size_t i = 0; i < COUNT_OF(label); i++)
        buffer_puts(scratch, label[i]);
    scratch_field(output, out, KEY("label"));
    hlo_print_value_name(scratch, value);
    scratch_field(output, out, KEY("instructionName"));
    mib_field(out, KEY("unpaddedShapeMib"), min_i64(value->unpadded_bytes, size_bytes));
    text_field(out, KEY("groupName"), kinds[hlo_value_allocation(assignment, value)->kind]);
    text_field(out, KEY("opCode"), value->instruction->opcode);
    return true;
}

/* Without a value, it is the bar of the small ones. */
static bool add_bar(Output *output, const HloValue *value, int64_t size_bytes, Error *err) {
    Buffer *out = &output->bar_text;
    Bar bar = {size_bytes, (uint32_t)output->bars.count, out->size, 0};
    buffer_puts(out, "{" KEY("numbered"));
    buffer_uint(out, bar.number);
    buffer_putc(out, ',');
    mib_field(out, KEY("logicalBufferSizeMib"), size_bytes);
    if (!value)
        buffer_printf(out, KEY("label") "\"small (\\u003c%d bytes)\"," KEY("logicalBufferId") "-1", SMALL_BYTES);
    else if (!put_bar_of(output, value, size_bytes, err))
        return false;
    end_with(out, '}');
    bar.end = out->size;
    return (!out->failed || error_memory(err)) && array_push(&output->bars, bar, err);
}

static bool find_bars(Output *output, Error *err) {
    const HloUsage *usage = &output->memory->usage;
    const HloAssignment *assignment = &output->memory->assignment;
    int64_t small_bytes = 0;
    for (size_t i = 0; i < usage->alive.count; i++) {
        const HloBuffer *buffer = &usage->alive.items[i];
        const HloAllocation *allocation = hlo_value_allocation(assignment, buffer->value);
        bool is_whole = allocation->kind != HLO_TEMPORARY;
        if (is_whole && usage->space) /* XProf charts these in the main memory alone. */
            continue;
        const HloValue *value = is_whole ? first_largest(assignment, allocation) : buffer->value;
        int64_t size_bytes = is_whole || buffer->has_lifetime ? value->size_bytes : buffer->size_bytes;
        if (size_bytes < SMALL_BYTES)
            small_bytes += size_bytes;
        else if (!add_bar(output, value, size_bytes, err))
            return false;
    }
    return !small_bytes || add_bar(output, NULL, small_bytes, err);
}

static bool put_bar_list(Output *output, const char *key, Error *err) {
    buffer_puts(output->out, key);
    for (size_t i = 0; i < output->bars.count; i++) {
        const Bar *bar = &output->bars.items[i];
        if (!reply_flush(output->reply, err))
            return false;
        buffer_append(output->out, output->bar_text.data + bar->begin, bar->end - bar->begin);
    }
    end_with(output->out, ']');
    return true;
}

static bool is_larger(const Bar *a, const Bar *b) { return a->size_bytes > b->size_bytes; }
DEFINE_SORT(sort_bars, Bar, is_larger)

static bool put_bars(Output *output, Error *err) {
    Buffer *out = output->out;
    size_t count = output->bars.count;
    uint32_t *ranks = arena_new(&output->memory->lines.arena, uint32_t, count);
    if (!(ranks || error_memory(err)) || !put_bar_list(output, KEY("maxHeap") "[", err) ||
        !sort_bars(output->bars.items, count, err) || !put_bar_list(output, KEY("maxHeapBySize") "[", err))
        return false;
    buffer_puts(out, KEY("bySizeToMaxHeap") "[");
    for (uint32_t rank = 0; rank < count; rank++) {
        ranks[output->bars.items[rank].number] = rank;
        buffer_uint(out, output->bars.items[rank].number);
        buffer_putc(out, ',');
    }
    end_with(out, ']');
    buffer_puts(out, KEY("maxHeapToBySize") "[");
    for (size_t i = 0; i < count; i++) {
        buffer_uint(out, ranks[i]);
        buffer_putc(out, ',');
    }
    end_with(out, ']');
    return true;
}

/* ---- Allocations ---- */

static void id_field(Buffer *out, int64_t id) {
    if (!id)
        return;
    buffer_puts(out, KEY("id"));
    put_quoted(out, id, ',');
}

static bool put_assigned(Output *output, const HloAllocation *allocation, Error *err) {
    HloAssignment *assignment = &output->memory->assignment;
    Buffer *out = output->out;
    const char *common = hlo_value_shape(assignment, assigned_value(assignment, allocation->first));
    buffer_puts(out, KEY("logicalBuffers") "[");
    for (size_t i = allocation->first; i < allocation->first + allocation->count; i++) {
        const HloValue *value = assigned_value(assignment, i);
        const char *shape = hlo_value_shape(assignment, value);
        common = common && shape && text_equal(common, shape) ? common : "";
        if (!begin_item(output, err))
            return false;
        id_field(out, value->id);
        text_field(out, KEY("shape"), shape);
        mib_field(out, KEY("sizeMib"), assignment->assigned.items[i].size_bytes);
        text_field(out, KEY("hloName"), value->instruction->name);
        for (size_t k = 0; k < value->index_length; k++) {
            buffer_puts(out, k ? "" : KEY("shapeIndex") "[");
            put_quoted(out, value->index[k], k + 1 < value->index_length ? ',' : ']');
        }
        end_with(out, '}');
    }
    end_with(out, ']');
    text_field(out, KEY("commonShape"), common);
    return true;
}

static bool put_whole(Output *output, const HloAllocation *allocation, Error *err) {
    Buffer *out = output->out;
    if (!begin_item(output, err))
        return false;
    id_field(out, allocation->id);
    mib_field(out, KEY("sizeMib"), allocation->size_bytes);
    if (allocation->kind != HLO_CONSTANT || !allocation->is_tuple) {
        buffer_puts(out, KEY("attributes") "[");
        buffer_puts(out, allocation->kind == HLO_PARAMETER ? "\"entry computation parameter\"," : "");
        buffer_puts(out, allocation->is_output ? "\"may-be live out\"," : "");
        buffer_puts(out, allocation->is_tuple ? "" : "\"reusable\",");
        end_with(out, ']');
    }
    if (allocation->count && !put_assigned(output, allocation, err))
        return false;
    end_with(out, '}');
    return true;
}

static bool put_allocations(Output *output, Error *err) {
    const HloAssignment *assignment = &output->memory->assignment;
    Buffer *out = output->out;
    int64_t parameter_bytes = 0, output_bytes = 0, single_use_bytes = 0, whole_bytes = 0, whole_count = 0;
    for (size_t i = 0; i < assignment->allocations.count; i++) {
        const HloAllocation *allocation = &assignment->allocations.items[i];
        if (allocation->space != output->memory->usage.space)
            continue;
        parameter_bytes += allocation->kind == HLO_PARAMETER ? allocation->size_bytes : 0;
        output_bytes += allocation->is_output ? allocation->size_bytes : 0;
        single_use_bytes += allocation->is_thread_local || allocation->is_tuple ? allocation->size_bytes : 0;
        if (allocation->is_thread_local || allocation->kind == HLO_TEMPORARY)
            continue;
        whole_bytes += allocation->size_bytes;
        buffer_puts(out, whole_count++ ? "" : KEY("indefiniteLifetimes") "[");
        if (!put_whole(output, allocation, err))
            return false;
    }
    if (whole_count)
        end_with(out, ']');
    mib_field(out, KEY("entryComputationParametersMib"), parameter_bytes);
    mib_field(out, KEY("maybeLiveOutMib"), output_bytes);
    mib_field(out, KEY("nonReusableMib"), single_use_bytes);
    mib_field(out, KEY("indefiniteBufferAllocationMib"), whole_bytes);
    return true;
}

/* ---- The blocks of the heap's picture ---- */

static bool put_block(Output *output, uint32_t place, int64_t base_bytes, Error *err) {
    const HloValue *value = &output->memory->assignment.values.items[place];
    Buffer *out = output->out;
    HloOrigin origin;
    if (!begin_item(output, err) || !put_origin(output, out, value, &origin, err))
        return false;
    buffer_puts(out, KEY("category") "\"Temporary\",");
    hlo_print_value_name(&output->scratch, value);
    scratch_field(output, out, KEY("name"));
    number_field(out, KEY("size"), value->size_bytes);
    number_field(out, KEY("unpaddedSize"), value->unpadded_bytes);
    number_field(out, KEY("offset"), base_bytes + value->offset_bytes);
    number_field(out, KEY("startStep"), output->viewer->spans[place].first);
    number_field(out, KEY("endStep"), output->viewer->spans[place].xprof_last);
    text_field(out, KEY("color"), memory_viewer_colour(value));
    end_with(out, '}');
    return true;
}

static bool put_blocks(Output *output, Error *err) {
    const HloAssignment *assignment = &output->memory->assignment;
    Buffer *out = output->out;
    int64_t base_bytes = 0;
    buffer_puts(out, KEY("bufferBlocks") "[");
    for (size_t i = 0; i < assignment->allocations.count; i++) {
        const HloAllocation *allocation = &assignment->allocations.items[i];
        if (!memory_viewer_draws(output->viewer, allocation))
            continue;
        buffer_puts(out,
                    "{\"logicalBufferId\":-1,\"name\":\"Temporary\",\"category\":\"Temporary\",\"color\":\"#ffffff\",");
        number_field(out, KEY("offset"), base_bytes);
        number_field(out, KEY("size"), allocation->size_bytes);
        number_field(out, KEY("endStep"), (int64_t)output->memory->usage.heap.levels.count);
        end_with(out, '}');
        for (size_t k = allocation->first; k < allocation->first + allocation->count; k++) {
            uint32_t place = assignment->assigned.items[k].value;
            if (output->viewer->spans[place].exists && !put_block(output, place, base_bytes, err))
                return false;
        }
        base_bytes += allocation->size_bytes;
    }
    end_with(out, ']');
    return true;
}

/* ---- The answer ---- */

static bool put_result(Output *output, Error *err) {
    const HloModule *module = &output->memory->module;
    const HloUsage *usage = &output->memory->usage;
    Buffer *out = output->out;
    Scratch scratch;
    if (!program_find_scratch(module, usage->space, &scratch, err) || !find_bars(output, err))
        return false;
    buffer_putc(out, '{');
    if ((output->bars.count && !put_bars(output, err)) || !put_allocations(output, err) ||
        (usage->heap.events && !(put_curve(output, err) && put_blocks(output, err))))
        return false;
    text_field(out, KEY("moduleName"), module->name);
    text_field(out, KEY("entryComputationName"), module->header->entry_computation_name);
    mib_field(out, KEY("peakHeapMib"), usage->peak_bytes);
    mib_field(out, KEY("peakUnpaddedHeapMib"), usage->held_bytes + usage->heap.peak.unpadded_bytes);
    number_field(out, KEY("peakHeapSizePosition"), (int64_t)usage->heap.peak_position);
    mib_field(out, KEY("totalBufferAllocationMib"), usage->allocated_bytes);
    mib_field(out, KEY("maxScopedVmemAllocationMib"), scratch.size_bytes);
    text_field(out, KEY("maxScopedVmemInstructionName"), scratch.instruction ? scratch.instruction->name : "");
    end_with(out, '}');
    out->size -= !out->failed;
    return true;
}

bool memory_viewer_write_json(MemoryViewer *viewer, Reply *reply, Error *err) {
    Output output = {viewer, &viewer->memory, reply, .out = reply_body(reply)};
    bool ok = put_result(&output, err);
    array_free(&output.sources);
    array_free(&output.bars);
    buffer_free(&output.bar_text);
    buffer_free(&output.scratch);
    return ok;
}
