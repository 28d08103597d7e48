/* restate.h: the derived tracks that say, above a device's kernels or ops, which module, op, scope and line of source
 * they belong to. Neighbours with the same name and step become one slice. */
#pragma once

#include "analyzer/model/builder.h"

typedef enum { RESTATE_SCOPES, RESTATE_OPS, RESTATE_MODULES, RESTATE_HLO, RESTATE_SOURCE, RESTATE_TRACKS } Restated;

#define NO_TRACK UINT32_MAX

/* One set of derived tracks, and where their events come from. */
typedef struct {
    uint32_t process;
    uint32_t stream;                 /* NO_TRACK for all the tracks of a TPU core. */
    uint32_t tracks[RESTATE_TRACKS]; /* NO_TRACK for those not wanted. */
} Restatement;
typedef ARRAY(Restatement) Restatements;

/* "Framework Ops" and so on. */
const char *restated_name(Restated which);
/* Fills the tracks, in parallel. */
bool restate_all(TraceBuilder *builder, const Restatements *list, Error *err);
