/* inflow.h: a file's bytes from first to last, inflated if it is gzip. It holds about 200 KB. */
#pragma once

#include "analyzer/base/file.h"
#include "analyzer/base/util.h"

typedef struct Inflow Inflow;

/* Borrows `file`. */
Inflow *inflow_open(const File *file, Error *err);
void inflow_close(Inflow *inflow);

/* Sets `*got`, which is less than `size` only at the end. A gzip stream that is cut off just ends. Damage, and an
 * inflation ratio past the limit, are errors. */
bool inflow_read(Inflow *inflow, uint8_t *out, size_t size, size_t *got, Error *err);

bool inflow_is_gzip(const Inflow *inflow);
/* At the end: whether a gzip stream lacked its own. */
bool inflow_was_cut(const Inflow *inflow);
/* The bytes of the file itself that have been read. */
uint64_t inflow_position(const Inflow *inflow);
