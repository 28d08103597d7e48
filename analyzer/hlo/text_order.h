/* text_order.h: the order in which XLA writes a computation's instructions. */
#pragma once

#include "analyzer/hlo/module.h"

typedef const HloInstruction *Line;
typedef ARRAY(Line) Lines;

/* Appends at least one line. `sequence` is the computation's schedule, or NULL. */
bool hlo_order_lines(const HloComputation *computation, const Xla__InstructionSequence *sequence, Lines *lines,
                     Error *err);
