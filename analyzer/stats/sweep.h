/* sweep.h: divides a stretch of time among the classes of the pieces that lie in it. Each moment goes to the highest
 * class that is active then. */
#pragma once

#include "analyzer/stats/pieces.h"

/* A stretch in which some GPU computed, for whichever step. */
typedef struct {
    Span span;
    int64_t before_ps; /* The length of all the earlier ones. */
} Busy;
typedef ARRAY(Busy) BusyList;

/* Spans come in order of start. */
bool busy_add(BusyList *busy, Span span, Error *err);
/* The busy time before `time_ps`. `*hint` is 0, or where the last search ended. */
int64_t busy_before(const BusyList *busy, int64_t time_ps, size_t *hint);

/* Pieces in order of start. */
typedef struct {
    const Piece *next, *end;
} PieceRange;

typedef struct {
    PieceRange a, b;
    const BusyList *busy;
    size_t hint;
    int64_t now_ps;
    int64_t until_ps[CLASS_LAST_SWEPT + 1]; /* By class: where its pieces so far end. */
    int highest_class;                      /* None above it is active. */
    int64_t wait_ps;                        /* Time that no class was given, because `busy` has it. */
} Sweep;

/* With `busy`, what the host does while a GPU computes for another step holds nothing up, and counts as `wait_ps`. */
Sweep sweep_begin(PieceRange a, PieceRange b, const BusyList *busy, int64_t start_ps);
/* Adds the time from where the sweep stands to `end_ps`. */
void sweep_until(Sweep *sweep, int64_t end_ps, int64_t class_ps[CLASS_COUNT]);
