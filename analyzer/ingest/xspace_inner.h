/* xspace_inner.h: reads what is inside the TensorCore ops of an indexed XSpace. It has three sources: the children
 * that an op's metadata lists, the SparseCores' planes, and the programs. A program that does not parse gives none. */
#pragma once

#include "analyzer/model/inner_op.h"

/* `path` and `fingerprint` are as for arg_reader_open. `inner` is zeroed, borrows from `list`, and is to be freed even
 * after a failure. */
bool xspace_read_inner_ops(const char *path, uint64_t fingerprint, const Trace *trace, const OpList *list,
                           Progress progress, InnerOps *inner, Error *err);
