#include "analyzer/store/index_overview.h"

static bool write_cores(IndexDb *db, const Trace *trace, Error *err) {
    Inserter rows = {.db = db, .table = "cores"};
    bool ok = true;
    for (size_t i = 0; ok && i < trace->processes.count; i++) {
        const CorePlace *core = &trace->processes.items[i].core;
        ok = !core->is_known || inserter_add(&rows, err, DB_INT(i), DB_INT(core->ordinal), DB_INT(core->chip));
    }
    return inserter_finish(&rows, ok, err);
}

static bool write_facts(IndexDb *db, const HostFacts *facts, const Analysis *analysis, Error *err) {
    Inserter rows = {.db = db, .table = "host_facts"};
    const Duty *duty = &analysis->duty;
    bool ok = inserter_add(&rows, err, DB_TEXT(facts->hostname ? facts->hostname : ""), DB_REAL(facts->matrix_unit_pct),
                           DB_REAL(facts->hbm_pct), DB_REAL(analysis->steps.compute_16_ps),
                           DB_REAL(analysis->steps.compute_32_ps), DB_REAL(duty->span_ps), DB_REAL(duty->busy_ps),
                           DB_REAL(duty->surely_busy_ps), DB_REAL(analysis->enqueues.busy_ps),
                           DB_REAL(analysis->enqueues.span_ps));
    return inserter_finish(&rows, ok, err);
}

bool index_write_overview(IndexDb *db, const TraceBuilder *builder, const Analysis *analysis, Error *err) {
    return write_cores(db, &builder->trace, err) && write_facts(db, &builder->facts, analysis, err);
}
