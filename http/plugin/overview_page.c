/* The tool overview_page: top ops, steps, the environment, tips, inference latency, an empty object, diagnostics. */
#include "analyzer/base/text.h"
#include "http/plugin/diagnostics.h"
#include "http/plugin/framework_ops.h"
#include "http/plugin/input_ops.h"
#include "http/plugin/overview_ops.h"
#include "http/plugin/step_table.h"
#include "http/plugin/tools.h"
#include "http/plugin/xprof_costs.h"
#include "http/plugin/xprof_model.h"
#include "http/plugin/xprof_ops.h"
#include "http/plugin/xprof_steps.h"

enum { LITTLE_16_BIT_PCT = 10 };

typedef struct {
    Gathered gathered;
    Arena *arena;
    JobFigures job;
    Advice advice;
    bool is_training;
} Overview;

/* An XSpace has nothing for its rows. A file is a task, and hosts are told apart by the names inside the files. */
static bool write_environment(Overview *overview, DataTable *table, Error *err) {
    static const DataColumn columns[] = {{"host_id", DATA_STRING, "host_id"},
                                         {"command_line", DATA_STRING, "command_line"},
                                         {"start_time", DATA_STRING, "start_time"},
                                         {"bns_address", DATA_STRING, "bns_address"},
                                         {0}};
    DeviceModel model;
    double host_count = 1;
    size_t task_count = overview->gathered.host_count;
    if (!xprof_read_model(&overview->gathered, overview->arena, &model, err) ||
        !gather_numbers(&overview->gathered, "SELECT count(DISTINCT hostname) FROM hosts", &host_count, 1, err))
        return false;
    PropertyList properties = {.arena = overview->arena};
    properties_add(&properties, "host_count", "%.0f", host_count);
    properties_add(&properties, "task_count", "%zu (num tasks per host = %zu)", task_count,
                   task_count / max_size((size_t)host_count, 1));
    properties_add(&properties, "device_type", "%s", model.name);
    properties_add(&properties, "device_core_count", "%.0f", model.core_count);
    properties_add(&properties, "is_training", "%s", overview->is_training ? "true" : "false");
    data_table_begin(table, columns);
    return data_table_end_with(table, &properties, err);
}

static bool add_precision(Overview *overview, PropertyList *properties, Error *err) {
    double share_pct = 0;
    if (!gather_numbers(
            &overview->gathered,
            "SELECT ifnull(100 * total(compute_16_ps) / total(compute_16_ps + compute_32_ps), 100) FROM hosts",
            &share_pct, 1, err))
        return false;
    if (share_pct < LITTLE_16_BIT_PCT)
        properties_add(properties, "precision_statement",
                       "%.1f%% of the device's compute is known to be in 16 bits. Mixed precision may be faster.",
                       share_pct);
    else
        properties_add(properties, "precision_statement", "%s", "");
    return true;
}

static bool write_tips(Overview *overview, DataTable *table, Error *err) {
    static const DataColumn columns[] = {{"tip_type", DATA_STRING, "tip_type"},
                                         {"link", DATA_STRING, "link"},
                                         {"description", DATA_STRING, "description"},
                                         {0}};
    static const char *const tips[][3] = {
        {"faq", "contrail report: the verdict, and any warnings about the capture", "Checking the capture"},
        {"host", "input_pipeline_analyzer: which stages of the input take the time", "Cutting the host's time"},
        {"host", "trace_viewer: what the host's threads do while the device waits", "Cutting the host's time"},
        {"device", "framework_op_stats: the ops that take the longest", "Cutting the device's time"},
        {"device", "trace_viewer: the gaps between the device's ops", "Cutting the device's time"},
        {"doc", "contrail report --view steps: each step, with the host's part", "In a terminal"},
        {"doc", "contrail query: SQL over the events and their statistics", "In a terminal"},
    };
    const Advice *advice = &overview->advice;
    PropertyList properties = {.arena = overview->arena};
    properties_add(&properties, "bottleneck", "%s", advice->bottleneck);
    properties_add(&properties, "statement", "%s", advice->statement);
    properties_add(&properties, "non_bottleneck_tip_types", "%s",
                   text_equal(advice->bottleneck, "host")     ? "device"
                   : text_equal(advice->bottleneck, "device") ? "host"
                                                              : "");
    properties_add(&properties, "kernel_launch_bottleneck", "no");
    properties_add(&properties, "kernel_launch_statement", "%s", "");
    properties_add(&properties, "all_other_bottleneck", "%s", advice->other.level);
    properties_add(&properties, "all_other_statement", "%s", advice->other.statement);
    properties_add(&properties, "device_collectives_bottleneck", "%s", advice->collectives.level);
    properties_add(&properties, "device_collectives_statement", "%s", advice->collectives.statement);
    bool ok = add_precision(overview, &properties, err);
    data_table_begin(table, columns);
    for (size_t row = 0; ok && row < COUNT_OF(tips); row++) {
        for (size_t i = 0; i < COUNT_OF(tips[row]); i++)
            data_table_string(table, tips[row][i]);
        ok = data_table_end_row(table, err);
    }
    return ok && data_table_end_with(table, &properties, err);
}

/* Contrail has no inference profile. */
static void write_latency(DataTable *table) {
    static const DataColumn columns[] = {
        {"percentile", DATA_STRING, "percentile"},
        {"hostTimeMs", DATA_NUMBER, "Host time (in ms)"},
        {"deviceTimeMs", DATA_NUMBER, "Device time (in ms)"},
        {"communicationTimeMs", DATA_NUMBER, "Host-device communication time (in ms)"},
        {"totalTimeMs", DATA_NUMBER, "Total latency (in ms)"},
        {0},
    };
    data_table_begin(table, columns);
    data_table_end(table, NULL, "");
}

static bool write_later_tables(Overview *overview, DataTable *table, Error *err) {
    bool has_input_ops;
    if (!input_ops_exist(&overview->gathered, &has_input_ops, err) ||
        !step_advice_find(&overview->job, has_input_ops, overview->arena, &overview->advice, err) ||
        !step_table_write(data_table_next(table), &overview->job, &overview->advice, overview->arena, err) ||
        !write_environment(overview, data_table_next(table), err) || !write_tips(overview, data_table_next(table), err))
        return false;
    write_latency(data_table_next(table));
    buffer_puts(reply_body(table->reply), ",{}");
    return diagnostics_write(&overview->gathered, true, data_table_next(table), err);
}

bool overview_page_tables(const Request *request, const Selection *selection, DataTable *table, Error *err) {
    static const IndexTable *const wanted[] = {&xprof_ops,   &xprof_kernels,   &xprof_activity, &xprof_models,
                                               &xprof_hosts, &xprof_input_ops, &xprof_issues,   NULL};
    static const GatheredPart parts[] = {
        {&op_costs_part, HAS_GPU_OPS_TO_COST, .visit = xprof_costs_add}, {.visit_base = xprof_steps_gather}, {0}};
    Overview overview = {.arena = request->arena};
    Gathered *gathered = &overview.gathered;
    bool ok = gather_open_with_parts(gathered, request, selection, reply_progress(table->reply), wanted, parts, err) &&
              framework_ops_rank(gathered, request->arena, &overview.is_training, err) &&
              step_figures_read(gathered, request->arena, &overview.job, err);
    data_table_punctuate(table, '[');
    ok = ok && overview_ops_write(gathered, &overview.job, request->arena, table, err) &&
         (table->is_csv || write_later_tables(&overview, table, err));
    data_table_punctuate(table, ']');
    array_free(&overview.job.steps);
    gather_close(gathered);
    return ok;
}
