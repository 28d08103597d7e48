/* xspace_costs.h: what an op costs and what a device can do, as far as an XSpace says. */
#pragma once

#include "analyzer/ingest/xspace_types.h"

/* All 0 unless the plane is a GPU's or a TensorCore's. */
DevicePeaks xspace_device_peaks(const PlaneTables *tables);

/* "Nvidia GPU (Hopper)", "AMD GPU - gfx942", "TPU v4"; "" for any other plane. NULL if memory runs out. */
const char *xspace_device_family(const PlaneTables *tables, Arena *arena);

/* The stats that a TPU op's events inherit. */
StatSet xspace_shared_stats(const PlaneTables *tables, const Contrail__XEventMetadata *metadata);

/* Fills the numbers of `details`, which are zeroed, for a TPU op. False if memory runs out. */
bool xspace_op_costs(const PlaneTables *tables, const Contrail__XEventMetadata *metadata, const TypeKey *key,
                     const char *category, Arena *scratch, OpDetails *details);
