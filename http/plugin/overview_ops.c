#include "http/plugin/overview_ops.h"

#include "analyzer/stats/roofline.h"
#include "http/plugin/step_table.h"
#include "http/plugin/xprof_ops.h"

static const char top_ops[] =
    "SELECT self, total_ps, flops, type, operation, is_eligible, tensor_core_share FROM ranked"
    " WHERE side = 'device' AND NOT is_idle ORDER BY place LIMIT 10";

typedef struct {
    DataTable *table;
    bool on_gpu;
    double op_ps, cumulative_share;
} Writing;

static bool write_row(void *context, sqlite3_stmt *row, Error *err) {
    Writing *writing = context;
    Cells cells = {row, 0};
    double share = ratio(cells_number(&cells), writing->op_ps), total_ps = cells_number(&cells);
    double flops = cells_number(&cells);
    writing->cumulative_share += share;
    data_table_number(writing->table, share);
    data_table_number(writing->table, writing->cumulative_share);
    data_table_string(writing->table, cells_text(&cells));
    data_table_string(writing->table, cells_text(&cells));
    data_table_number(writing->table, ratio(flops, total_ps / 1e3));
    for (int i = 0; writing->on_gpu && i < 2; i++)
        data_table_boolean(writing->table, cells_number(&cells) > 0);
    return data_table_end_row(writing->table, err);
}

static void add_share(PropertyList *properties, const char *name, double part, double whole) {
    properties_add(properties, name, "%.1f%%", 100 * ratio(part, whole));
}

static bool add_op_shares(Gathered *gathered, PropertyList *properties, Error *err) {
#define SIDE_SUMS \
    "SELECT total(occurrences), total(self), total(self * is_eager) FROM rolled WHERE NOT is_idle AND side = "
    enum { COUNT, SELF_PS, EAGER_PS, SUMS };
    double host[SUMS] = {0}, device[SUMS] = {0};
    if (!gather_numbers(gathered, SIDE_SUMS "'host'", host, SUMS, err) ||
        !gather_numbers(gathered, SIDE_SUMS "'device'", device, SUMS, err))
        return false;
    add_share(properties, "host_tf_op_percent", host[COUNT], host[COUNT] + device[COUNT]);
    add_share(properties, "device_tf_op_percent", device[COUNT], host[COUNT] + device[COUNT]);
    add_share(properties, "host_op_time_eager_percent", host[EAGER_PS], host[SELF_PS]);
    add_share(properties, "device_op_time_eager_percent", device[EAGER_PS], device[SELF_PS]);
    return true;
}

static bool add_host_facts(Gathered *gathered, PropertyList *properties, Error *err) {
    enum { MATRIX_UNIT, HBM, BITS_16, BITS_32, DUTY_SPAN, DUTY, SURE_DUTY, FACTS };
    double facts[FACTS] = {0};
    if (!gather_numbers(gathered,
                        "SELECT avg(matrix_unit_pct), avg(hbm_pct), total(compute_16_ps), total(compute_32_ps),"
                        " total(duty_span_ps), total(duty_ps), total(sure_duty_ps) FROM hosts"
                        " WHERE device_type = (SELECT max(device_type) FROM hosts)",
                        facts, FACTS, err))
        return false;
    properties_add(properties, "mxu_utilization_percent", "%.1f%%", facts[MATRIX_UNIT]);
    properties_add(properties, "hbm_utilization_percent", "%.1f%%", facts[HBM]);
    if (gathered->device_type == DEVICE_GPU) {
        add_share(properties, "device_compute_16bit_percent", facts[BITS_16], facts[BITS_16] + facts[BITS_32]);
        add_share(properties, "device_compute_32bit_percent", facts[BITS_32], facts[BITS_16] + facts[BITS_32]);
        return true;
    }
    add_share(properties, "device_duty_cycle_percent", facts[DUTY], facts[DUTY_SPAN]);
    add_share(properties, "device_duty_cycle_high_confidence_percent", facts[SURE_DUTY], facts[DUTY_SPAN]);
    if (facts[DUTY_SPAN] > facts[SURE_DUTY])
        properties_add(properties, "idle_time_high_confidence_ps", "%.6g", facts[DUTY_SPAN] - facts[SURE_DUTY]);
    return true;
}

/* XProf has these for a CPU too, as 0. It measures the first two nowhere. */
static void add_tpu_properties(PropertyList *properties, const JobFigures *job, const SideTime *time) {
    double on_tpu = job->device == DEVICE_TPU;
    add_share(properties, "flop_rate_utilization_relative_to_roofline", 0, 0);
    add_share(properties, "memory_bw_utilization_relative_to_hw_limit", 0, 0);
    add_share(properties, "device_idle_time_percent", 1 - ratio(time[SIDE_DEVICE].op_ps, time[SIDE_DEVICE].span_ps),
              on_tpu);
    add_share(properties, "host_idle_time_percent", 1 - ratio(time[SIDE_HOST].op_ps, time[SIDE_HOST].span_ps), on_tpu);
    step_table_add_activity(properties, job, false);
    if (!job->has_sparse_cores || step_figures_spread(job, FIGURE_SC_STEP).mean <= 0)
        return;
    properties_add(properties, "sc_steptime_average", "%.1f", step_figures_spread(job, FIGURE_SC_STEP).mean);
    properties_add(properties, "sc_infeed_time_avg", "%.1f", step_figures_spread(job, FIGURE_SC_INPUT).mean);
    properties_add(properties, "sc_outfeed_time_avg", "%.1f", step_figures_spread(job, FIGURE_SC_OUTPUT).mean);
    properties_add(properties, "sc_idle_time_avg", "%.1f", step_figures_spread(job, FIGURE_SC_IDLE).mean);
}

bool overview_ops_write(Gathered *gathered, const JobFigures *job, Arena *arena, DataTable *table, Error *err) {
    bool on_gpu = job->device == DEVICE_GPU;
    const DataColumn columns[] = {
        {"selfTimePercent", DATA_NUMBER, "Time (%)"},
        {"cumulativeTimePercent", DATA_NUMBER, "Cumulative time (%)"},
        {"category", DATA_STRING, "Category"},
        {"operation", DATA_STRING, "Operation"},
        {"flopRate", DATA_NUMBER, on_gpu ? "GFLOPs/Sec" : "Bf16 Normalized Flop Rate(GFLOPs/Sec)"},
        {on_gpu ? "tcEligibility" : NULL, DATA_BOOLEAN, "TensorCore eligibility"},
        {"tcUtilization", DATA_BOOLEAN, "Op is using TensorCore"},
        {0},
    };
    PropertyList properties = {.arena = arena};
    SideTime time[2] = {{0}};
    if (!xprof_read_time(gathered, SIDE_HOST, &time[SIDE_HOST], err) ||
        !xprof_read_time(gathered, SIDE_DEVICE, &time[SIDE_DEVICE], err) ||
        !add_op_shares(gathered, &properties, err) || !add_host_facts(gathered, &properties, err))
        return false;
    if (!on_gpu)
        add_tpu_properties(&properties, job, time);
    /* An XSpace holds none of these three. */
    properties_add(&properties, "host_trace_level", "0");
    properties_add(&properties, "remark_text", "%s", "");
    properties_add(&properties, "remark_color", "%s", "");
    data_table_begin(table, columns);
    return index_db_select(&gathered->db, top_ops, write_row, &(Writing){table, on_gpu, time[SIDE_DEVICE].op_ps, 0},
                           err) &&
           data_table_end_with(table, &properties, err);
}
