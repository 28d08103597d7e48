/* restate_plan.h: for each type of device event, the types of the slices that restate it. Names are taken apart here,
 * once, so that restating an event compares only numbers. */
#pragma once

#include "analyzer/stats/restate.h"

typedef struct {
    uint32_t first[RESTATE_TRACKS], counts[RESTATE_TRACKS]; /* In Plans.types, outermost level first. */
} Plan;

typedef struct {
    ARRAY(Plan) by_type;
    ARRAY(uint32_t) types;
    bool used[RESTATE_TRACKS];
    ByteArray is_restated; /* By type: its plan has some level. */
} Plans;

/* `plans` is zeroed. */
bool plans_make(TraceBuilder *builder, Plans *plans, Error *err);
void plans_free(Plans *plans);
