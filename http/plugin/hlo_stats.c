/* The tool hlo_stats: the devices' ops by self time; in a trace without a device, XLA's ops on the CPU. */
#include "analyzer/base/text.h"
#include "analyzer/stats/roofline.h"
#include "http/plugin/tools.h"
#include "http/plugin/xprof_ops.h"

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

#define STATEMENT(WHERE)                                                                                          \
    "SELECT program_id, max(type), name, ifnull(max(expression), name), max(origin), max(source), max(stack),"    \
    " max(is_xla), total(dma_stall_ps), sum(occurrences), " OP_SUMS ", total(hbm_bytes), total(cmem_read_bytes)," \
    " total(cmem_write_bytes), total(vmem_read_bytes), total(vmem_write_bytes) FROM ops WHERE " WHERE             \
    " GROUP BY program_id, name ORDER BY self DESC, name, program_id"

typedef struct {
    const char *program_id, *category, *name, *expression, *origin, *source, *stack;
    bool is_xla;
    double dma_stall_ps;
    OpSums sums;
} Op;

typedef struct {
    DataTable *table;
    DevicePeaks peaks;
    SideTime time;
    double cumulative_share;
    const char *core_type;
    Buffer markup;
} Writing;

static Op read_op(sqlite3_stmt *row) {
    Cells cells = {row, 0};
    Op op = {0};
    const char **texts[] = {&op.program_id, &op.category, &op.name, &op.expression, &op.origin, &op.source, &op.stack};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        *texts[i] = cells_text(&cells);
    op.is_xla = cells_number(&cells) > 0;
    op.dma_stall_ps = cells_number(&cells);
    op.sums = xprof_read_sums(&cells);
    op.sums.work.path_bytes[MEMORY_HBM] = cells_number(&cells);
    for (MemoryPath path = MEMORY_CMEM_READ; path <= MEMORY_VMEM_WRITE; path++)
        op.sums.work.path_bytes[path] = cells_number(&cells);
    return op;
}

/* XLA names an instruction that it repeats to save memory, and JAX the scope of one. */
static bool is_rematerialized(const Op *op) {
    return (op->is_xla && text_contains(op->name, ".remat")) || text_contains(op->origin, "/rematted_computation/");
}

static bool is_outside_compilation(const Op *op) {
    return text_ends(op->origin, ":XlaSendToHost") || text_ends(op->origin, ":XlaRecvFromHost") ||
           (text_contains(op->expression, "send-done") && text_contains(op->expression, "is_host_transfer=true"));
}

static void write_rates(DataTable *table, const Op *op, const DevicePeaks *peaks) {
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

static bool write_row(void *context, sqlite3_stmt *row, Error *err) {
    Writing *writing = context;
    DataTable *table = writing->table;
    Op op = read_op(row);
    double share = ratio(op.sums.self_ps / 1e6, writing->time.span_ps / 1e6);
    writing->cumulative_share += share;
    data_table_number(table, (double)table->row_count + 1);
    data_table_string(table, op.program_id);
    data_table_string(table, op.category);
    data_table_string(table, op.name);
    data_table_string(table, op.expression);
    data_table_string(table, op.origin);
    xprof_write_times(table, &op.sums);
    data_table_number(table, share * 100);
    data_table_number(table, writing->cumulative_share * 100);
    write_rates(table, &op, &writing->peaks);
    data_table_string(table, is_rematerialized(&op) ? "Yes" : "No");
    data_table_string(table, is_outside_compilation(&op) ? "Yes" : "No");
    data_table_string(table, "No"); /* No trace says that an op was autotuned. */
    data_table_string(table, xprof_source_markup(&writing->markup, op.source, op.stack));
    data_table_string(table, writing->core_type);
    /* Only a SparseCore's ops have a parent, and they have no rows here. Energy is not read. */
    data_table_string(table, "");
    data_table_number(table, 0);
    return (!writing->markup.failed || error_memory(err)) && data_table_end_row(table, err);
}

static bool write_table(Gathered *gathered, DataTable *table, Error *err) {
    Side side = gathered->device_type == DEVICE_CPU ? SIDE_HOST : SIDE_DEVICE;
    const char *statement = side == SIDE_HOST ? STATEMENT("is_xla") : STATEMENT("side = 'device'");
    Writing writing = {.table = table, .core_type = gathered->device_type == DEVICE_TPU ? "TensorCore" : ""};
    data_table_begin(table, columns);
    bool ok = xprof_read_peaks(gathered, &writing.peaks, err) && xprof_read_time(gathered, side, &writing.time, err) &&
              index_db_select(&gathered->db, statement, write_row, &writing, err);
    data_table_end(table, NULL, buffer_text(&gathered->warnings));
    buffer_free(&writing.markup);
    return ok;
}

bool hlo_stats_tables(const Request *request, const Selection *selection, DataTable *table, Error *err) {
    static const IndexTable *const wanted[] = {&xprof_ops, &xprof_activity, &xprof_devices, NULL};
    Gathered gathered;
    bool ok = gather_open(&gathered, request, selection, reply_progress(table->reply), wanted, err) &&
              write_table(&gathered, table, err);
    gather_close(&gathered);
    return ok;
}
