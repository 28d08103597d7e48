/* A trace from a producer that we know nothing of: threads of annotations, with no ops and no steps. */
#include "analyzer/ingest/dialect.h"

static bool claims(const Pile *pile) {
    (void)pile;
    return true;
}

static bool interpret(Pile *pile, Error *err) {
    for (size_t i = 0; i < pile->threads.count; i++) {
        PileThread *thread = &pile->threads.items[i];
        if (thread->events.count && (!pile_place(pile, thread, pile_default_place(pile, thread), err) ||
                                     !pile_type_events(pile, thread, NULL, err)))
            return false;
    }
    return true;
}

const Dialect dialect_plain = {"chrome", claims, interpret, false};
