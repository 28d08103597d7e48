/* index_overview.h: the tables of an index that an overview of its host is drawn from. */
#pragma once

#include "analyzer/stats/analysis.h"
#include "analyzer/store/index_db.h"

/* `cores` has the TPU cores that say where they are. `host_facts` has one row. */
#define OVERVIEW_SCHEMA                                                                              \
    "CREATE TABLE cores(process_id INTEGER PRIMARY KEY, ordinal INTEGER, chip INTEGER);"             \
    "CREATE TABLE host_facts(hostname TEXT, matrix_unit_pct REAL, hbm_pct REAL, compute_16_ps REAL," \
    "  compute_32_ps REAL, duty_span_ps REAL, duty_ps REAL, sure_duty_ps REAL, enqueue_ps REAL,"     \
    "  enqueue_span_ps REAL);"

bool index_write_overview(IndexDb *db, const TraceBuilder *builder, const Analysis *analysis, Error *err);
