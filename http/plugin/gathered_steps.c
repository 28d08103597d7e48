#include "http/plugin/gathered_steps.h"

#include "http/plugin/gather.h"

static bool take_hostname(void *context, sqlite3_stmt *row, Error *err) {
    GatheredSteps *all = context;
    const char *hostname = arena_copy(&all->text, row_text(row, 0));
    array_last(&all->hosts)->hostname = hostname;
    return hostname || error_memory(err);
}

static bool take_core(void *context, sqlite3_stmt *row, Error *err) {
    GatheredSteps *all = context;
    Cells cells = {row, 0};
    ProcessKind kind = (ProcessKind)cells_integer(&cells);
    StepCore core = {.id = cells_integer(&cells), .is_sparse = kind == PROCESS_SPARSE_CORE};
    core.id = kind == PROCESS_TPU || core.is_sparse ? core.id : 1;
    core.is_placed = cells_integer(&cells);
    core.ordinal = cells_integer(&cells);
    return array_push(&all->cores, core, err);
}

static bool take_name(void *context, sqlite3_stmt *row, Error *err) {
    GatheredSteps *all = context;
    StepName name = {sqlite3_column_int(row, 0), arena_copy(&all->text, row_text(row, 1))};
    return name.text ? array_push(&all->names, name, err) : error_memory(err);
}

bool gathered_steps_add(GatheredSteps *all, Index *base, Error *err) {
    static const char hostname[] = "SELECT iif(hostname = '', 'localhost', hostname) FROM host_facts",
                      cores[] = "SELECT kind, source_id, ordinal NOTNULL, ordinal"
                                " FROM processes LEFT JOIN cores USING (process_id) ORDER BY process_id",
                      names[] = "SELECT step_id, name FROM step_groups WHERE root_id NOTNULL ORDER BY step_id";
    const TraceInfo *info = index_info(base);
    StepHost host = {"",
                     info->device_type,
                     info->lacks_plane,
                     .first_step = all->core_steps.count,
                     .first_core = all->cores.count,
                     .first_name = all->names.count};
    if (!array_push(&all->hosts, host, err) || !index_core_steps(base, &all->core_steps, err) ||
        !index_select(base, hostname, NULL, take_hostname, all, err) ||
        !index_select(base, cores, NULL, take_core, all, err) ||
        (info->device_type == DEVICE_CPU && !index_select(base, names, NULL, take_name, all, err)))
        return false;
    array_last(&all->hosts)->end_step = all->core_steps.count;
    array_last(&all->hosts)->end_name = all->names.count;
    for (size_t i = host.first_step; i < all->core_steps.count; i++)
        if (all->core_steps.items[i].process >= all->cores.count - host.first_core)
            return error_set(err, ERROR_BAD_INDEX, "the index is damaged: a step is of no process");
    return true;
}

const char *gathered_steps_name(const GatheredSteps *all, size_t host_no, int32_t step) {
    const StepHost *host = &all->hosts.items[host_no];
    size_t at;
    FIND_FIRST(at, host->end_name - host->first_name, all->names.items[host->first_name + at].step >= step);
    at += host->first_name;
    return at < host->end_name && all->names.items[at].step == step ? all->names.items[at].text : "";
}

void gathered_steps_free(GatheredSteps *all) {
    for (size_t i = 0; i < all->aligned.count; i++)
        array_free(&all->aligned.items[i].steps);
    array_free(&all->aligned);
    array_free(&all->aligned_hosts);
    array_free(&all->hosts);
    array_free(&all->core_steps);
    array_free(&all->cores);
    array_free(&all->names);
    arena_free(&all->text);
}
