#include "analyzer/stats/roofline.h"

#include "analyzer/base/text.h"

Roofline roofline_measure(const OpWork *work, double total_ps, const DevicePeaks *peaks) {
    static const char *const names[MEMORY_PATHS] = {"HBM",        "SRAM Read", "SRAM Write", "CMEM Read",
                                                    "CMEM Write", "VMEM Read", "VMEM Write"};
    double total_ns = total_ps / 1e3;
    Roofline rates = {.gflop_per_s = ratio(work->flops, total_ns),
                      .model_gflop_per_s = ratio(work->model_flops, total_ns),
                      .gib_per_s = ratio(work->bytes, total_ns) / GB_PER_GIB,
                      .flops_per_byte = ratio(work->flops, work->bytes)};
    double most_use = ratio(rates.gflop_per_s, peaks->gflop_per_s);
    rates.bound_by = most_use > 0 ? "Compute" : "Unknown";
    for (MemoryPath path = MEMORY_HBM; path < MEMORY_PATHS; path++) {
        rates.path_gib_per_s[path] = ratio(work->path_bytes[path], total_ns) / GB_PER_GIB;
        double use = ratio(rates.path_gib_per_s[path], peaks->gb_per_s[path] / GB_PER_GIB);
        if (use > most_use) {
            most_use = use;
            rates.bound_by = names[path];
        }
    }
    return rates;
}

void op_work_add(OpWork *sum, const OpWork *work, bool has_breakdown) {
    sum->flops += work->flops;
    sum->model_flops += work->model_flops;
    sum->bytes += work->bytes;
    for (MemoryPath path = MEMORY_HBM; has_breakdown && path < MEMORY_PATHS; path++)
        sum->path_bytes[path] += work->path_bytes[path];
    for (int way = 0; way < WAY_COUNT; way++)
        sum->way_bytes[way] += work->way_bytes[way];
}

bool category_is_feed(const char *category) {
    return text_contains(category, "infeed") || text_contains(category, "outfeed");
}

bool category_holds_ops(const char *category) {
    static const char *const holders[] = {"call", "conditional", "while", "megacore fusion", NULL};
    return text_any(category, text_equal, holders);
}
