#include "analyzer/hlo/fusions.h"

#include "analyzer/base/text.h"
#include "analyzer/base/unpack.h"
#include "analyzer/hlo/names.h"
#include "analyzer/hlo/walk.h"

/* ---- Finding ---- */

static bool note_instruction(void *context, Bytes instruction, Error *err) {
    HloFusions *fusions = context;
    Bytes name = text_bytes("");
    uint64_t called_id = 0;
    while (instruction.size) {
        WireField field;
        if (!hlo_next_field(&instruction, &field, err))
            return false;
        if (field.tag == WIRE_TAG(INSTRUCTION_NAME, WIRE_BYTES))
            name = wire_bytes(&field);
        else if (field.tag == WIRE_TAG(INSTRUCTION_OPCODE, WIRE_BYTES) && !text_is(wire_bytes(&field), "fusion"))
            return true;
        else if (field.tag == WIRE_TAG(INSTRUCTION_CALLS, WIRE_VARINT))
            called_id = field.value;
        else if (field.tag == WIRE_TAG(INSTRUCTION_CALLS, WIRE_BYTES) && field.value)
            wire_varint(field.data, &called_id);
    }
    return map_put(&fusions->call_by_name, hash_bytes(name.data, name.size), (uint32_t)fusions->called_ids.count,
                   err) &&
           array_push(&fusions->called_ids, called_id, err);
}

static bool note_computation(void *context, Bytes computation, Error *err) {
    HloFusions *fusions = context;
    uint64_t id = 0;
    for (Bytes rest = computation; rest.size;) {
        WireField field;
        if (!hlo_next_field(&rest, &field, err) || (field.tag == WIRE_TAG(COMPUTATION_INSTRUCTION, WIRE_BYTES) &&
                                                    !note_instruction(fusions, wire_bytes(&field), err)))
            return false;
        id = field.tag == WIRE_TAG(COMPUTATION_ID, WIRE_VARINT) ? field.value : id;
    }
    return map_put(&fusions->computation_by_id, id, (uint32_t)fusions->computations.count, err) &&
           array_push(&fusions->computations, computation, err);
}

static bool note_module(void *context, Bytes module, Error *err) {
    return hlo_for_each(context, module, MODULE_COMPUTATION, note_computation, err);
}

bool hlo_fusions_find(HloFusions *fusions, Bytes program, Error *err) {
    return hlo_for_each(fusions, program, PROGRAM_MODULE, note_module, err);
}

void hlo_fusions_free(HloFusions *fusions) {
    array_free(&fusions->computations);
    array_free(&fusions->called_ids);
    map_free(&fusions->computation_by_id);
    map_free(&fusions->call_by_name);
}

/* ---- Listing ---- */

typedef struct {
    const HloFusions *fusions;
    InnerOps *inner;
    uint32_t parent;
    int depth;
    Map *entered; /* The computations listed so far. Only a damaged program calls one twice. */
} Listing;

static bool list_fusion(Listing listing, Error *err);

static bool describe(Arena *text, const Contrail__HloInstruction *instruction, InnerOp *op) {
    static const Contrail__HloOpMetadata none = CONTRAIL__HLO_OP_METADATA__INIT;
    const Contrail__HloOpMetadata *metadata = instruction->metadata ? instruction->metadata : &none;
    const char *name = text_clean_copy(text, unpack_bytes(metadata->op_name));
    const char *type = text_clean_copy(text, unpack_bytes(metadata->op_type));
    op->name = op->expression = text_clean_copy(text, unpack_bytes(instruction->name));
    op->category = hlo_category(text, instruction);
    op->origin = name && type ? arena_printf(text, "%s:%s", name, type) : NULL;
    op->occurrences = 1;
    return op->name && op->category && op->origin;
}

static bool list_instruction(void *context, Bytes bytes, Error *err) {
    Listing inside = *(const Listing *)context;
    InnerOp op = inner_op_new(inside.parent, "", "");
    Arena scratch = {0};
    const Contrail__HloInstruction *instruction =
        unpack_message(&scratch, &contrail__hlo_instruction__descriptor, bytes, 0, err);
    bool is_listed = instruction && !text_is(unpack_bytes(instruction->opcode), "parameter") &&
                     !text_is(unpack_bytes(instruction->opcode), "tuple");
    bool ok = instruction && (!is_listed || describe(&inside.inner->text, instruction, &op) || error_memory(err));
    arena_free(&scratch);
    inside.parent = (uint32_t)inside.inner->ops.count;
    inside.depth++;
    return ok && (!is_listed || (array_push(&inside.inner->ops, op, err) && list_fusion(inside, err)));
}

static bool list_fusion(Listing listing, Error *err) {
    const HloFusions *fusions = listing.fusions;
    const char *name = listing.inner->ops.items[listing.parent].name;
    uint32_t call = map_get(&fusions->call_by_name, hash_bytes(name, strlen(name)));
    if (call == MAP_MISSING || listing.depth == MOST_FUSION_DEPTH)
        return true;
    uint32_t called = map_get(&fusions->computation_by_id, fusions->called_ids.items[call]);
    if (called == MAP_MISSING || map_get(listing.entered, called) != MAP_MISSING)
        return true;
    return map_put(listing.entered, called, 0, err) &&
           hlo_for_each(&listing, fusions->computations.items[called], COMPUTATION_INSTRUCTION, list_instruction, err);
}

bool hlo_fusions_list(const HloFusions *fusions, uint32_t place, InnerOps *inner, Error *err) {
    Map entered = {0};
    bool ok = list_fusion((Listing){fusions, inner, place, 0, &entered}, err);
    map_free(&entered);
    return ok;
}
