/* index_ops.h: reads the devices' ops back from an index, for the parts that are about them. */
#pragma once

#include "analyzer/model/op_events.h"
#include "analyzer/store/index.h"

/* `list` is zeroed, and is to be freed even after a failure. */
bool index_list_ops(Index *index, OpList *list, Error *err);

/* Stands for an op within one host, and across hosts. */
uint64_t op_key(const char *program_id, const char *name);
