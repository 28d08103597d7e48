/* infer_period.h: what repeats in a sequence. docs/analysis.md has the method.
 *
 * A symbol that occurs once in each step, an anchor, cuts the sequence into cycles. It is accepted if most of them
 * hold the same work, in any order. Trying one costs a pass, and only a few are tried. */
#pragma once

#include "analyzer/stats/infer_sequence.h"

typedef ARRAY(size_t) Places;

/* How often a symbol is in the usual cycle, and how often it was met in comparison number `turn`. */
typedef struct {
    size_t wanted, met, turn;
} Tally;

typedef struct {
    const WorkList *work;
    Places anchors;       /* Empty if nothing convincingly repeats. */
    size_t usual, length; /* The usual cycle's first item, and its number of items. */
    ARRAY(Tally) tallies; /* By symbol. */
    size_t turn;
    bool is_of_layers; /* Something repeats, but inside a step. */
} Period;

bool period_find(const Sequence *sequence, const Alphabet *alphabet, Period *period, Error *err);
void period_free(Period *period);

/* How many of the items [first, end) the usual cycle has. */
size_t period_count_shared(Period *period, size_t first, size_t end);
