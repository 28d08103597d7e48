#include "http/plugin/xprof_ops.h"

#include "analyzer/base/text.h"
#include "analyzer/stats/roofline.h"
#include "analyzer/store/index_details.h"

// clang-format off
const IndexTable xprof_kernels = {
    "kernels",
    "name, op_name, grid, block, registers, static_bytes, dynamic_bytes, uses_tensor_core, is_eligible,"
    " occupancy_pct, occurrences, total_ns, min_ns, max_ns",
    "SELECT name, op_name, ifnull(grid, '1,1,1'), ifnull(block, '1,1,1'), ifnull(registers, 0),"
    " ifnull(static_shared_bytes, 0), ifnull(dynamic_shared_bytes, 0), uses_tensor_core, op_tensor_core_eligible,"
    " max(occupancy_pct), sum(count)," CAPPED("(total_ps - odd_ps) / 1000") ", min(min_ps) / 1000, max(max_ps) / 1000"
    " FROM totals JOIN type_kernels USING (type_id) GROUP BY 1, 2, 3, 4, 5, 6, 7, 8, 9"};

const IndexTable xprof_ops = {
    "ops",
    "side, program_id, name, is_xla, type, origin, framework_op, framework_type, is_eager, expression, source, stack,"
    " occurrences, total_ps, self_ps, dma_stall_ps, flops, model_flops, bytes, hbm_bytes, cmem_read_bytes,"
    " cmem_write_bytes, vmem_read_bytes, vmem_write_bytes",
    "SELECT o.side, iif(o.side = 'host' OR is_xla, ifnull(program_id, 0), 0),"
    " iif(o.side = 'host' OR is_xla, o.name, o.name || '/' || t.name), is_xla, max(type), max(origin),"
    " max(framework_op), max(framework_type), max(is_eager), max(" OP_EXPRESSION "), max(source_path), max(stack),"
    " sum(count * weight)," CAPPED("op_total_ps") "," CAPPED("op_self_ps * has_self") "," OP_COST_SUMS
    " FROM totals " JOIN_OP_DETAILS " LEFT JOIN stacks USING (stack_id) GROUP BY 1, 2, 3, 4"};
// clang-format on

const IndexTable xprof_activity = {"activity", "side, span_ps, op_ps",
                                   "SELECT side, span_ps, op_ps FROM process_activity"};

const IndexTable xprof_devices = {"devices", DEVICE_COLUMNS, "SELECT * FROM device_peaks LIMIT 1"};

OpSums xprof_read_sums(Cells *cells) {
    OpSums sums = {.occurrences = cells_number(cells)};
    sums.total_ps = cells_number(cells);
    sums.self_ps = cells_number(cells);
    sums.work.flops = cells_number(cells);
    sums.work.model_flops = cells_number(cells);
    sums.work.bytes = cells_number(cells);
    return sums;
}

static bool take_peaks(void *context, sqlite3_stmt *row, Error *err) {
    (void)err;
    DevicePeaks *peaks = context;
    Cells cells = {row, 1};
    peaks->gflop_per_s = cells_number(&cells);
    for (MemoryPath path = MEMORY_HBM; path < MEMORY_PATHS; path++)
        peaks->gb_per_s[path] = cells_number(&cells);
    peaks->has_megacore = cells_number(&cells) > 0;
    peaks->has_merged_vmem = cells_number(&cells) > 0;
    return true;
}

bool xprof_read_peaks(Gathered *gathered, DevicePeaks *peaks, Error *err) {
    *peaks = (DevicePeaks){0};
    return index_db_select(&gathered->db, "SELECT * FROM devices LIMIT 1", take_peaks, peaks, err);
}

static bool take_time(void *context, sqlite3_stmt *row, Error *err) {
    (void)err;
    *(SideTime *)context = (SideTime){sqlite3_column_double(row, 0), sqlite3_column_double(row, 1)};
    return true;
}

#define TIME_OF(side) "SELECT total(span_ps), total(op_ps) FROM activity WHERE side = '" side "'"

bool xprof_read_time(Gathered *gathered, Side side, SideTime *time, Error *err) {
    return index_db_select(&gathered->db, side == SIDE_HOST ? TIME_OF("host") : TIME_OF("device"), take_time, time,
                           err);
}

void xprof_write_times(DataTable *table, const OpSums *sums) {
    data_table_number(table, sums->occurrences);
    data_table_number(table, sums->total_ps / 1e6);
    data_table_number(table, ratio(sums->total_ps / 1e6, sums->occurrences));
    data_table_number(table, sums->self_ps / 1e6);
    data_table_number(table, ratio(sums->self_ps / 1e6, sums->occurrences));
}

static void write_html(Buffer *out, const char *text) {
    static const char special[] = "&<>\"'";
    static const char *const entities[] = {"&amp;", "&lt;", "&gt;", "&quot;", "&#39;"};
    for (size_t plain; text[plain = strcspn(text, special)]; text += plain + 1) {
        buffer_append(out, text, plain);
        buffer_puts(out, entities[strchr(special, text[plain]) - special]);
    }
    buffer_puts(out, text);
}

const char *xprof_source_markup(Buffer *out, const char *source, const char *stack) {
    if (!*source || text_ends(source, ":-1"))
        return "";
    out->size = 0;
    buffer_puts(out, "<div class='source-info-cell' title='");
    write_html(out, stack);
    buffer_puts(out, "'>");
    write_html(out, source);
    buffer_puts(out, "</div>");
    return buffer_text(out);
}
