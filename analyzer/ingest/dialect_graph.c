#include "analyzer/ingest/dialect.h"

static bool claims(const Pile *pile) {
    (void)pile;
    return false;
}

const Dialect dialect_graph = {"chrome", claims, NULL, false};
