/* fusions.h: the instructions inside an XLA program's fusions. The program is walked in place, and only the
 * instructions that are listed are unpacked. Damage is ERROR_MALFORMED. */
#pragma once

#include "analyzer/base/map.h"
#include "analyzer/model/inner_op.h"

/* Fusions within fusions are followed this far. */
enum { MOST_FUSION_DEPTH = 16 };

typedef struct {
    ARRAY(Bytes) computations;
    ARRAY(uint64_t) called_ids;
    Map computation_by_id, call_by_name;
} HloFusions;

/* `program` is an HloProto followed by WIRE_SLACK readable bytes. `fusions` is zeroed, borrows it, and is to be freed
 * even after a failure. */
bool hlo_fusions_find(HloFusions *fusions, Bytes program, Error *err);
void hlo_fusions_free(HloFusions *fusions);

/* If the op at `place` has a fusion's name, appends its instructions but for parameters and tuples, and theirs. */
bool hlo_fusions_list(const HloFusions *fusions, uint32_t place, InnerOps *inner, Error *err);
