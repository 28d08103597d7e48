/* The tool hlo_stats: the devices' ops by self time, each followed by those that it gave to a SparseCore.
 * In a trace without a device, XLA's ops on the CPU. */
#include "analyzer/base/text.h"
#include "analyzer/stats/roofline.h"
#include "http/plugin/device_ops.h"
#include "http/plugin/tools.h"

static const DataColumn columns[] = {
    {"rank", DATA_NUMBER, "Rank"},
    {"program_id", DATA_STRING, "Program id"},
    {"category", DATA_STRING, "HLO op category"},
    {"hlo_op_name", DATA_STRING, "HLO op name"},
    {"hlo_op_expression", DATA_STRING, "HLO op text"},
    {"tf_op_name", DATA_STRING, "Framework op name"},
    {"occurrences", DATA_NUMBER, "#Occurrences"},
    {"total_time", DATA_NUMBER, "Total time (us)"},
    {"avg_time", DATA_NUMBER, "Avg. time (us)"},
    {"total_self_time", DATA_NUMBER, "Total self time (us)"},
    {"avg_self_time", DATA_NUMBER, "Avg. self time (us)"},
    {"total_self_time_percent", DATA_NUMBER, "Total self time (%)"},
    {"cumulative_total_self_time_percent", DATA_NUMBER, "Cumulative total self time (%)"},
    {"dma_stall_percent", DATA_NUMBER, "%time stalled by DMA"},
    {"model_flop_rate", DATA_NUMBER, "Model GFLOP/s"},
    {"normalized_flop_rate", DATA_NUMBER, "Normalized GFLOP/s"},
    {"measured_memory_bw", DATA_NUMBER, "Measured memory BW (GiB/s)"},
    {"hbm_bw", DATA_NUMBER, "HBM BW (GiB/s)"},
    {"cmem_read_bw", DATA_NUMBER, "CMEM Read BW (GiB/s)"},
    {"cmem_write_bw", DATA_NUMBER, "CMEM Write BW (GiB/s)"},
    {"operational_intensity", DATA_NUMBER, "Operational intensity (FLOPS/Byte)"},
    {"bound_by", DATA_STRING, "Bound by"},
    {"hlo_rematerialization", DATA_STRING, "Rematerialization"},
    {"outside_compilation", DATA_STRING, "Outside Compilation"},
    {"autotuned", DATA_STRING, "Autotuned"},
    {"source_info", DATA_STRING, "Source Info"},
    {"core_type", DATA_STRING, "TPU core type"},
    {"parent_op_name", DATA_STRING, "Parent op name"},
    {"vdd_energy", DATA_NUMBER, "VDD Energy (J)"},
    {0},
};

typedef struct {
    DataTable *table;
    const DeviceOps *all;
    double rank, cumulative_share;
    Buffer text; /* Of the cell in hand. */
} Writing;

/* XLA names an instruction that it repeats to save memory, and JAX the scope of one. */
static bool is_rematerialized(const DeviceOp *op) {
    return (*op->expression && text_contains(op->name, ".remat")) ||
           text_contains(op->origin, "/rematted_computation/");
}

static bool is_outside_compilation(const DeviceOp *op) {
    return text_ends(op->origin, ":XlaSendToHost") || text_ends(op->origin, ":XlaRecvFromHost") ||
           (text_contains(op->expression, "send-done") && text_contains(op->expression, "is_host_transfer=true"));
}

static void write_rates(DataTable *table, const DeviceOp *op, const DevicePeaks *peaks) {
    Roofline rates = roofline_measure(&op->sums.work, op->sums.total_ps, peaks);
    data_table_number(table, ratio(op->dma_stall_ps, op->sums.total_ps));
    data_table_number(table, rates.model_gflop_per_s);
    data_table_number(table, rates.gflop_per_s);
    data_table_number(table, rates.gib_per_s);
    data_table_number(table, rates.path_gib_per_s[MEMORY_HBM]);
    data_table_number(table, rates.path_gib_per_s[MEMORY_CMEM_READ]);
    data_table_number(table, rates.path_gib_per_s[MEMORY_CMEM_WRITE]);
    data_table_number(table, rates.flops_per_byte);
    data_table_string(table, rates.bound_by);
}

/* An op that the trace gives no label is named by its whole text, "%add.1 = f32[] add(...)". */
static const char *short_name(Buffer *out, const char *name) {
    const char *start = name + (*name == '%'), *end = strstr(start, " = ");
    out->size = 0;
    buffer_append(out, start, end ? (size_t)(end - start) : strlen(start));
    return buffer_text(out);
}

/* A SparseCore's op has a `parent`, which has its time already, and so no rank and no share. */
static bool write_row(Writing *writing, const DeviceOp *op, const DeviceOp *parent, Error *err) {
    DataTable *table = writing->table;
    const DeviceOps *all = writing->all;
    double share = parent ? 0 : ratio(op->sums.self_ps / 1e6, all->time.span_ps / 1e6);
    writing->cumulative_share += share;
    data_table_number(table, parent ? 0 : ++writing->rank);
    data_table_string(table, op->program_id);
    data_table_string(table, op->category);
    data_table_string(table, short_name(&writing->text, op->name));
    data_table_string(table, *op->expression ? op->expression : op->name);
    data_table_string(table, op->origin);
    xprof_write_times(table, &op->sums);
    data_table_number(table, share * 100);
    data_table_number(table, parent ? 0 : writing->cumulative_share * 100);
    write_rates(table, op, &all->peaks);
    data_table_string(table, is_rematerialized(op) ? "Yes" : "No");
    data_table_string(table, is_outside_compilation(op) ? "Yes" : "No");
    data_table_string(table, "No"); /* No trace says that an op was autotuned. */
    data_table_string(table, xprof_source_markup(&writing->text, op->source, op->stack));
    data_table_string(table, parent ? "SparseCore" : all->gathered.device_type == DEVICE_TPU ? "TensorCore" : "");
    data_table_string(table, parent ? parent->name : "");
    data_table_number(table, op->energy_j);
    return (!writing->text.failed || error_memory(err)) && data_table_end_row(table, err);
}

static bool write_table(DeviceOps *all, DataTable *table, Error *err) {
    Writing writing = {.table = table, .all = all};
    bool ok = true;
    data_table_begin(table, columns);
    for (size_t i = 0; ok && i < all->ops.count; i++) {
        const DeviceOp *op = &all->ops.items[i];
        ok = write_row(&writing, op, NULL, err);
        for (const DeviceOp *inner = op->inner; ok && inner; inner = inner->next)
            ok = write_row(&writing, inner, op, err);
    }
    data_table_end(table, NULL, buffer_text(&all->gathered.warnings));
    buffer_free(&writing.text);
    return ok;
}

bool hlo_stats_tables(const Request *request, const Selection *selection, DataTable *table, Error *err) {
    DeviceOps all;
    bool ok = device_ops_open(&all, request, selection, FOR_HLO_STATS, reply_progress(table->reply), err) &&
              write_table(&all, table, err);
    device_ops_close(&all);
    return ok;
}
