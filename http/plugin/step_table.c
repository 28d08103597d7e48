#include "http/plugin/step_table.h"

#include <inttypes.h>

/* A list of them ends with one whose id is NULL. The first holds the step's name. */
typedef struct {
    DataColumn column;
    Figure figure;
    const char *summary; /* The stem of the properties that sum it up, or NULL. */
} StepColumn;

static const StepColumn generic_columns[] = {
    {.column = {"stepnum", DATA_STRING, "Step number"}},
    {{"deviceComputeTimeMs", DATA_NUMBER, "Device compute"}, FIGURE_COMPUTE, "device_compute"},
    {{"deviceToDeviceTimeMs", DATA_NUMBER, "Device to device"}, FIGURE_DEVICE_COPY, "device_to_device"},
    {{"deviceCollectivesTimeMs", DATA_NUMBER, "Device collective communication"},
     FIGURE_COLLECTIVE,
     "device_collectives"},
    {{"hostComputeTimeMs", DATA_NUMBER, "Host compute"}, FIGURE_HOST, "host_compute"},
    {{"kernelLaunchTimeMs", DATA_NUMBER, "Kernel launch"}, FIGURE_NEVER, "kernel_launch"},
    {{"infeedTimeMs", DATA_NUMBER, "Input"}, FIGURE_INPUT, "infeed"},
    {{"outfeedTimeMs", DATA_NUMBER, "Output"}, FIGURE_OUTPUT, "outfeed"},
    {{"compileTimeMs", DATA_NUMBER, "Compilation"}, FIGURE_NEVER, "compile"},
    {{"otherTimeMs", DATA_NUMBER, "All others"}, FIGURE_OTHER, "other"},
    {.column = {"tooltip", DATA_TOOLTIP, "tooltip"}},
    {{"stepTimeMs", DATA_NUMBER, "Step time"}, FIGURE_STEP, NULL},
    {.column = {0}},
};

static const StepColumn tpu_columns[] = {
    {.column = {"stepnum", DATA_STRING, "stepnum"}},
    {{"tcComputeTimeMs", DATA_NUMBER, "TensorCore compute (in ms)"}, FIGURE_COMPUTE, "tc_compute"},
    {{"scv0ComputeTimeMs", DATA_NUMBER, "SparseCoreV0 compute (in ms)"}, FIGURE_SPARSE_WAIT, "scv0_compute"},
    {{"scv0InfeedTimeMs", DATA_NUMBER, "SparseCoreV0 input (in ms)"}, FIGURE_NEVER, "scv0_infeed"},
    {{"tcInfeedTimeMs", DATA_NUMBER, "TensorCore input (in ms)"}, FIGURE_INPUT, "tc_infeed"},
    {{"tcOutfeedTimeMs", DATA_NUMBER, "TensorCore output (in ms)"}, FIGURE_OUTPUT, "tc_outfeed"},
    {{"tcIdleTimeMs", DATA_NUMBER, "TensorCore idle (in ms)"}, FIGURE_OTHER, "tc_idle"},
    {{"hostTransferTimeMs", DATA_NUMBER, "Host transfer (in ms)"}, FIGURE_HOST_TRANSFER, "host_transfer"},
    {.column = {"tooltip", DATA_TOOLTIP, "tooltip"}},
    {{"infeedPercentAverage", DATA_NUMBER, "% step time waiting for input data"}, FIGURE_MEAN_INPUT_PCT, NULL},
    {{"infeedPercentMin", DATA_INTERVAL, "Infeed percent min"}, FIGURE_LEAST_INPUT_PCT, NULL},
    {{"infeedPercentMax", DATA_INTERVAL, "Infeed percent max"}, FIGURE_MOST_INPUT_PCT, NULL},
    {.column = {0}},
};

enum { MOST_COLUMNS = 13 };

/* A TPU with SparseCores has no columns for their forerunner. */
static void choose_columns(const JobFigures *job, StepColumn *chosen) {
    for (const StepColumn *from = job->device == DEVICE_TPU ? tpu_columns : generic_columns; from->column.id; from++)
        if (!job->has_sparse_cores || strncmp(from->column.id, "scv0", 4) != 0)
            *chosen++ = *from;
}

static void write_ms(Buffer *out, const char *before, const char *label, double value) {
    buffer_puts(out, before);
    buffer_puts(out, label);
    buffer_puts(out, ": ");
    buffer_fixed(out, value, 2);
    buffer_puts(out, " ms");
}

static void write_generic_tooltip(Buffer *out, const StepFigures *step) {
    buffer_puts(out, "Step ");
    write_ms(out, step->name, ", duration", step->value[FIGURE_STEP]);
    for (size_t i = COUNT_OF(generic_columns); i--;) {
        const StepColumn *part = &generic_columns[i];
        if (part->summary)
            write_ms(out, "\n-", part->figure == FIGURE_COLLECTIVE ? "Device collectives" : part->column.label,
                     step->value[part->figure]);
    }
}

static void write_tpu_tooltip(Buffer *out, const StepFigures *step) {
    const double *ms = step->value;
    buffer_printf(out, "step %" PRId64 ":\nTime waiting for input data = %.3f ms, Step time = %.3f ms", step->number,
                  ms[FIGURE_INPUT],
                  ms[FIGURE_COMPUTE] + ms[FIGURE_SPARSE_WAIT] + ms[FIGURE_INPUT] + ms[FIGURE_OUTPUT] +
                      ms[FIGURE_OTHER]);
}

static bool write_rows(DataTable *table, const JobFigures *job, const StepColumn *columns, Error *err) {
    Buffer tooltip = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < job->steps.count; i++) {
        const StepFigures *step = &job->steps.items[i];
        tooltip.size = 0;
        (job->device == DEVICE_TPU ? write_tpu_tooltip : write_generic_tooltip)(&tooltip, step);
        data_table_string(table, step->name);
        for (const StepColumn *next = columns + 1; next->column.id; next++)
            if (next->column.type == DATA_TOOLTIP)
                data_table_string(table, buffer_text(&tooltip));
            else
                data_table_number(table, step->value[next->figure]);
        ok = (!tooltip.failed || error_memory(err)) && data_table_end_row(table, err);
    }
    buffer_free(&tooltip);
    return ok;
}

static void add_number(PropertyList *properties, const char *stem, const char *ending, int digits, double value) {
    properties_add(properties, arena_printf(properties->arena, "%s_%s", stem, ending), "%.*f", digits, value);
}

static void add_spread(PropertyList *properties, const char *stem, int digits, Spread spread) {
    add_number(properties, stem, "average", digits, spread.mean);
    add_number(properties, stem, "standard_deviation", digits, spread.deviation);
    add_number(properties, stem, "minimum", digits, spread.least);
    add_number(properties, stem, "maximum", digits, spread.most);
}

/* The columns up to the tooltip are the chart's. */
static void add_chart_columns(PropertyList *properties, const StepColumn *columns, const char *before_tooltip) {
    Buffer ids = {0};
    for (; columns->column.type != DATA_TOOLTIP; columns++)
        buffer_printf(&ids, "%s,", columns->column.id);
    properties_add(properties, "step_time_graph_column_ids", "%s%stooltip", buffer_text(&ids), before_tooltip);
    properties->failed |= ids.failed;
    buffer_free(&ids);
}

static void add_generic_properties(PropertyList *properties, const JobFigures *job, const StepColumn *columns,
                                   const Advice *advice) {
    add_chart_columns(properties, columns, " ");
    add_spread(properties, "steptime_ms", 1, step_figures_spread(job, FIGURE_STEP));
    for (const StepColumn *part = columns + 1; part->summary; part++) {
        Spread spread = step_figures_spread(job, part->figure);
        add_number(properties, part->summary, "time_ms_avg", 1, spread.mean);
        add_number(properties, part->summary, "time_ms_sdv", 1, spread.deviation);
    }
    /* In this table, both keys of a pair hold the statement. */
    properties_add(properties, "device_collectives_bottleneck", "%s", advice->collectives.statement);
    properties_add(properties, "device_collectives_statement", "%s", advice->collectives.statement);
    properties_add(properties, "all_other_bottleneck", "%s", advice->other.statement);
    properties_add(properties, "all_other_statement", "%s", advice->other.statement);
    properties_add(properties, "kernel_launch_bottleneck", "%s", "");
    properties_add(properties, "kernel_launch_statement", "%s", "");
}

static void add_mean(PropertyList *properties, const JobFigures *job, const char *stem, Figure figure) {
    add_number(properties, stem, "ms_average", 2, step_figures_spread(job, figure).mean);
}

void step_table_add_activity(PropertyList *properties, const JobFigures *job, bool even_zero) {
    if (even_zero || step_figures_spread(job, FIGURE_EITHER_ACTIVE).mean > 0)
        add_mean(properties, job, "active_steptime", FIGURE_EITHER_ACTIVE);
    if (even_zero || step_figures_spread(job, FIGURE_ACTIVE).mean > 0)
        add_mean(properties, job, "tc_active", FIGURE_ACTIVE);
    if (job->has_sparse_cores && step_figures_spread(job, FIGURE_SC_STEP).most > 0)
        add_mean(properties, job, "sc_active", FIGURE_SC_ACTIVE);
}

static void add_tpu_properties(PropertyList *properties, const JobFigures *job, const StepColumn *columns,
                               const Advice *advice) {
    add_chart_columns(properties, columns, "");
    add_spread(properties, "steptime_ms", 2, step_figures_spread(job, FIGURE_STEP));
    add_spread(properties, "infeed_percent", 1, step_figures_spread(job, FIGURE_MOST_INPUT_PCT));
    for (const StepColumn *part = columns + 1; part->summary; part++)
        add_mean(properties, job, part->summary, part->figure);
    step_table_add_activity(properties, job, true);
    properties_add(properties, "output_conclusion", "%s", advice->output.statement);
    Spread sparse_step = step_figures_spread(job, FIGURE_SC_STEP);
    if (!job->has_sparse_cores || sparse_step.most <= 0)
        return;
    add_mean(properties, job, "sc_compute", FIGURE_SC_COMPUTE);
    add_mean(properties, job, "sc_infeed", FIGURE_SC_INPUT);
    add_mean(properties, job, "sc_outfeed", FIGURE_SC_OUTPUT);
    add_mean(properties, job, "sc_idle", FIGURE_SC_IDLE);
    properties_add(properties, "sc_step_time_ms_average", "%.1f", sparse_step.mean);
}

bool step_table_write(DataTable *table, const JobFigures *job, const Advice *advice, Arena *arena, Error *err) {
    StepColumn columns[MOST_COLUMNS] = {0};
    DataColumn heads[MOST_COLUMNS];
    choose_columns(job, columns);
    for (size_t i = 0; i < MOST_COLUMNS; i++)
        heads[i] = columns[i].column;
    PropertyList properties = {.arena = arena};
    properties_add(&properties, "hardware_type", "%s",
                   job->device == DEVICE_CPU ? "CPU_ONLY" : device_type_name(job->device));
    properties_add(&properties, "input_conclusion", "%s", advice->statement);
    properties_add(&properties, "summary_nextstep", "%s", advice->next_step);
    (job->device == DEVICE_TPU ? add_tpu_properties : add_generic_properties)(&properties, job, columns, advice);
    data_table_begin(table, heads);
    return write_rows(table, job, columns, err) && data_table_end_with(table, &properties, err);
}
