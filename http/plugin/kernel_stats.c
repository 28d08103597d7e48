/* The tool kernel_stats: GPU kernels by total time. */
#include "http/plugin/tools.h"
#include "http/plugin/xprof_ops.h"

static const DataColumn columns[] = {
    {"rank", DATA_NUMBER, "Rank"},
    {"kernel_name", DATA_STRING, "Kernel Name"},
    {"registers_per_thread", DATA_NUMBER, "Registers per thread"},
    {"shmem_bytes", DATA_NUMBER, "Shared Mem bytes"},
    {"block_dim", DATA_STRING, "Block dim"},
    {"grid_dim", DATA_STRING, "Grid dim"},
    {"occupancy_pct", DATA_NUMBER, "Theoretical Occupancy %"},
    {"is_op_tensor_core_eligible", DATA_BOOLEAN, "Op is TensorCore eligible"},
    {"is_kernel_using_tensor_core", DATA_BOOLEAN, "Kernel uses TensorCore"},
    {"op_name", DATA_STRING, "Op Name"},
    {"occurrences", DATA_NUMBER, "Occurrences"},
    {"total_duration_us", DATA_NUMBER, "Total Duration (μs)"},
    {"avg_duration_us", DATA_NUMBER, "Avg Duration (μs)"},
    {"min_duration_us", DATA_NUMBER, "Min Duration (μs)"},
    {"max_duration_us", DATA_NUMBER, "Max Duration (μs)"},
    {0},
};

static const char statement[] =
    "SELECT name, registers, static_bytes + dynamic_bytes, block, grid, occupancy_pct, is_eligible, uses_tensor_core,"
    " op_name, occurrences, total_ns, total_ns / occurrences, min_ns, max_ns FROM " RANKED_KERNELS;

static bool write_row(void *context, sqlite3_stmt *row, Error *err) {
    DataTable *table = context;
    Cells cells = {row, 0};
    data_table_number(table, (double)table->row_count + 1);
    data_table_string(table, cells_text(&cells));
    data_table_number(table, cells_number(&cells));
    data_table_number(table, cells_number(&cells));
    data_table_string(table, cells_text(&cells));
    data_table_string(table, cells_text(&cells));
    data_table_number(table, (float)cells_number(&cells)); /* XProf keeps the occupancy in 32 bits. */
    data_table_boolean(table, cells_number(&cells) > 0);
    data_table_boolean(table, cells_number(&cells) > 0);
    data_table_string(table, cells_text(&cells));
    data_table_number(table, cells_number(&cells));
    while (cells.next < sqlite3_column_count(row))
        data_table_number(table, cells_number(&cells) / 1e3);
    return data_table_end_row(table, err);
}

bool kernel_stats_tables(const Request *request, const Selection *selection, DataTable *table, Error *err) {
    static const IndexTable *const wanted[] = {&xprof_kernels, NULL};
    Gathered gathered;
    bool ok = gather_open(&gathered, request, selection, reply_progress(table->reply), wanted, err);
    if (ok) {
        data_table_begin(table, columns);
        ok = index_db_select(&gathered.db, statement, write_row, table, err);
        data_table_end(table, NULL, buffer_text(&gathered.warnings));
    }
    gather_close(&gathered);
    return ok;
}
