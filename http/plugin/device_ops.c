#include "http/plugin/device_ops.h"

#include "analyzer/stats/roofline.h"
#include "analyzer/store/index_details.h"

// clang-format off
static const IndexTable details = {
    "details", "program_id, name, deduplicated_name, normalized_ps, has_breakdown",
    "SELECT ifnull(program_id, 0), o.name, max(deduplicated_name), sum(op_total_ps * time_scale), max(has_breakdown)"
    " FROM totals " JOIN_OP_DETAILS " WHERE is_xla AND o.side = 'device' GROUP BY 1, 2"};

/* A program's runs on a device are named "jit_f(7)", and the rtrim leaves "jit_f(". */
static const IndexTable programs = {
    "programs", "id, program",
    "SELECT DISTINCT rtrim(substr(name, length(rtrim(name, '0123456789)')) + 1), ')'), name FROM types"
    " WHERE side = 'device' AND kind = 'summary' AND name GLOB '*([0-9]*)'"};

static const char ops_statement[] =
    "SELECT program_id, max(type), name, ifnull(max(expression), iif(max(is_xla), name, '')), max(origin), max(source),"
    " max(stack), max(program), max(deduplicated_name), total(dma_stall_ps), max(normalized_ps),"
    " max(has_breakdown),"
    " total(occurrences), " OP_SUMS ", total(hbm_bytes), total(cmem_read_bytes), total(cmem_write_bytes),"
    " total(vmem_read_bytes), total(vmem_write_bytes) FROM ops"
    " LEFT JOIN (SELECT program_id, name, max(deduplicated_name) AS deduplicated_name,"
    "  total(normalized_ps) AS normalized_ps, max(has_breakdown) AS has_breakdown FROM details GROUP BY 1, 2)"
    " USING (program_id, name)"
    " LEFT JOIN (SELECT id, min(program) AS program FROM programs GROUP BY id) ON id = program_id || ''"
    " WHERE side = 'device' GROUP BY program_id, name ORDER BY self DESC, name, program_id";
// clang-format on

typedef struct {
    DeviceOps *all;
    Arena *arena;
} Reading;

static bool take_op(void *context, sqlite3_stmt *row, Error *err) {
    Reading *reading = context;
    Cells cells = {row, 0};
    DeviceOp op = {0};
    const char **texts[] = {&op.program_id, &op.category, &op.name,    &op.expression,       &op.origin,
                            &op.source,     &op.stack,    &op.program, &op.deduplicated_name};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        *texts[i] = arena_copy(reading->arena, cells_text(&cells));
        if (!*texts[i])
            return error_memory(err);
    }
    op.dma_stall_ps = cells_number(&cells);
    op.normalized_ps = cells_number(&cells);
    op.has_breakdown = cells_number(&cells) > 0;
    op.sums = xprof_read_sums(&cells);
    op.sums.work.path_bytes[MEMORY_HBM] = cells_number(&cells);
    for (MemoryPath path = MEMORY_CMEM_READ; path <= MEMORY_VMEM_WRITE; path++)
        op.sums.work.path_bytes[path] = cells_number(&cells);
    return array_push(&reading->all->ops, op, err);
}

bool device_ops_open(DeviceOps *all, const Request *request, const Selection *selection, Progress progress,
                     Error *err) {
    static const IndexTable *const wanted[] = {
        &xprof_ops, &xprof_activity, &xprof_devices, &details, &programs, &xprof_models, NULL};
    *all = (DeviceOps){0};
    Gathered *gathered = &all->gathered;
    Reading reading = {all, request->arena};
    return gather_open(gathered, request, selection, progress, wanted, err) &&
           xprof_read_peaks(gathered, &all->peaks, err) && xprof_read_time(gathered, SIDE_DEVICE, &all->time, err) &&
           xprof_read_model(gathered, request->arena, &all->model, err) &&
           index_db_select(&gathered->db, ops_statement, take_op, &reading, err);
}

void device_ops_close(DeviceOps *all) {
    gather_close(&all->gathered);
    array_free(&all->ops);
}

double device_ops_time_scale(const DeviceOps *all) {
    double normalized_ps = 0;
    for (size_t i = 0; i < all->ops.count; i++) {
        const DeviceOp *op = &all->ops.items[i];
        normalized_ps += op->sums.self_ps * ratio(op->normalized_ps, op->sums.total_ps);
    }
    return ratio(normalized_ps, all->time.op_ps);
}

void device_op_add_work(const DeviceOp *op, OpWork *sum) {
    const OpWork *work = &op->sums.work;
    sum->flops += work->flops;
    sum->model_flops += work->model_flops;
    sum->bytes += work->bytes;
    for (MemoryPath path = MEMORY_HBM; op->has_breakdown && path < MEMORY_PATHS; path++)
        sum->path_bytes[path] += work->path_bytes[path];
}
