#include "analyzer/store/index_details.h"

#include <string.h>

#include "analyzer/base/map.h"

static bool find_stack(Inserter *stacks, Map *known, const char *stack, uint32_t *id, Error *err) {
    uint64_t hash = hash_bytes(stack, strlen(stack));
    *id = map_get(known, hash);
    if (*id != MAP_MISSING)
        return true;
    *id = (uint32_t)known->count;
    return map_put(known, hash, *id, err) && inserter_add(stacks, err, DB_INT(*id), DB_TEXT(stack));
}

OpWork op_work_read(sqlite3_stmt *row, int first_column) {
#define ADDRESS(value) &(value)
    OpWork work = {0};
    double *values[] = {WORK_VALUES(&work, ADDRESS)};
    for (size_t i = 0; i < COUNT_OF(values); i++)
        *values[i] = sqlite3_column_double(row, first_column + (int)i);
    return work;
}

static bool add_details(Inserter *rows, size_t type, const OpDetails *op, uint32_t stack_id, Error *err) {
#define COST(value) (op->has_work ? DB_REAL(value) : DB_NULL)
    return inserter_add(rows, err, DB_INT(type), DB_TEXT(op->deduplicated_name), DB_TEXT(op->source), DB_INT(stack_id),
                        COST(op->time_scale), COST(op->dma_stall_ps), WORK_VALUES(&op->work, COST),
                        DB_INT(op->has_breakdown));
}

static bool write_ops(IndexDb *db, const Trace *trace, Error *err) {
    Inserter rows = {.db = db, .table = "type_details"}, stacks = {.db = db, .table = "stacks"};
    Map known = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < trace->types.count; i++) {
        const OpDetails *details = trace->types.items[i].details;
        uint32_t stack_id;
        if (details && trace->types.items[i].flags & TYPE_OP)
            ok = find_stack(&stacks, &known, details->stack, &stack_id, err) &&
                 add_details(&rows, i, details, stack_id, err);
    }
    map_free(&known);
    return inserter_finish(&stacks, inserter_finish(&rows, ok, err), err);
}

static bool write_devices(IndexDb *db, const Trace *trace, Error *err) {
    Inserter rows = {.db = db, .table = "device_peaks"}, families = {.db = db, .table = "device_families"};
    bool ok = true;
    for (size_t i = 0; ok && i < trace->processes.count; i++) {
        const Process *process = &trace->processes.items[i];
        const double *rates = process->peaks.gb_per_s;
        if (process->kind == PROCESS_GPU || process->kind == PROCESS_TPU)
            ok = inserter_add(&families, err, DB_TEXT(process->family)) &&
                 inserter_add(&rows, err, DB_TEXT(process->name), DB_REAL(process->peaks.gflop_per_s),
                              DB_REAL(rates[MEMORY_HBM]), DB_REAL(rates[MEMORY_SRAM_READ]),
                              DB_REAL(rates[MEMORY_SRAM_WRITE]), DB_REAL(rates[MEMORY_CMEM_READ]),
                              DB_REAL(rates[MEMORY_CMEM_WRITE]), DB_REAL(rates[MEMORY_VMEM_READ]),
                              DB_REAL(rates[MEMORY_VMEM_WRITE]), DB_INT(process->peaks.has_megacore),
                              DB_INT(process->peaks.has_merged_vmem));
    }
    return inserter_finish(&families, inserter_finish(&rows, ok, err), err);
}

bool index_write_details(IndexDb *db, const Trace *trace, Error *err) {
    return write_ops(db, trace, err) && write_devices(db, trace, err);
}
