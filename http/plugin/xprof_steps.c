#include "http/plugin/xprof_steps.h"

#include <assert.h>
#include <inttypes.h>
#include <stdio.h>

enum { MOST_UNTRIMMED = 5 };

static_assert(PROCESS_SPARSE_CORE == 3, "the statement below");

// clang-format off
const IndexTable xprof_hosts = {
    "hosts",
    HOST_NO "device_type, hostname, matrix_unit_pct, hbm_pct, compute_16_ps, compute_32_ps, duty_span_ps, duty_ps,"
    " sure_duty_ps, enqueue_ps, enqueue_span_ps, has_sparse_cores, step_ps, input_ps, lacks_plane",
    "SELECT device_type, iif(hostname = '', 'localhost', hostname), matrix_unit_pct, hbm_pct, compute_16_ps,"
    " compute_32_ps, duty_span_ps, duty_ps, sure_duty_ps, enqueue_ps, enqueue_span_ps,"
    " EXISTS (SELECT 1 FROM cores JOIN processes USING (process_id) WHERE kind = 3),"
    " (SELECT total(dur_ps) FROM step_groups WHERE NOT inferred),"
    " (SELECT total(input_ps) FROM step_groups WHERE NOT inferred), lacks_plane"
    " FROM info, host_facts"};
// clang-format on

const GatheredPart xprof_steps_alone[] = {{.visit_base = xprof_steps_gather}, {0}};

bool xprof_steps_gather(Gathered *gathered, Index *base, Error *err) {
    return gathered_steps_add(&gathered->steps, base, err);
}

static int rank_of(const StepHost *host) { return 2 * (int)host->device_type + !host->lacks_plane; }

/* A step's id is the place of its first core in `all`. */
static bool list_steps(const GatheredSteps *all, const StepHost *host, HostSteps *out, Error *err) {
    const CoreStep *cores = all->core_steps.items;
    for (size_t first = host->first_step, end = first; first < host->end_step; first = end) {
        Span span = SPAN_NONE;
        for (; end < host->end_step && cores[end].step == cores[first].step; end++)
            span = span_join(span, cores[end].span);
        HostStep step = {.id = (int64_t)first, .start_ps = span.start_ps, .dur_ps = span_length(span)};
        if (!array_push(&out->steps, step, err))
            return false;
    }
    return true;
}

static void trim_ends(HostSteps *host) {
    if (host->steps.count <= MOST_UNTRIMMED)
        return;
    host->steps.count -= 2;
    memmove(host->steps.items, host->steps.items + 1, host->steps.count * sizeof *host->steps.items);
}

static bool list_hosts(GatheredSteps *all, bool trim, Error *err) {
    int best_rank = 0;
    for (size_t i = 0; i < all->hosts.count; i++)
        best_rank = (int)max_i64(best_rank, rank_of(&all->hosts.items[i]));
    for (size_t i = 0; i < all->hosts.count; i++) {
        StepHost *host = &all->hosts.items[i];
        if (rank_of(host) != best_rank || host->first_step == host->end_step)
            continue;
        if (!array_push(&all->aligned_hosts, i, err) || !array_push(&all->aligned, (HostSteps){0}, err) ||
            !list_steps(all, host, array_last(&all->aligned), err))
            return false;
        if (trim)
            trim_ends(array_last(&all->aligned));
        host->offered_count = array_last(&all->aligned)->steps.count;
    }
    return true;
}

bool xprof_steps_align(Gathered *gathered, bool trim, Error *err) {
    GatheredSteps *all = &gathered->steps;
    Inserter rows = {.db = &gathered->db, .table = "step_hosts"};
    StepSummary unused;
    bool ok = list_hosts(all, trim && gathered->device_type != DEVICE_TPU, err) &&
              (gathered->host_count == 1 || step_merge(all->aligned.items, all->aligned.count, &unused, err)) &&
              index_db_run(&gathered->db, "CREATE TABLE step_hosts(host_no, step_count, aligned_count)", err);
    for (size_t i = 0; ok && i < all->aligned.count; i++) {
        size_t host_no = all->aligned_hosts.items[i];
        ok = inserter_add(&rows, err, DB_INT(host_no), DB_INT(all->hosts.items[host_no].offered_count),
                          DB_INT(all->aligned.items[i].steps.count));
    }
    return inserter_finish(&rows, ok, err);
}

static const CoreStep *first_core(const GatheredSteps *all, size_t aligned_host, size_t place) {
    return &all->core_steps.items[all->aligned.items[aligned_host].steps.items[place].id];
}

static int64_t number_at(const Gathered *gathered, size_t place) {
    return gathered->host_count > 1 ? (int64_t)place : first_core(&gathered->steps, 0, place)->step;
}

bool xprof_steps_write_places(Gathered *gathered, Error *err) {
    const GatheredSteps *all = &gathered->steps;
    Inserter rows = {.db = &gathered->db, .table = "places"};
    bool ok = index_db_run(
        &gathered->db, "CREATE TABLE places(host_no, step_id, number, PRIMARY KEY (host_no, step_id)) WITHOUT ROWID",
        err);
    for (size_t i = 0; i < all->aligned.count; i++)
        for (size_t place = 0; ok && place < all->aligned.items[i].steps.count; place++)
            ok = inserter_add(&rows, err, DB_INT(all->aligned_hosts.items[i]), DB_INT(first_core(all, i, place)->step),
                              DB_INT(number_at(gathered, place)));
    return inserter_finish(&rows, ok, err);
}

typedef ARRAY(XprofCore) XprofCores;

static bool add_cores(const GatheredSteps *all, size_t host_no, const CoreStep *first, XprofCores *cores, Error *err) {
    const StepHost *host = &all->hosts.items[host_no];
    for (const CoreStep *step = first; step < all->core_steps.items + host->end_step && step->step == first->step;
         step++) {
        const StepCore *about = &all->cores.items[host->first_core + step->process];
        XprofCore core = {
            *step,         1000 * (int64_t)host_no + about->id, about->is_sparse, about->is_placed, about->ordinal,
            host->hostname};
        if (!array_push(cores, core, err))
            return false;
    }
    return true;
}

bool xprof_steps_visit(Gathered *gathered, StepVisitor *visit, void *context, Error *err) {
    const GatheredSteps *all = &gathered->steps;
    XprofCores cores = {0};
    bool ok = true;
    for (size_t place = 0; ok && all->aligned.count && place < all->aligned.items[0].steps.count; place++) {
        char digits[24];
        XprofStep step = {.number = number_at(gathered, place),
                          .name =
                              gathered_steps_name(all, all->aligned_hosts.items[0], first_core(all, 0, place)->step)};
        if (!*step.name) {
            snprintf(digits, sizeof digits, "%" PRId64, step.number);
            step.name = digits;
        }
        cores.count = 0;
        for (size_t i = 0; ok && i < all->aligned.count; i++)
            ok = add_cores(all, all->aligned_hosts.items[i], first_core(all, i, place), &cores, err);
        step.cores = cores.items;
        step.core_count = cores.count;
        ok = ok && visit(context, &step, err);
    }
    array_free(&cores);
    return ok;
}
