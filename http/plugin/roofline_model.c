/* The tool roofline_model: how near the whole profile, its longest ops and its steps came to the device's peaks.
 * All the rows come twice, with and without infeed and outfeed; the page shows one half. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "analyzer/base/text.h"
#include "analyzer/stats/roofline.h"
#include "analyzer/store/index_details.h"
#include "http/plugin/device_ops.h"
#include "http/plugin/diagnostics.h"
#include "http/plugin/tools.h"
#include "http/plugin/xprof_steps.h"

enum { MOST_OPS = 1000 };

// clang-format off
#define TIME_COLUMNS                                                    \
    {"step", DATA_STRING, "Step"},                                      \
    {"rank", DATA_NUMBER, "Rank"},                                      \
    {"category", DATA_STRING, "Category"},                              \
    {"operation", DATA_STRING, "Operation"},                            \
    {"occurrences", DATA_NUMBER, "# Occurrences"},                      \
    {"total_time", DATA_NUMBER, "Total Time (us)"},                     \
    {"avg_time", DATA_NUMBER, "Avg. time (us)"},                        \
    {"total_self_time", DATA_NUMBER, "Total self time (us)"},           \
    {"avg_self_time", DATA_NUMBER, "Avg. self time (us)"},              \
    {"total_self_time_percent", DATA_NUMBER, "Total self time (%)"},    \
    {"cumulative_total_self_time_percent", DATA_NUMBER, "Cumulative total self time (%)"}
#define RATE_COLUMNS                                                        \
    {"measured_flop_rate", DATA_NUMBER, "Normalized FLOP Rate (GFLOP/s)"},  \
    {"model_flop_rate", DATA_NUMBER, "Model FLOP Rate (GFLOP/s)"},          \
    {"measured_memory_bw", DATA_NUMBER, "Memory BW (GiB/s)"}
#define BANDWIDTH(id, label) {id "_bw", DATA_NUMBER, label " BW (GiB/s)"}
#define INTENSITY(id, label) {id "operational_intensity", DATA_NUMBER, label "Operational Intensity (FLOP/Byte)"}
#define LIMIT_COLUMNS                                                                                       \
    INTENSITY("bottleneck_", "Bottleneck "),                                                                \
    {"bound_by", DATA_STRING, "Bound by"},                                                                  \
    {"total_time_per_core", DATA_NUMBER, "Total Time per core (us)"},                                       \
    {"total_time_in_percentage", DATA_NUMBER, "Total Time (%)"},                                            \
    {"optimal_flop_rate", DATA_NUMBER, "Optimal FLOP Rate (GFLOP/s)"},                                      \
    {"roofline_efficiency", DATA_NUMBER, "Roofline efficiency (%)"},                                        \
    {"compute_efficiency", DATA_NUMBER, "FLOP Rate / Peak (%)"},                                            \
    {"max_mem_bw_utilization", DATA_NUMBER, "Max memory BW utilization (among supported memories) (%)"},    \
    {"include_infeed_outfeed", DATA_BOOLEAN, "Include Infeed/Outfeed"},                                     \
    {"hlo_module_id", DATA_STRING, "Program ID"},                                                           \
    {"source_info", DATA_STRING, "Source Info"}

static const DataColumn tpu_columns[] = {
    TIME_COLUMNS, {"dma_stall_percent", DATA_NUMBER, "%time stalled by DMA"}, RATE_COLUMNS,
    BANDWIDTH("hbm", "HBM"), BANDWIDTH("cmem_read", "CMEM Read"), BANDWIDTH("cmem_write", "CMEM Write"),
    BANDWIDTH("vmem_read", "VMEM Read"), BANDWIDTH("vmem_write", "VMEM Write"),
    INTENSITY("", ""), INTENSITY("hbm_", "HBM "),
    INTENSITY("cmem_read_", "CMEM Read "), INTENSITY("cmem_write_", "CMEM Write "),
    INTENSITY("vmem_read_", "VMEM Read "), INTENSITY("vmem_write_", "VMEM Write "),
    LIMIT_COLUMNS, {0}};

static const DataColumn gpu_columns[] = {
    TIME_COLUMNS, RATE_COLUMNS, BANDWIDTH("hbm", "HBM"), BANDWIDTH("vmem_write", "SHM/L1"),
    INTENSITY("", ""), INTENSITY("hbm_", "HBM "), INTENSITY("vmem_write_", "SHM/L1 "),
    LIMIT_COLUMNS, {0}};
// clang-format on

typedef struct {
    MemoryPath path;
    const char *bound_by, *peak_property, *ridge_property;
} Memory;

/* In the order of the columns. A GPU has the first and the last, which stands for its shared memory. */
static const Memory memories[] = {
    {MEMORY_HBM, "HBM", "peak_hbm_bw", "hbm_ridge_point"},
    {MEMORY_CMEM_READ, "CMEM Read", "peak_cmem_read_bw", "cmem_read_ridge_point"},
    {MEMORY_CMEM_WRITE, "CMEM Write", "peak_cmem_write_bw", "cmem_write_ridge_point"},
    {MEMORY_VMEM_READ, "VMEM Read", "peak_vmem_read_bw", "vmem_read_ridge_point"},
    {MEMORY_VMEM_WRITE, "VMEM Write", "peak_vmem_write_bw", "vmem_write_ridge_point"},
};

/* What all the cores did in one step. A GPU's is all 0. */
typedef struct {
    double span_ps;
    bool has_breakdown;
    OpWork work;
} StepHalf;

typedef struct {
    int64_t number;
    StepHalf halves[2]; /* Without infeed and outfeed, and with them. */
} StepWork;

typedef struct {
    DataTable *table;
    const DeviceOps *all;
    ARRAY(StepWork) steps;
    bool is_gpu, has_cmem;
    size_t memory_stride;         /* Through `memories`. */
    double roof_gb[MEMORY_PATHS]; /* Per second; 0 for a memory that the chart leaves out. */
    Buffer markup;
    /* Of the half being written. */
    bool with_feeds;
    double span_ps, rank, cumulative_share;
} Writing;

static double gib(double gb) { return gb / GB_PER_GIB; }

static void choose_roofs(Writing *writing) {
    const DevicePeaks *peaks = &writing->all->peaks;
    writing->is_gpu = writing->all->gathered.device_type == DEVICE_GPU;
    writing->memory_stride = writing->is_gpu ? COUNT_OF(memories) - 1 : 1;
    writing->has_cmem = peaks->gb_per_s[MEMORY_CMEM_READ] > 0 || peaks->gb_per_s[MEMORY_CMEM_WRITE] > 0;
    memcpy(writing->roof_gb, peaks->gb_per_s, sizeof writing->roof_gb);
    if (writing->has_cmem || !peaks->has_merged_vmem)
        writing->roof_gb[MEMORY_VMEM_READ] = writing->roof_gb[MEMORY_VMEM_WRITE] = 0;
    if (writing->is_gpu)
        writing->roof_gb[MEMORY_VMEM_WRITE] = peaks->gb_per_s[MEMORY_SRAM_WRITE];
}

/* ---- Rows ---- */

static void write_rates(const Writing *writing, const OpWork *work, const Roofline *rates) {
    DataTable *table = writing->table;
    data_table_number(table, rates->gflop_per_s);
    data_table_number(table, rates->model_gflop_per_s);
    data_table_number(table, rates->gib_per_s);
    for (size_t i = 0; i < COUNT_OF(memories); i += writing->memory_stride)
        data_table_number(table, rates->path_gib_per_s[memories[i].path]);
    data_table_number(table, rates->flops_per_byte);
    double at_bottleneck = text_equal(rates->bound_by, "Compute") ? rates->flops_per_byte : 0;
    for (size_t i = 0; i < COUNT_OF(memories); i += writing->memory_stride) {
        double intensity = ratio(work->flops, work->path_bytes[memories[i].path]);
        data_table_number(table, intensity);
        if (text_equal(rates->bound_by, memories[i].bound_by))
            at_bottleneck = intensity;
    }
    data_table_number(table, at_bottleneck);
    data_table_string(table, rates->bound_by);
}

static void write_efficiency(const Writing *writing, const Roofline *rates) {
    double of_compute = ratio(rates->gflop_per_s, writing->all->peaks.gflop_per_s), of_memory = 0;
    for (MemoryPath path = MEMORY_HBM; path < MEMORY_PATHS; path++)
        of_memory = fmax(of_memory, ratio(rates->path_gib_per_s[path], gib(writing->roof_gb[path])));
    double of_roof = fmax(of_compute, of_memory);
    data_table_number(writing->table, ratio(rates->gflop_per_s, of_roof));
    data_table_number(writing->table, of_roof);
    data_table_number(writing->table, of_compute);
    data_table_number(writing->table, of_memory);
}

/* The row `Average` is of all the steps together, with only its total time divided by their count. */
static bool write_row(Writing *writing, const char *step, double step_count, const DeviceOp *op, Error *err) {
    DataTable *table = writing->table;
    const OpSums *sums = &op->sums;
    Roofline rates = roofline_measure(&sums->work, sums->total_ps, &writing->all->peaks);
    double share = ratio(sums->self_ps / 1e6, writing->span_ps / 1e6);
    writing->cumulative_share += share;
    data_table_string(table, step);
    data_table_number(table, writing->rank++);
    data_table_string(table, op->category);
    data_table_string(table, op->name);
    double total_us = ratio(sums->total_ps / 1e6, step_count);
    data_table_number(table, sums->occurrences);
    data_table_number(table, total_us);
    data_table_number(table, ratio(sums->total_ps / 1e6, sums->occurrences));
    data_table_number(table, sums->self_ps / 1e6);
    data_table_number(table, ratio(sums->self_ps / 1e6, sums->occurrences));
    data_table_number(table, share);
    data_table_number(table, writing->cumulative_share);
    if (!writing->is_gpu)
        data_table_number(table, ratio(op->dma_stall_ps, sums->total_ps));
    write_rates(writing, &sums->work, &rates);
    data_table_number(table, ratio(total_us, writing->all->model.core_count));
    data_table_number(table, ratio(sums->total_ps, writing->span_ps));
    write_efficiency(writing, &rates);
    data_table_boolean(table, writing->with_feeds);
    data_table_string(table, op->program_id);
    data_table_string(table, xprof_source_markup(&writing->markup, op->source, op->stack));
    return (!writing->markup.failed || error_memory(err)) && data_table_end_row(table, err);
}

static bool is_left_out(const Writing *writing, const DeviceOp *op) {
    return !writing->with_feeds && category_is_feed(op->category);
}

/* A stretch of the profile as one op. */
static DeviceOp new_program(double span_ps) {
    return (DeviceOp){"0", "Program", "Program", .source = "", .stack = "", .sums = {1, span_ps}};
}

static void add_work(DeviceOp *program, const OpWork *work, bool has_breakdown) {
    op_work_add(&program->sums.work, work, has_breakdown);
    program->has_breakdown |= has_breakdown;
}

static bool write_program(Writing *writing, const char *step, double step_count, DeviceOp program, Error *err) {
    if (!program.has_breakdown)
        program.sums.work.path_bytes[MEMORY_HBM] = program.sums.work.bytes;
    writing->span_ps = program.sums.total_ps;
    writing->rank = writing->cumulative_share = 0;
    return write_row(writing, step, step_count, &program, err);
}

static bool write_totals(Writing *writing, Error *err) {
    const DeviceOps *all = writing->all;
    DeviceOp program = new_program(all->time.span_ps);
    for (size_t i = 0; i < all->ops.count; i++) {
        const DeviceOp *op = &all->ops.items[i];
        if (is_left_out(writing, op))
            program.sums.total_ps = fmax(program.sums.total_ps - op->sums.total_ps, 0);
        else if (!category_holds_ops(op->category))
            add_work(&program, &op->sums.work, op->has_breakdown);
    }
    /* Idle time has no row, but takes one of the places if it is long enough. */
    size_t count = all->ops.count < MOST_OPS ? all->ops.count : MOST_OPS;
    if (count == MOST_OPS && all->time.span_ps - all->time.op_ps > all->ops.items[count - 1].sums.self_ps)
        count--;
    bool ok = write_program(writing, "Total", 1, program, err);
    for (size_t i = 0; ok && i < count; i++)
        ok = is_left_out(writing, &all->ops.items[i]) || write_row(writing, "Total", 1, &all->ops.items[i], err);
    return ok;
}

static DeviceOp program_of_steps(const Writing *writing, size_t first, size_t end) {
    DeviceOp program = new_program(0);
    for (size_t i = first; i < end; i++) {
        const StepHalf *half = &writing->steps.items[i].halves[writing->with_feeds];
        program.sums.total_ps += half->span_ps;
        add_work(&program, &half->work, half->has_breakdown);
    }
    return program;
}

static bool write_half(Writing *writing, bool with_feeds, Error *err) {
    size_t count = writing->steps.count;
    writing->with_feeds = with_feeds;
    bool has_average = !writing->is_gpu || writing->all->gathered.host_count > 1;
    bool ok = write_totals(writing, err) && (!has_average || write_program(writing, "Average", (double)count,
                                                                           program_of_steps(writing, 0, count), err));
    for (size_t i = 0; ok && i < count; i++) {
        char number[24];
        snprintf(number, sizeof number, "%" PRId64, writing->steps.items[i].number);
        ok = write_program(writing, number, 1, program_of_steps(writing, i, i + 1), err);
    }
    return ok;
}

static bool take_step(void *context, sqlite3_stmt *row, Error *err) {
    Writing *writing = context;
    Cells cells = {row, 0};
    StepWork step = {.number = cells_integer(&cells)};
    if ((!writing->steps.count || array_last(&writing->steps)->number != step.number) &&
        !array_push(&writing->steps, step, err))
        return false;
    StepHalf *half = &array_last(&writing->steps)->halves[cells_integer(&cells) > 0];
    half->span_ps += cells_number(&cells);
    half->has_breakdown |= cells_integer(&cells) > 0;
    OpWork work = op_work_read(row, cells.next);
    op_work_add(&half->work, &work, true);
    return true;
}

static bool read_steps(Writing *writing, Gathered *gathered, Error *err) {
    static const char statement[] = "SELECT number, with_feeds, span_ps, has_breakdown, " WORK_COLUMNS
                                    " FROM places LEFT JOIN step_work USING (host_no, step_id) ORDER BY number";
    return xprof_steps_align(gathered, true, err) && xprof_steps_write_places(gathered, err) &&
           index_db_select(&gathered->db, statement, take_step, writing, err);
}

/* ---- The device ---- */

static void add_number(PropertyList *properties, const char *name, double value) {
    properties_add(properties, name, "%.6g", isfinite(value) ? value : 0);
}

static void describe_device(const Writing *writing, PropertyList *properties) {
    const DeviceOps *all = writing->all;
    const char *name = all->gathered.device_type == DEVICE_CPU ? "" : all->model.name;
    properties_add(properties, "device_type", "%s", name);
    add_number(properties, "peak_flop_rate", all->peaks.gflop_per_s);
    for (size_t i = 0; i < COUNT_OF(memories); i += writing->memory_stride) {
        double roof_gb = writing->roof_gb[memories[i].path];
        add_number(properties, memories[i].peak_property, gib(roof_gb));
        add_number(properties, memories[i].ridge_property, ratio(all->peaks.gflop_per_s, roof_gb));
    }
    if (writing->is_gpu)
        return;
    add_number(properties, "megacore", all->peaks.has_megacore);
    add_number(properties, "has_cmem", writing->has_cmem);
    add_number(properties, "has_merged_vmem", all->peaks.has_merged_vmem);
    add_number(properties, "time_scale_multiplier", all->time_scale);
}

static bool write_diagnostics(DataTable *table, DeviceOps *all, bool has_steps, Error *err) {
    DeviceType device = all->gathered.device_type;
    static const char no_device[] = "The trace has no GPU or TPU, so there is no roofline.";
    static const char no_costs[] = "Ops with %.3g%% of the time have no FLOPs or bytes, which only an XLA program can "
                                   "give on a GPU. Their rates of 0 mean that they are unknown.";
    static const char uncosted[] =
        "SELECT 100 * total(self * is_unknown) / total(self) FROM (SELECT total(self_ps) AS self,"
        " max(flops + bytes) ISNULL AS is_unknown FROM ops WHERE side = 'device' GROUP BY program_id, name)";
    static const char no_steps[] = "No step was found on the devices of every host, so only the rows 'Total' say "
                                   "anything. Mark the steps, and capture several.";
    Diagnostics diagnostics = {0};
    double uncosted_pct = 0;
    if (device == DEVICE_GPU && !gather_numbers(&all->gathered, uncosted, &uncosted_pct, 1, err))
        return false;
    if (device == DEVICE_CPU)
        text_list_add(&diagnostics.warnings, "%s", no_device);
    if (uncosted_pct > 0)
        text_list_add(&diagnostics.warnings, no_costs, uncosted_pct);
    if (device != DEVICE_CPU && !has_steps)
        text_list_add(&diagnostics.warnings, "%s", no_steps);
    bool ok = diagnostics_write_table(&diagnostics, "", table, err);
    diagnostics_free(&diagnostics);
    return ok;
}

static bool write_tables(DeviceOps *all, Arena *arena, DataTable *table, Error *err) {
    DeviceType device = all->gathered.device_type;
    Writing writing = {.table = table, .all = all};
    PropertyList properties = {.arena = arena};
    choose_roofs(&writing);
    describe_device(&writing, &properties);
    bool ok = device == DEVICE_CPU || read_steps(&writing, &all->gathered, err);
    data_table_punctuate(table, '[');
    data_table_begin(table, writing.is_gpu ? gpu_columns : tpu_columns);
    ok = ok && (device == DEVICE_CPU || (write_half(&writing, true, err) && write_half(&writing, false, err)));
    bool has_steps = writing.steps.count > 0;
    array_free(&writing.steps);
    buffer_free(&writing.markup);
    ok = ok && (!properties.failed || error_memory(err));
    data_table_end(table, ok ? properties.list : NULL, buffer_text(&all->gathered.warnings));
    data_table_punctuate(table, ',');
    ok = ok && (table->is_csv || write_diagnostics(table, all, has_steps, err));
    data_table_punctuate(table, ']');
    return ok;
}

bool roofline_model_tables(const Request *request, const Selection *selection, DataTable *table, Error *err) {
    DeviceOps all;
    bool ok = device_ops_open(&all, request, selection, FOR_ROOFLINE, reply_progress(table->reply), err) &&
              write_tables(&all, request->arena, table, err);
    device_ops_close(&all);
    return ok;
}
