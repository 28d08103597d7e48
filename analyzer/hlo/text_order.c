#include "analyzer/hlo/text_order.h"

#include <stdlib.h>

#include "analyzer/base/sort.h"

static bool id_before(const Line *a, const Line *b) { return (*a)->id < (*b)->id; }
DEFINE_SORT(sort_by_id, Line, id_before)

/* Adds nothing unless the sequence names each instruction once. An id there may lack its upper half. */
static bool order_by_schedule(const HloComputation *computation, const Xla__InstructionSequence *sequence, Lines *lines,
                              Error *err) {
    if (!sequence || sequence->n_instruction_ids != computation->count)
        return true;
    Map unused = {0};
    size_t before = lines->count;
    bool ok = map_reserve(&unused, computation->count, err);
    for (size_t i = 0; ok && i < computation->count; i++)
        ok = map_put(&unused, (uint32_t)computation->instructions[i].id, (uint32_t)i, err);
    for (size_t i = 0; ok && i < computation->count; i++) {
        uint32_t id = (uint32_t)sequence->instruction_ids[i], place = map_get(&unused, id);
        if (map_remove(&unused, id))
            ok = array_push(lines, &computation->instructions[place], err);
    }
    lines->count = lines->count - before == computation->count ? lines->count : before;
    map_free(&unused);
    return ok;
}

enum { UNSEEN, OPEN, DONE };

static bool push_inputs(const HloInstruction *instruction, Lines *stack, Error *err) {
    bool ok = true;
    for (size_t i = instruction->operands.count; ok && i--;)
        ok = array_push(stack, instruction->operands.items[i], err);
    for (size_t i = 0; ok && i < instruction->control_predecessors.count; i++)
        ok = array_push(stack, instruction->control_predecessors.items[i], err);
    return ok;
}

/* XLA's order: depth first from each instruction that nothing uses, by id. */
static bool order_by_use(const HloComputation *computation, Lines *lines, Error *err) {
    Lines ends = {0}, stack = {0};
    uint8_t *states = calloc(computation->count, 1);
    bool ok = states || error_memory(err);
    for (size_t i = 0; ok && i < computation->count; i++)
        ok = computation->instructions[i].users.count || array_push(&ends, &computation->instructions[i], err);
    ok = ok && sort_by_id(ends.items, ends.count, err);
    for (size_t i = ends.count; ok && i--;)
        ok = array_push(&stack, ends.items[i], err);
    while (ok && stack.count) {
        Line line = *array_last(&stack);
        uint8_t *state = &states[line - computation->instructions];
        if (*state == UNSEEN) {
            *state = OPEN;
            ok = push_inputs(line, &stack, err);
        } else {
            ok = *state == DONE || array_push(lines, line, err);
            *state = DONE;
            stack.count--;
        }
    }
    free(states);
    array_free(&ends);
    array_free(&stack);
    return ok;
}

bool hlo_order_lines(const HloComputation *computation, const Xla__InstructionSequence *sequence, Lines *lines,
                     Error *err) {
    size_t before = lines->count;
    return order_by_schedule(computation, sequence, lines, err) &&
           (lines->count > before || order_by_use(computation, lines, err));
}
