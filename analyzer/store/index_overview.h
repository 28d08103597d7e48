/* index_overview.h: the tables of an index that an overview of its host is drawn from. */
#pragma once

#include "analyzer/stats/analysis.h"
#include "analyzer/store/index_db.h"

/* The times of `core_steps`, in the order of StepClass. */
#define CLASS_COLUMNS                                                                                           \
    "idle_ps, host_ps, to_device_ps, collective_ps, input_wait_ps, device_copy_ps, from_device_ps, compute_ps," \
    " compute_16_ps, sparse_in_ps, sparse_out_ps, host_send_ps, host_recv_ps, peer_wait_ps, other_collective_ps"

/* `cores` has the TPU cores that say where they are. `host_facts` has one row. */
#define OVERVIEW_SCHEMA                                                                              \
    "CREATE TABLE core_steps(step_id, process_id, start_ps, dur_ps, " CLASS_COLUMNS ");"             \
    "CREATE TABLE cores(process_id INTEGER PRIMARY KEY, ordinal INTEGER, chip INTEGER);"             \
    "CREATE TABLE host_facts(hostname TEXT, matrix_unit_pct REAL, hbm_pct REAL, compute_16_ps REAL," \
    "  compute_32_ps REAL, duty_span_ps REAL, duty_ps REAL, sure_duty_ps REAL, enqueue_ps REAL,"     \
    "  enqueue_span_ps REAL);"

bool index_write_overview(IndexDb *db, const TraceBuilder *builder, const Analysis *analysis, Error *err);
