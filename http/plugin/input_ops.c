#include "http/plugin/input_ops.h"

#include <math.h>

#include "analyzer/base/text.h"
#include "analyzer/stats/roofline.h"

const IndexTable xprof_input_ops = {"input_ops", "category, stage_id, name, occurrences, total_ps, self_ps",
                                    "SELECT * FROM input_ops"};

enum { ENQUEUE, ON_DEMAND, IN_ADVANCE, PREPROCESSING, UNKNOWN, CATEGORY_COUNT };

static const struct {
    const char *name, *label, *property;
} categories[CATEGORY_COUNT] = {
    {"enqueue", "Enqueue", "enqueue_us"},
    {"read_on_demand", "Demanded file read", "demanded_file_read_us"},
    {"read_in_advance", "Advanced file read", "advanced_file_read_us"},
    {"preprocessing", "Preprocessing", "preprocessing_us"},
    {"unknown", "Unknown", "unclassified_nonequeue_us"},
};

static const DataColumn columns[] = {
    {"opName", DATA_STRING, "Input Op"},
    {"count", DATA_NUMBER, "Count"},
    {"timeInMs", DATA_NUMBER, "Total Time (in ms)"},
    {"timeInPercent", DATA_NUMBER, "Total Time (as % of total input-processing time)"},
    {"selfTimeInMs", DATA_NUMBER, "Total Self Time (in ms)"},
    {"selfTimeInPercent", DATA_NUMBER, "Total Self Time (as % of total input-processing time)"},
    {"category", DATA_STRING, "Category"},
    {0},
};

static const char merged[] =
    "SELECT name, max(category), total(occurrences), total(total_ps), total(self_ps) AS self,"
    " (SELECT total(self_ps) FROM input_ops) FROM input_ops GROUP BY stage_id, name ORDER BY self DESC, name, stage_id";

bool input_ops_exist(Gathered *gathered, bool *exist, Error *err) {
    double self_ps = 0;
    bool ok = gather_numbers(
        gathered, "SELECT total(self_ps) FROM input_ops WHERE category NOT IN ('enqueue', 'wait', 'unknown')", &self_ps,
        1, err);
    *exist = self_ps > 0;
    return ok;
}

typedef struct {
    DataTable *table;
    double time_us[CATEGORY_COUNT];
} Writing;

static bool write_row(void *context, sqlite3_stmt *row, Error *err) {
    Writing *writing = context;
    Cells cells = {row, 0};
    const char *name = cells_text(&cells), *category_name = cells_text(&cells);
    double count = cells_number(&cells), total_ps = cells_number(&cells), self_ps = cells_number(&cells);
    double all_ps = cells_number(&cells);
    category_name = text_equal(category_name, "data_loader") ? "preprocessing" : category_name; /* XProf has none. */
    int category = 0;
    while (category < UNKNOWN && !text_equal(categories[category].name, category_name))
        category++;
    writing->time_us[category] += self_ps / 1e6;
    data_table_string(writing->table, name);
    data_table_number(writing->table, count);
    /* By way of a percentage, which decides the last bit. */
    data_table_number(writing->table, total_ps / 1e9);
    data_table_number(writing->table, 100 * ratio(total_ps, all_ps) / 100);
    data_table_number(writing->table, self_ps / 1e9);
    data_table_number(writing->table, 100 * ratio(self_ps, all_ps) / 100);
    data_table_string(writing->table, categories[category].label);
    return data_table_end_row(writing->table, err);
}

/* If enqueuing takes a known share of the feeding thread's time, the rest of that time is shared out among the
 * categories between, and what they cannot claim is unknown. */
static void scale_times(double *time_us, double enqueue_share) {
    double staged_us = time_us[ON_DEMAND] + time_us[IN_ADVANCE] + time_us[PREPROCESSING];
    bool is_known = enqueue_share > 0 && time_us[ENQUEUE] > 0;
    double rest_us = is_known ? time_us[ENQUEUE] * (1 - enqueue_share) / enqueue_share : staged_us;
    time_us[UNKNOWN] = rest_us;
    for (int category = ON_DEMAND; category < UNKNOWN; category++) {
        time_us[category] = ratio(rest_us * time_us[category], staged_us);
        time_us[UNKNOWN] -= time_us[category];
    }
    time_us[UNKNOWN] = time_us[UNKNOWN] > 0 ? time_us[UNKNOWN] : 0;
}

bool input_ops_write(Gathered *gathered, const JobFigures *job, Arena *arena, DataTable *table, Error *err) {
    Writing writing = {.table = table};
    double enqueues[2] = {0}; /* Their time, and the time from one to the next. */
    data_table_begin(table, columns);
    if (!index_db_select(&gathered->db, merged, write_row, &writing, err) ||
        !gather_numbers(gathered, "SELECT total(enqueue_ps), total(enqueue_span_ps) FROM hosts", enqueues, 2, err))
        return false;
    double share = enqueues[1] > 0 ? enqueues[0] / enqueues[1]
                                   : ratio(step_figures_spread(job, FIGURE_TO_DEVICE).mean,
                                           step_figures_spread(job, FIGURE_STEP).mean);
    scale_times(writing.time_us, fmin(1, share));
    PropertyList properties = {.arena = arena};
    for (int category = 0; category < CATEGORY_COUNT; category++)
        properties_add(&properties, categories[category].property, "%.3f", writing.time_us[category]);
    return data_table_end_with(table, &properties, err);
}
