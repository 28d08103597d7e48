/* cost.h: how much work one run of each instruction of a module is, judging by its shapes. docs/xla.md has the
 * formulas. The cost of a fusion, a call, a loop or a conditional includes that of the instructions inside it. */
#pragma once

#include "analyzer/hlo/module.h"

/* All figures are finite and at least 0. Those that are unknown hold 0. */
typedef struct {
    bool has_flops, has_bytes; /* What the model cannot tell is unknown, not 0. */
    double flops, transcendentals;
    double bytes_read, bytes_written;
    HloType type;        /* Of the numbers that most of the FLOPs take in, which sets their peak rate. */
    double matrix_flops; /* Those of dots and convolutions, which matrix units can do. */
    int input_bits;      /* Of the widest input that XProf counts. */
    /* For the plugin's routes; our own views show `flops`. On a GPU, XProf's "FLOPs" of an elementwise op are XLA's
     * guess at its clock cycles: 3 for an addition, hundreds for a power. On other devices this equals `flops`. */
    double xprof_flops;
} HloCost;

/* `costs` has an item for each instruction, by hlo_place. An instruction that makes no sense is unknown, and no
 * failure. The time is linear in the module's size. Only `xprof_flops` depends on `device`. */
bool hlo_cost_module(const HloModule *module, DeviceType device, HloCost *costs, Error *err);
