#include "analyzer/ingest/xspace_costs.h"

#include <ctype.h>
#include <math.h>

#include "analyzer/base/text.h"
#include "analyzer/base/unpack.h"
#include "proto/hlo.pb-c.h"

/* ---- Devices ---- */

/* A negative one counts as missing. */
static double plane_amount(const PlaneTables *tables, const char *name) {
    return fmax(tables_plane_number(tables, name), 0);
}

static bool is_made_by(const PlaneTables *tables, const char *vendor) {
    return text_is(tables_plane_text(tables, "device_vendor"), vendor);
}

/* "gfx942". Older ROCm profilers give only a compute capability, which does not always tell. */
static Bytes amd_architecture(const PlaneTables *tables) {
    Bytes name = tables_plane_text(tables, "gpu_device_name");
    bool is_valid = name.size >= strlen("gfx000") && memcmp(name.data, "gfx", 3) == 0;
    for (size_t i = 3; is_valid && i < name.size; i++)
        is_valid = isxdigit(name.data[i]);
    if (is_valid)
        return name;
    double major = plane_amount(tables, "compute_cap_major"), minor = plane_amount(tables, "compute_cap_minor");
    const char *known = major != 9 ? "" : minor == 4 ? "gfx942" : minor == 5 ? "gfx950" : "";
    return (Bytes){(const uint8_t *)known, strlen(known)};
}

static const char *nvidia_family(double major, double minor) {
    static const struct {
        int major, least_minor;
        const char *name;
    } families[] = {{10, 0, "Nvidia GPU (Blackwell)"},   {9, 0, "Nvidia GPU (Hopper)"},
                    {8, 9, "Nvidia GPU (Ada Lovelace)"}, {8, 0, "Nvidia GPU (Ampere)"},
                    {7, 5, "Nvidia GPU (Turing)"},       {7, 0, "Nvidia GPU (Volta)"},
                    {6, 0, "Nvidia GPU (Pascal)"},       {5, 0, "Nvidia GPU (Maxwell)"},
                    {3, 0, "Nvidia GPU (Kepler)"},       {2, 0, "Nvidia GPU (Fermi)"}};
    for (size_t i = 0; i < COUNT_OF(families); i++)
        if (families[i].major == major && families[i].least_minor <= minor)
            return families[i].name;
    return "Nvidia GPU";
}

static const char *amd_family(const PlaneTables *tables, double major, Arena *arena) {
    Bytes architecture = amd_architecture(tables);
    if (architecture.size)
        return arena_printf(arena, "AMD GPU - %.*s", (int)architecture.size, (const char *)architecture.data);
    return major >= 9 && major <= 11 ? arena_printf(arena, "AMD GPU - gfx-%dXX series", (int)major) : "AMD GPU";
}

const char *xspace_device_family(const PlaneTables *tables, Arena *arena) {
    if (tables->process == PROCESS_TPU)
        return text_clean_copy(arena, tables_plane_text(tables, "device_type_string"));
    if (tables->process != PROCESS_GPU)
        return "";
    double major = plane_amount(tables, "compute_cap_major");
    return is_made_by(tables, "Nvidia") ? nvidia_family(major, plane_amount(tables, "compute_cap_minor"))
           : is_made_by(tables, "AMD")  ? amd_family(tables, major, arena)
                                        : "GPU";
}

/* What one core of a GPU does in a cycle. `version` is ten times the compute capability, or 0. */
typedef struct {
    const char *name;
    int version, flops, shared_bytes;
} GpuCore;

static GpuCore nvidia_core(double version) {
    static const GpuCore cores[] = {{"", 100, 8192, 256}, {"", 90, 4096, 256}, {"", 86, 1024, 256}, {"", 80, 2048, 256},
                                    {"", 70, 1024, 256},  {"", 50, 256, 256},  {"", 30, 384, 256},  {"", 20, 64, 64}};
    size_t at = 0;
    while (at + 1 < COUNT_OF(cores) && cores[at].version > version)
        at++;
    return cores[at];
}

static GpuCore amd_core(Bytes architecture) {
    static const GpuCore cores[] = {
        {"gfx908", 0, 1024, 128}, {"gfx90a", 0, 1024, 128}, {"gfx942", 0, 2048, 128}, {"gfx950", 0, 4096, 256}};
    for (size_t i = 0; i < COUNT_OF(cores); i++)
        if (text_is(architecture, cores[i].name))
            return cores[i];
    return (GpuCore){0};
}

/* A GPU's plane seldom states its peaks, but they follow from its cores and its clock. */
static void derive_gpu_peaks(const PlaneTables *tables, DevicePeaks *peaks) {
    double version = 10 * plane_amount(tables, "compute_cap_major") + plane_amount(tables, "compute_cap_minor");
    double core_count = plane_amount(tables, "core_count"), khz = plane_amount(tables, "clock_rate");
    double core_ghz = core_count * khz / 1e6;
    GpuCore core = is_made_by(tables, "Nvidia") ? nvidia_core(version)
                   : is_made_by(tables, "AMD")  ? amd_core(amd_architecture(tables))
                                                : (GpuCore){0};
    if (peaks->gflop_per_s == 0) /* By way of teraflops, to round as XProf does. */
        peaks->gflop_per_s = khz / 1e6 * core.flops / 1e3 * core_count * 1e3;
    peaks->gb_per_s[MEMORY_HBM] = plane_amount(tables, "memory_bandwidth") / 1e9;
    for (MemoryPath path = MEMORY_SRAM_READ; path <= MEMORY_SRAM_WRITE; path++)
        if (peaks->gb_per_s[path] == 0)
            peaks->gb_per_s[path] = core_ghz * core.shared_bytes;
}

DevicePeaks xspace_device_peaks(const PlaneTables *tables) {
    static const char *const names[MEMORY_PATHS] = {
        [MEMORY_HBM] = "peak_hbm_bw_gigabytes_per_second",
        [MEMORY_SRAM_READ] = "peak_sram_rd_bw_gigabytes_per_second",
        [MEMORY_SRAM_WRITE] = "peak_sram_wr_bw_gigabytes_per_second",
        [MEMORY_CMEM_READ] = "peak_cmem_rd_bw_gigabytes_per_second",
        [MEMORY_CMEM_WRITE] = "peak_cmem_wr_bw_gigabytes_per_second",
        [MEMORY_VMEM_READ] = "peak_vmem_rd_bw_gigabytes_per_second",
        [MEMORY_VMEM_WRITE] = "peak_vmem_wr_bw_gigabytes_per_second",
    };
    if (tables->process != PROCESS_GPU && tables->process != PROCESS_TPU)
        return (DevicePeaks){0};
    DevicePeaks peaks = {.gflop_per_s = plane_amount(tables, "peak_teraflops_per_second") * 1e3,
                         .has_megacore = plane_amount(tables, "has_megacore") > 0,
                         .has_merged_vmem = plane_amount(tables, "has_merged_vmem") > 0};
    for (MemoryPath path = MEMORY_HBM; path < MEMORY_PATHS; path++)
        peaks.gb_per_s[path] = plane_amount(tables, names[path]);
    if (tables->process == PROCESS_GPU)
        derive_gpu_peaks(tables, &peaks);
    return peaks;
}

/* ---- Ops ---- */

static double stats_number(const StatSet *stats, StatKind kind) {
    return stats_have(stats, kind) ? fmax(stat_number(&stats->by_kind[kind]), 0) : 0;
}

static void add_work(const StatSet *stats, double times, OpWork *work) {
    double flops = stats_number(stats, STAT_FLOPS), model_flops = stats_number(stats, STAT_MODEL_FLOPS);
    work->flops += flops * times;
    work->model_flops += (model_flops > 0 ? model_flops : flops) * times;
    work->bytes += stats_number(stats, STAT_BYTES_ACCESSED) * times;
}

static void add_access(const Contrail__HloMemoryAccess *access, double times, OpWork *work) {
    enum { READ = 1, WRITE = 2, HBM = 1, CMEM = 2, VMEM = 3 };
    bool read = access->operation == READ, directed = read || access->operation == WRITE;
    double bytes = (double)access->bytes * times;
    if (directed)
        work->way_bytes[(access->space == HBM ? WAY_HBM_READ : WAY_CHIP_READ) + !read] += bytes;
    if (access->space == HBM)
        work->path_bytes[MEMORY_HBM] += bytes;
    else if (access->space == CMEM && directed)
        work->path_bytes[read ? MEMORY_CMEM_READ : MEMORY_CMEM_WRITE] += bytes;
    else if (access->space == VMEM && directed)
        work->path_bytes[read ? MEMORY_VMEM_READ : MEMORY_VMEM_WRITE] += bytes;
}

/* Without a breakdown that parses, all the bytes count as HBM's. */
static bool split_bytes(const StatSet *shared, double times, Arena *scratch, OpDetails *details) {
    OpWork *work = &details->work;
    const Stat *stat = &shared->by_kind[STAT_MEMORY_BREAKDOWN];
    const Contrail__HloMemoryAccesses *list = NULL;
    Error err;
    if (stats_have(shared, STAT_MEMORY_BREAKDOWN) && stat->form == FORM_BYTES && stat->bits) {
        list = unpack_message(scratch, &contrail__hlo_memory_accesses__descriptor, (Bytes){stat->data, stat->bits}, 0,
                              &err);
        if (!list && err.kind == ERROR_MEMORY)
            return false;
    }
    details->has_breakdown = list && list->n_accesses;
    work->path_bytes[MEMORY_HBM] = details->has_breakdown ? 0 : work->bytes;
    for (size_t i = 0; list && i < list->n_accesses; i++)
        add_access(list->accesses[i], times, work);
    return true;
}

StatSet xspace_shared_stats(const PlaneTables *tables, const Contrail__XEventMetadata *metadata) {
    StatSet shared = {0};
    for (size_t i = 0; i < metadata->n_stats; i++) {
        Stat stat = stat_from_message(metadata->stats[i]);
        StatKind kind = tables_stat_kind(tables, stat.name_id);
        shared.by_kind[kind] = stat;
        shared.present |= STAT_BIT(kind);
    }
    return shared;
}

bool xspace_op_costs(const PlaneTables *tables, const Contrail__XEventMetadata *metadata, const TypeKey *key,
                     const char *category, Arena *scratch, OpDetails *details) {
    StatSet shared = xspace_shared_stats(tables, metadata);
    const StatSet *own = key->stats;
    double times = (double)max_i64(key->repeats, 1);
    OpWork *work = &details->work;
    add_work(&shared, times, work);
    /* The work of a custom call can depend on its data, so each event has its own. */
    if (text_equal(category, "custom-call"))
        add_work(own, 1, work);
    details->has_work = true;
    details->dma_stall_ps = stats_number(own, STAT_DMA_STALL);
    details->time_scale = stats_have(own, STAT_TIME_SCALE) ? stats_number(own, STAT_TIME_SCALE) : 1;
    return split_bytes(&shared, times, scratch, details);
}
