#include "analyzer/hlo/module.h"

#include <inttypes.h>

#include "analyzer/base/text.h"
#include "analyzer/base/unpack.h"
#include "analyzer/hlo/module_order.h"
#include "analyzer/hlo/walk.h"

/* ---- Unpacking ---- */

/* protobuf-c recurses without a limit. What does not parse is left for it to refuse. */
static bool is_too_deep(const ProtobufCMessageDescriptor *descriptor, Bytes message, int levels_left) {
    if (message.size < 2 * (size_t)levels_left) /* A level takes at least a tag and a length. */
        return false;
    for (WireField field; levels_left && message.size && wire_next(&message, &field);) {
        const ProtobufCFieldDescriptor *known =
            wire_payload_size(&field) ? protobuf_c_message_descriptor_get_field(descriptor, (unsigned)(field.tag >> 3))
                                      : NULL;
        if (known && known->type == PROTOBUF_C_TYPE_MESSAGE &&
            is_too_deep(known->descriptor, wire_bytes(&field), levels_left - 1))
            return true;
    }
    return !levels_left;
}

void *hlo_unpack(Arena *arena, const ProtobufCMessageDescriptor *descriptor, Bytes bytes, Error *err) {
    if (is_too_deep(descriptor, bytes, MOST_MESSAGE_DEPTH)) {
        error_set(err, ERROR_LIMIT, "nests a shape or a value past the limit of %d levels", MOST_MESSAGE_DEPTH);
        return NULL;
    }
    void *message = unpack_message_within(arena, descriptor, bytes, 64 * bytes.size + (64 << 10), err);
    if (!message && err->kind == ERROR_MALFORMED)
        error_set(err, ERROR_MALFORMED, "is damaged: a message (%s) does not parse", descriptor->short_name);
    return message;
}

/* ---- Reading ---- */

typedef enum { EDGE_OPERAND, EDGE_CONTROL, EDGE_CALL } EdgeKind;

typedef struct {
    uint32_t from; /* An instruction's place. */
    EdgeKind kind;
    uint64_t id;
} Edge;

typedef struct {
    HloModule *module;
    ARRAY(Edge) edges; /* By instruction. */
    ARRAY(uint64_t) root_ids;
    ARRAY(const void *) shared; /* Opcodes and shapes, found by the hash of their bytes. */
    Map opcodes, shapes, computation_by_id;
    ByteArray header;
} Loader;

static bool damaged(Error *err) { return error_set(err, ERROR_MALFORMED, "is damaged: its bytes are no XLA program"); }

static const void *share(Loader *loader, Map *known, Bytes bytes, Error *err) {
    uint64_t key = hash_bytes(bytes.data, bytes.size);
    uint32_t place = map_get(known, key);
    if (place != MAP_MISSING)
        return loader->shared.items[place];
    Arena *arena = &loader->module->arena;
    bool is_shape = known == &loader->shapes;
    const void *item =
        is_shape ? hlo_unpack(arena, &xla__shape__descriptor, bytes, err) : text_clean_copy(arena, bytes);
    bool ok = (item || (!is_shape && error_memory(err))) && map_put(known, key, (uint32_t)loader->shared.count, err) &&
              array_push(&loader->shared, item, err);
    return ok ? item : NULL;
}

static bool add_edges(Loader *loader, EdgeKind kind, const WireField *field, size_t *count, Error *err) {
    Edge edge = {(uint32_t)loader->module->instructions.count, kind, field->value};
    if ((field->tag & 7) != WIRE_BYTES) {
        ++*count;
        return array_push(&loader->edges, edge, err);
    }
    for (const uint8_t *at = field->data, *end = at + field->value; at < end; ++*count) {
        at = wire_varint(at, &edge.id);
        if (!(at <= end || damaged(err)) || !array_push(&loader->edges, edge, err))
            return false;
    }
    return true;
}

static bool read_instruction(Loader *loader, Bytes bytes, Error *err) {
    HloModule *module = loader->module;
    HloInstruction instruction = {.bytes = bytes};
    Bytes name = text_bytes(""), opcode = name, shape = name;
    bool ok = true;
    for (WireField field; ok && bytes.size;) {
        if (!wire_next(&bytes, &field))
            return damaged(err);
        if (field.tag == WIRE_TAG(INSTRUCTION_NAME, WIRE_BYTES))
            name = wire_bytes(&field);
        else if (field.tag == WIRE_TAG(INSTRUCTION_OPCODE, WIRE_BYTES))
            opcode = wire_bytes(&field);
        else if (field.tag == WIRE_TAG(INSTRUCTION_SHAPE, WIRE_BYTES))
            shape = wire_bytes(&field);
        else if (field.tag == WIRE_TAG(INSTRUCTION_ID, WIRE_VARINT))
            instruction.id = (int64_t)field.value;
        else if (field.tag >> 3 == INSTRUCTION_OPERANDS)
            ok = add_edges(loader, EDGE_OPERAND, &field, &instruction.operands.count, err);
        else if (field.tag >> 3 == INSTRUCTION_CONTROLS)
            ok = add_edges(loader, EDGE_CONTROL, &field, &instruction.control_predecessors.count, err);
        else if (field.tag >> 3 == INSTRUCTION_CALLS)
            ok = add_edges(loader, EDGE_CALL, &field, &instruction.callee_count, err);
    }
    if (!ok || !(opcode.size || error_set(err, ERROR_MALFORMED, "is damaged: an instruction has no opcode")))
        return false;
    instruction.name = text_clean_copy(&module->arena, name);
    instruction.opcode = instruction.name || error_memory(err) ? share(loader, &loader->opcodes, opcode, err) : NULL;
    instruction.shape = instruction.opcode ? share(loader, &loader->shapes, shape, err) : NULL;
    return instruction.shape && array_push(&module->instructions, instruction, err);
}

static bool read_computation(Loader *loader, Bytes bytes, Error *err) {
    HloModule *module = loader->module;
    HloComputation computation = {.bytes = bytes};
    Bytes name = text_bytes("");
    uint64_t root_id = 0;
    for (WireField field; bytes.size;) {
        if (!wire_next(&bytes, &field))
            return damaged(err);
        if (field.tag == WIRE_TAG(COMPUTATION_NAME, WIRE_BYTES))
            name = wire_bytes(&field);
        else if (field.tag == WIRE_TAG(COMPUTATION_ID, WIRE_VARINT))
            computation.id = (int64_t)field.value;
        else if (field.tag == WIRE_TAG(COMPUTATION_ROOT, WIRE_VARINT))
            root_id = field.value;
        else if (field.tag == WIRE_TAG(COMPUTATION_INSTRUCTION, WIRE_BYTES) && ++computation.count &&
                 !read_instruction(loader, wire_bytes(&field), err))
            return false;
    }
    computation.name = text_clean_copy(&module->arena, name);
    return (computation.name || error_memory(err)) && array_push(&loader->root_ids, root_id, err) &&
           map_put(&loader->computation_by_id, (uint64_t)computation.id, (uint32_t)module->computations.count, err) &&
           array_push(&module->computations, computation, err);
}

static bool read_module(Loader *loader, Bytes bytes, Error *err) {
    HloModule *module = loader->module;
    while (bytes.size) {
        const uint8_t *start = bytes.data;
        WireField field;
        if (!wire_next(&bytes, &field))
            return damaged(err);
        if (field.tag == WIRE_TAG(MODULE_STACK_FRAMES, WIRE_BYTES) &&
            !(module->frames =
                  hlo_unpack(&module->arena, &contrail__hlo_stack_frames__descriptor, wire_bytes(&field), err)))
            return false;
        if (!(field.tag == WIRE_TAG(MODULE_COMPUTATION, WIRE_BYTES)
                  ? read_computation(loader, wire_bytes(&field), err)
                  : array_append(&loader->header, start, (size_t)(bytes.data - start), err)))
            return false;
    }
    return true;
}

static bool read_program(Loader *loader, Bytes bytes, Error *err) {
    HloModule *module = loader->module;
    for (WireField field; bytes.size;) {
        if (!wire_next(&bytes, &field))
            return error_set(err, ERROR_MALFORMED, "is damaged or cut off: its bytes are no whole XLA program");
        if (field.tag == WIRE_TAG(PROGRAM_BUFFERS, WIRE_BYTES))
            module->buffer_assignment = wire_bytes(&field);
        else if (field.tag == WIRE_TAG(PROGRAM_MODULE, WIRE_BYTES) && !read_module(loader, wire_bytes(&field), err))
            return false;
    }
    if (!module->instructions.count)
        return error_set(err, ERROR_MALFORMED, "is damaged or empty: it has no instruction");
    if (!array_reserve(&loader->header, loader->header.count + WIRE_SLACK, err))
        return false;
    memset(loader->header.items + loader->header.count, 0, WIRE_SLACK);
    Bytes header = {loader->header.items, loader->header.count};
    module->header = hlo_unpack(&module->arena, &xla__module__descriptor, header, err);
    module->name = module->header ? text_clean_copy(&module->arena, text_bytes(module->header->name)) : NULL;
    return module->name || (module->header && error_memory(err));
}

/* ---- Linking ---- */

/* Recent XLA puts the computation's id in the upper half of an instruction's, and may refer to it by either form. */
static bool note_ids(HloModule *module, size_t place, Map *local, Error *err) {
    const HloInstruction *instruction = &module->instructions.items[place];
    uint64_t id = (uint64_t)instruction->id;
    return map_put(local, id, (uint32_t)place, err) &&
           (map_get(local, (uint32_t)id) != MAP_MISSING || map_put(local, (uint32_t)id, (uint32_t)place, err)) &&
           map_put(&module->by_id, id, (uint32_t)place, err) &&
           map_put(&module->by_name, hash_text(instruction->name), (uint32_t)place, err);
}

static HloInstruction *find_local(const HloModule *module, const Map *local, uint64_t id) {
    uint32_t place = map_get(local, id);
    place = place == MAP_MISSING ? map_get(local, (uint32_t)id) : place;
    return place == MAP_MISSING ? NULL : &module->instructions.items[place];
}

static bool make_room(Arena *arena, HloInstructions *list) {
    size_t count = list->count;
    *list = (HloInstructions){count ? arena_new(arena, const HloInstruction *, count) : NULL, 0};
    return !count || list->items;
}

static bool make_edge_room(Arena *arena, HloInstruction *instruction) {
    size_t count = instruction->callee_count;
    instruction->callees = count ? arena_new(arena, const HloComputation *, count) : NULL;
    instruction->callee_count = 0;
    return (!count || instruction->callees) && make_room(arena, &instruction->operands) &&
           make_room(arena, &instruction->control_predecessors);
}

/* Also counts users and callers. */
static bool link_edge(const Loader *loader, const Map *local, Edge edge, Error *err) {
    const HloModule *module = loader->module;
    array_exists(module->instructions.items);
    HloInstruction *from = &module->instructions.items[edge.from];
    HloInstruction *input = edge.kind == EDGE_CALL ? NULL : find_local(module, local, edge.id);
    uint32_t callee = edge.kind == EDGE_CALL ? map_get(&loader->computation_by_id, edge.id) : MAP_MISSING;
    if (input) {
        HloInstructions *list = edge.kind == EDGE_OPERAND ? &from->operands : &from->control_predecessors;
        list->items[list->count++] = input;
        input->users.count += edge.kind == EDGE_OPERAND;
    } else if (callee != MAP_MISSING) {
        HloComputation *computation = &module->computations.items[callee];
        from->callees[from->callee_count++] = computation;
        computation->callers.count++;
        computation->is_fused |= text_equal(from->opcode, "fusion");
    } else {
        return error_set(err, ERROR_MALFORMED, "is damaged: %.200s refers to the %s %" PRIu64 ", which is not there",
                         from->name, edge.kind == EDGE_CALL ? "computation" : "instruction", edge.id);
    }
    return true;
}

static bool link_computation(Loader *loader, size_t index, size_t first, size_t *next_edge, Error *err) {
    HloModule *module = loader->module;
    HloComputation *computation = &module->computations.items[index];
    size_t end = first + computation->count;
    Map local = {0};
    bool ok = map_reserve(&local, computation->count, err);
    computation->instructions = module->instructions.items + first;
    for (size_t i = first; ok && i < end; i++) {
        module->instructions.items[i].parent = computation;
        ok = note_ids(module, i, &local, err) &&
             (make_edge_room(&module->arena, &module->instructions.items[i]) || error_memory(err));
    }
    for (; ok && *next_edge < loader->edges.count && loader->edges.items[*next_edge].from < end; ++*next_edge)
        ok = link_edge(loader, &local, loader->edges.items[*next_edge], err);
    computation->root = find_local(module, &local, loader->root_ids.items[index]);
    map_free(&local);
    return ok && (computation->root ||
                  error_set(err, ERROR_MALFORMED, "is damaged: the computation %.200s has no root", computation->name));
}

static void add_once(HloInstructions *list, const HloInstruction *instruction) {
    if (list->items && (!list->count || list->items[list->count - 1] != instruction))
        list->items[list->count++] = instruction;
}

static bool link_backwards(HloModule *module, Error *err) {
    HloInstruction *instructions = module->instructions.items;
    HloComputation *computations = module->computations.items;
    bool ok = true;
    for (size_t i = 0; ok && i < module->instructions.count; i++)
        ok = make_room(&module->arena, &instructions[i].users);
    for (size_t i = 0; ok && i < module->computations.count; i++)
        ok = make_room(&module->arena, &computations[i].callers);
    for (const HloInstruction *user = instructions; ok && user < instructions + module->instructions.count; user++) {
        for (size_t i = 0; i < user->operands.count; i++)
            add_once(&instructions[hlo_place(module, user->operands.items[i])].users, user);
        for (size_t i = 0; i < user->callee_count; i++)
            add_once(&computations[hlo_computation_place(module, user->callees[i])].callers, user);
    }
    return ok || error_memory(err);
}

static bool link_module(Loader *loader, Error *err) {
    HloModule *module = loader->module;
    if (!map_reserve(&module->by_id, module->instructions.count, err) ||
        !map_reserve(&module->by_name, module->instructions.count, err))
        return false;
    for (size_t i = 0, first = 0, edge = 0; i < module->computations.count; i++) {
        if (!link_computation(loader, i, first, &edge, err))
            return false;
        first += module->computations.items[i].count;
    }
    uint32_t entry = map_get(&loader->computation_by_id, (uint64_t)module->header->entry_computation_id);
    if (entry == MAP_MISSING)
        return error_set(err, ERROR_MALFORMED, "is damaged: it has no entry computation");
    module->entry = &module->computations.items[entry];
    return link_backwards(module, err);
}

bool hlo_module_load(HloModule *module, Bytes proto, Error *err) {
    Loader loader = {.module = module};
    module->proto = proto;
    bool ok = read_program(&loader, proto, err) && link_module(&loader, err) && hlo_module_order(module, err);
    array_free(&loader.edges);
    array_free(&loader.root_ids);
    array_free(&loader.shared);
    array_free(&loader.header);
    map_free(&loader.opcodes);
    map_free(&loader.shapes);
    map_free(&loader.computation_by_id);
    return ok;
}

void hlo_module_free(HloModule *module) {
    array_free(&module->computations);
    array_free(&module->instructions);
    array_free(&module->owned);
    map_free(&module->by_name);
    map_free(&module->by_id);
    arena_free(&module->arena);
    *module = (HloModule){0};
}

/* ---- Finding ---- */

const HloInstruction *hlo_find_instruction(const HloModule *module, const char *name) {
    uint32_t place = map_get(&module->by_name, hash_text(name + (*name == '%')));
    return place == MAP_MISSING ? NULL : &module->instructions.items[place];
}

const HloInstruction *hlo_instruction_of_id(const HloModule *module, int64_t id) {
    uint32_t place = map_get(&module->by_id, (uint64_t)id);
    return place == MAP_MISSING ? NULL : &module->instructions.items[place];
}

const HloComputation *hlo_find_computation(const HloModule *module, const char *name) {
    for (size_t i = 0; i < module->computations.count; i++)
        if (text_equal(module->computations.items[i].name, name + (*name == '%')))
            return &module->computations.items[i];
    return NULL;
}
