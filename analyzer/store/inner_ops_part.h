/* inner_ops_part.h: the part `inner_ops`: one table of that name, with a row for each InnerOp.
 * A row comes after its parent's. Of the TensorCores' own ops, it has only those with something inside. */
#pragma once

#include "analyzer/store/part.h"

extern const PartKind inner_ops_part;
