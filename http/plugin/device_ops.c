#include "http/plugin/device_ops.h"

#include <assert.h>

#include "analyzer/base/map.h"
#include "analyzer/stats/roofline.h"
#include "analyzer/store/index_details.h"
#include "analyzer/store/index_ops.h"
#include "analyzer/store/inner_ops_part.h"
#include "analyzer/store/op_sums_part.h"
#include "http/plugin/xprof_costs.h"
#include "http/plugin/xprof_steps.h"

static_assert(DEVICE_TPU == 2 && TYPE_HAS_ENERGY == 1 << 18 && TYPE_OFFLOAD == 1 << 19, "the statements below");

// clang-format off
static const IndexTable details = {
    "details", "program_id, name, deduplicated_name, has_breakdown, hbm_read, hbm_write, chip_read, chip_write",
    "SELECT ifnull(program_id, 0), name, max(deduplicated_name), max(has_breakdown), sum(count * hbm_read_bytes),"
    " sum(count * hbm_write_bytes), sum(count * chip_read_bytes), sum(count * chip_write_bytes)"
    " FROM type_details JOIN totals USING (type_id) JOIN type_ops USING (type_id) WHERE is_xla AND side = 'device'"
    " GROUP BY 1, 2"};

/* A program's runs on a device are named "jit_f(7)", and the rtrim leaves "jit_f(". */
static const IndexTable programs = {
    "programs", "id, program",
    "SELECT DISTINCT rtrim(substr(name, length(rtrim(name, '0123456789)')) + 1), ')'), name FROM types"
    " WHERE side = 'device' AND kind = 'summary' AND name GLOB '*([0-9]*)'"};

#define INNER_COLUMNS \
    "id, parent_id, is_sparse, program_id, category, name, expression, origin, source, stack, dma_stall_ps, energy_j," \
    " occurrences, total_ps, self_ps, " WORK_COLUMNS
static const IndexTable
    op_sums = {"op_sums", "program_id, name, normalized_ps, energy_j", "SELECT * FROM op_sums"},
    host_sums = {"host_sums", "normalized_ps", "SELECT * FROM host_sums"},
    step_work = {"step_work", HOST_NO "step_id, with_feeds, span_ps, has_breakdown, " WORK_COLUMNS,
                 "SELECT * FROM step_work"},
    inner_ops = {"inner_ops", HOST_NO INNER_COLUMNS, "SELECT * FROM inner_ops"},
    sparse_ops = {"inner_ops", HOST_NO INNER_COLUMNS, "SELECT * FROM inner_ops WHERE is_sparse OR parent_id IS NULL"};

#define TABLES(...) ((const IndexTable *const[]){__VA_ARGS__, NULL})
#define OP_TABLES &xprof_ops, &xprof_activity, &xprof_devices, &details, &programs, &xprof_models
#define ON_TPU "SELECT 1 FROM info WHERE device_type = 2"
#define WITH_FLAG(bit) "SELECT 1 FROM types WHERE flags & (1 << " #bit ") LIMIT 1"
#define COSTS(is_needed) {&op_costs_part, is_needed, .visit = xprof_costs_add_in_full}
static const struct {
    const IndexTable *const *tables;
    GatheredPart parts[4];
} uses[] = {
    [FOR_HLO_STATS] = {TABLES(OP_TABLES), {{&op_sums_part, WITH_FLAG(18), TABLES(&op_sums, &host_sums)},
                                           {&inner_ops_part, WITH_FLAG(19), TABLES(&sparse_ops)},
                                           COSTS(HAS_OPS_TO_COST)}},
    [FOR_OP_PROFILE] = {TABLES(OP_TABLES), {{&op_sums_part, ON_TPU, TABLES(&op_sums, &host_sums)},
                                            {&inner_ops_part, ON_TPU, TABLES(&inner_ops)},
                                            COSTS(HAS_GPU_OPS_TO_COST)}},
    [FOR_ROOFLINE] = {TABLES(OP_TABLES, &xprof_hosts),
                      {{&op_sums_part, ON_TPU, TABLES(&op_sums, &host_sums, &step_work)},
                       {.visit_base = xprof_steps_gather},
                       COSTS(HAS_GPU_OPS_TO_COST)}},
};

/* Off a TPU, the name stands in for the text of an instruction whose program is missing. */
#define OPS_STATEMENT(WHERE) \
    "SELECT program_id, max(type), name, ifnull(max(expression), iif(max(is_xla AND flops IS NULL), name, ''))," \
    " max(origin), max(source), max(stack), max(program), max(deduplicated_name), total(dma_stall_ps)," \
    " max(has_breakdown), total(occurrences)," \
    " total(total_ps), total(self_ps) AS self, total(flops), total(model_flops), total(bytes), total(hbm_bytes)," \
    " total(cmem_read_bytes), total(cmem_write_bytes), total(vmem_read_bytes), total(vmem_write_bytes)," \
    " max(hbm_read), max(hbm_write), max(chip_read), max(chip_write) FROM ops" \
    " LEFT JOIN (SELECT program_id, name, max(deduplicated_name) AS deduplicated_name," \
    "  max(has_breakdown) AS has_breakdown, total(hbm_read) AS hbm_read, total(hbm_write) AS hbm_write," \
    "  total(chip_read) AS chip_read, total(chip_write) AS chip_write FROM details GROUP BY 1, 2)" \
    " USING (program_id, name)" \
    " LEFT JOIN (SELECT id, min(program) AS program FROM programs GROUP BY id) ON id = program_id || ''" \
    " WHERE " WHERE " GROUP BY program_id, name ORDER BY self DESC, name, program_id"

/* Parents first, and each list of children from its end. */
static const char inner_statement[] =
    "SELECT * FROM inner_ops ORDER BY host_no, parent_id, self_ps, iif(is_sparse, name, '') DESC, id DESC";
// clang-format on

typedef struct {
    DeviceOp *op;
} Parent;

typedef struct {
    DeviceOps *all;
    Arena *arena;
    Map op_by_key;
    Map parent_by_id; /* Of any host's rows of `inner_ops`. */
    ARRAY(Parent) parents;
} Reading;

/* Reads the first `count` texts of a DeviceOp. */
static bool read_texts(Arena *arena, Cells *cells, size_t count, DeviceOp *op, Error *err) {
    const char **texts[] = {&op->program_id, &op->category, &op->name,    &op->expression,       &op->origin,
                            &op->source,     &op->stack,    &op->program, &op->deduplicated_name};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        *texts[i] = i < count ? arena_copy(arena, cells_text(cells)) : "";
        if (!*texts[i])
            return error_memory(err);
    }
    return true;
}

static OpSums read_sums(Cells *cells) {
    OpSums sums = {.occurrences = cells_number(cells)};
    sums.total_ps = cells_number(cells);
    sums.self_ps = cells_number(cells);
    sums.work = op_work_read(cells->row, cells->next);
    return sums;
}

static bool take_op(void *context, sqlite3_stmt *row, Error *err) {
    Reading *reading = context;
    Cells cells = {row, 0};
    DeviceOp op = {0};
    if (!read_texts(reading->arena, &cells, 9, &op, err))
        return false;
    op.dma_stall_ps = cells_number(&cells);
    op.has_breakdown = cells_number(&cells) > 0;
    op.sums = read_sums(&cells);
    return map_put(&reading->op_by_key, op_key(op.program_id, op.name), (uint32_t)reading->all->ops.count, err) &&
           array_push(&reading->all->ops, op, err);
}

static DeviceOp *find_op(const Reading *reading, const char *program_id, const char *name) {
    uint32_t place = map_get(&reading->op_by_key, op_key(program_id, name));
    return place < reading->all->ops.count ? &reading->all->ops.items[place] : NULL;
}

/* Added here, host by host, because SQLite's sum of the energies would differ from XProf's in the last bit. */
static bool take_sums(void *context, sqlite3_stmt *row, Error *err) {
    (void)err;
    Cells cells = {row, 0};
    const char *program_id = cells_text(&cells);
    DeviceOp *op = find_op(context, program_id, cells_text(&cells));
    if (op) {
        op->normalized_ps += cells_number(&cells);
        op->energy_j += cells_number(&cells);
    }
    return true;
}

static bool take_inner(void *context, sqlite3_stmt *row, Error *err) {
    Reading *reading = context;
    Cells cells = {row, 0};
    uint64_t host = (uint64_t)cells_integer(&cells) << 32, id = host + (uint64_t)cells_integer(&cells);
    bool is_outer = sqlite3_column_type(row, cells.next) == SQLITE_NULL;
    uint32_t parent = map_get(&reading->parent_by_id, host + (uint64_t)cells_integer(&cells));
    if (!is_outer && parent >= reading->parents.count)
        return true;
    DeviceOp *op = arena_new(reading->arena, DeviceOp, 1);
    if (!op)
        return error_memory(err);
    op->is_sparse = cells_integer(&cells);
    if (!read_texts(reading->arena, &cells, 7, op, err))
        return false;
    if (is_outer) {
        op = find_op(reading, op->program_id, op->name);
        if (!op || op->inner)
            return true;
    } else {
        op->dma_stall_ps = cells_number(&cells);
        op->energy_j = cells_number(&cells);
        op->sums = read_sums(&cells);
        op->next = reading->parents.items[parent].op->inner;
        reading->parents.items[parent].op->inner = op;
    }
    return map_put(&reading->parent_by_id, id, (uint32_t)reading->parents.count, err) &&
           array_push(&reading->parents, (Parent){op}, err);
}

static bool read_ops(DeviceOps *all, Arena *arena, OpsUse use, Error *err) {
    Gathered *gathered = &all->gathered;
    Reading reading = {.all = all, .arena = arena};
    bool on_cpu = use == FOR_HLO_STATS && gathered->device_type == DEVICE_CPU;
    double normalized_ps = 0;
    bool ok = xprof_read_time(gathered, on_cpu ? SIDE_HOST : SIDE_DEVICE, &all->time, err) &&
              index_db_select(&gathered->db, on_cpu ? OPS_STATEMENT("is_xla") : OPS_STATEMENT("side = 'device'"),
                              take_op, &reading, err) &&
              index_db_select(&gathered->db, "SELECT * FROM op_sums ORDER BY rowid", take_sums, &reading, err) &&
              (use == FOR_ROOFLINE || index_db_select(&gathered->db, inner_statement, take_inner, &reading, err)) &&
              gather_numbers(gathered, "SELECT total(normalized_ps) FROM host_sums", &normalized_ps, 1, err);
    all->time_scale = ratio(normalized_ps, all->time.op_ps);
    map_free(&reading.op_by_key);
    map_free(&reading.parent_by_id);
    array_free(&reading.parents);
    return ok;
}

bool device_ops_open(DeviceOps *all, const Request *request, const Selection *selection, OpsUse use, Progress progress,
                     Error *err) {
    *all = (DeviceOps){0};
    Gathered *gathered = &all->gathered;
    return gather_open_with_parts(gathered, request, selection, progress, uses[use].tables, uses[use].parts, err) &&
           xprof_read_peaks(gathered, &all->peaks, err) &&
           xprof_read_model(gathered, request->arena, &all->model, err) && read_ops(all, request->arena, use, err);
}

void device_ops_close(DeviceOps *all) {
    gather_close(&all->gathered);
    array_free(&all->ops);
}
