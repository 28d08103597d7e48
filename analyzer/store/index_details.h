/* index_details.h: the index's tables of what XLA instructions cost and come from, and of what devices can do. */
#pragma once

#include "analyzer/store/index_db.h"

/* The rates are in the order of MemoryPath. */
#define DEVICE_COLUMNS                                                                                           \
    "process TEXT, peak_gflop_per_s REAL, hbm_gb_per_s REAL, sram_read_gb_per_s REAL, sram_write_gb_per_s REAL," \
    " cmem_read_gb_per_s REAL, cmem_write_gb_per_s REAL, vmem_read_gb_per_s REAL, vmem_write_gb_per_s REAL,"     \
    " has_megacore INTEGER, has_merged_vmem INTEGER"

/* An OpWork as columns, as values made by `wrap`, and from the cells of a row. */
#define WORK_COLUMNS                                                                                              \
    "flops, model_flops, bytes, hbm_bytes, cmem_read_bytes, cmem_write_bytes, vmem_read_bytes, vmem_write_bytes," \
    " hbm_read_bytes, hbm_write_bytes, chip_read_bytes, chip_write_bytes"
#define WORK_VALUES(work, wrap)                                                                                \
    wrap((work)->flops), wrap((work)->model_flops), wrap((work)->bytes), wrap((work)->path_bytes[MEMORY_HBM]), \
        wrap((work)->path_bytes[MEMORY_CMEM_READ]), wrap((work)->path_bytes[MEMORY_CMEM_WRITE]),               \
        wrap((work)->path_bytes[MEMORY_VMEM_READ]), wrap((work)->path_bytes[MEMORY_VMEM_WRITE]),               \
        wrap((work)->way_bytes[WAY_HBM_READ]), wrap((work)->way_bytes[WAY_HBM_WRITE]),                         \
        wrap((work)->way_bytes[WAY_CHIP_READ]), wrap((work)->way_bytes[WAY_CHIP_WRITE])
OpWork op_work_read(sqlite3_stmt *row, int first_column);

/* The costs are of one event, and NULL where the trace has none. Many instructions share a stack. */
#define DETAILS_SCHEMA                                                                                            \
    "CREATE TABLE type_details(type_id INTEGER PRIMARY KEY, deduplicated_name TEXT, source_path TEXT,"            \
    "  stack_id INTEGER, time_scale REAL, dma_stall_ps REAL, flops REAL, model_flops REAL, bytes REAL,"           \
    "  hbm_bytes REAL, cmem_read_bytes REAL, cmem_write_bytes REAL, vmem_read_bytes REAL, vmem_write_bytes REAL," \
    "  hbm_read_bytes REAL, hbm_write_bytes REAL, chip_read_bytes REAL, chip_write_bytes REAL,"                   \
    "  has_breakdown INTEGER);"                                                                                   \
    "CREATE TABLE stacks(stack_id INTEGER PRIMARY KEY, stack TEXT);"                                              \
    "CREATE TABLE device_families(family TEXT);"                                                                  \
    "CREATE TABLE device_peaks(" DEVICE_COLUMNS ");"

/* Parts of a statement over `totals`. A TPU names an op's events by the instruction's text. */
#define JOIN_OP_DETAILS \
    "JOIN type_ops o USING (type_id) JOIN types t USING (type_id) LEFT JOIN type_details USING (type_id)"
#define OP_EXPRESSION "iif(flops NOTNULL AND t.display_name != '', t.name, NULL)"
#define OP_SCOPED_NAME                                                  \
    "iif(scope = '', '', scope || '/') || iif(framework_op = '', name," \
    " iif(is_xla, substr(framework_op, 1, instr(framework_op || ';', ';') - 1), framework_op))"
#define OP_COST_SUMS                                                                                       \
    " sum(count * dma_stall_ps) AS dma_stall_ps, sum(count * flops) AS flops,"                             \
    " sum(count * model_flops) AS model_flops, sum(count * bytes) AS bytes,"                               \
    " sum(count * hbm_bytes) AS hbm_bytes, sum(count * cmem_read_bytes) AS cmem_read_bytes,"               \
    " sum(count * cmem_write_bytes) AS cmem_write_bytes, sum(count * vmem_read_bytes) AS vmem_read_bytes," \
    " sum(count * vmem_write_bytes) AS vmem_write_bytes"

bool index_write_details(IndexDb *db, const Trace *trace, Error *err);
