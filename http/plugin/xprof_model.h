/* xprof_model.h: what XProf calls the devices of a request's hosts, and how many it counts. */
#pragma once

#include "http/plugin/gather.h"

typedef struct {
    const char *name; /* "Nvidia GPU (Hopper)", "TPU v4", "CPU"; "" for a TPU that the trace does not name. */
    double core_count;
} DeviceModel;

/* For gather_open. `models` has a row for each host, in their order: its `name` and its `core_count`. */
extern const IndexTable xprof_models;

/* The last host with a device gives the name, which lives in `arena`. */
bool xprof_read_model(Gathered *gathered, Arena *arena, DeviceModel *model, Error *err);
