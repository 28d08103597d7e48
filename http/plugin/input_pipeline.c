/* The tool input_pipeline_analyzer: the TPU cores that waited longest, the steps, the input ops, tips, diagnostics. */
#include "http/plugin/diagnostics.h"
#include "http/plugin/input_ops.h"
#include "http/plugin/step_table.h"
#include "http/plugin/tools.h"
#include "http/plugin/xprof_steps.h"

/* A column for each step, and two rows. */
static bool write_hungriest_cores(DataTable *table, const JobFigures *job, Arena *arena, Error *err) {
    size_t count = job->steps.count;
    DataColumn *columns = arena_new(arena, DataColumn, count + 2);
    if (!columns)
        return error_memory(err);
    bool ok = true, on_tpu = job->device == DEVICE_TPU;
    for (size_t i = 0; ok && on_tpu && i <= count; i++) {
        const char *id = i ? arena_printf(arena, "%zu", i - 1) : "index";
        columns[i] = (DataColumn){id, DATA_STRING, i ? id : "Index"};
        ok = id || error_memory(err);
    }
    data_table_begin(table, columns);
    for (int row = 0; ok && on_tpu && row < 2; row++) {
        data_table_string(table, row ? "Core name" : "Step number");
        for (size_t i = 0; i < count; i++)
            data_table_string(table, row ? job->steps.items[i].hungriest_core : job->steps.items[i].name);
        ok = data_table_end_row(table, err);
    }
    data_table_end(table, NULL, "");
    return ok;
}

static bool write_tips(DataTable *table, Error *err) {
    static const DataColumn columns[] = {{"link", DATA_STRING, "link"}, {0}};
    static const char *const tips[] = {
        "Enqueue: each transfer to the device has a fixed cost, so send whole batches rather than their parts.",
        "Preprocessing: map in parallel, map after batching, or cache the result.",
        "Advanced file read: interleave more files at once, and prefetch more.",
        "Demanded file read: nothing buffers these reads, so the step waits for each. Add a prefetch after them.",
        "Other: time in no stage of tf.data or Grain. The host's threads in the trace viewer show what ran then.",
    };
    bool ok = true;
    data_table_begin(table, columns);
    for (size_t i = 0; ok && i < COUNT_OF(tips); i++) {
        data_table_string(table, tips[i]);
        ok = data_table_end_row(table, err);
    }
    data_table_end(table, NULL, "");
    return ok;
}

static bool write_later_tables(Gathered *gathered, const JobFigures *job, Arena *arena, DataTable *table, Error *err) {
    Advice advice;
    bool has_input_ops;
    return input_ops_exist(gathered, &has_input_ops, err) &&
           step_advice_find(job, has_input_ops, arena, &advice, err) &&
           step_table_write(data_table_next(table), job, &advice, arena, err) &&
           input_ops_write(gathered, job, arena, data_table_next(table), err) &&
           write_tips(data_table_next(table), err) && diagnostics_write(gathered, false, data_table_next(table), err);
}

bool input_pipeline_tables(const Request *request, const Selection *selection, DataTable *table, Error *err) {
    static const IndexTable *const wanted[] = {&xprof_hosts, &xprof_input_ops, &xprof_issues, NULL};
    Gathered gathered;
    JobFigures job = {0};
    bool ok = gather_open_with_parts(&gathered, request, selection, reply_progress(table->reply), wanted,
                                     xprof_steps_alone, err) &&
              step_figures_read(&gathered, request->arena, &job, err);
    data_table_punctuate(table, '[');
    ok = ok && write_hungriest_cores(table, &job, request->arena, err) &&
         (table->is_csv || write_later_tables(&gathered, &job, request->arena, table, err));
    data_table_punctuate(table, ']');
    array_free(&job.steps);
    gather_close(&gathered);
    return ok;
}
