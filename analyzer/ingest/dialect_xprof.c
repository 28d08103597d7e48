#include "analyzer/ingest/dialect.h"

static bool claims(const Pile *pile) {
    (void)pile;
    return false;
}

const Dialect dialect_xprof = {"chrome", claims, NULL, false};
