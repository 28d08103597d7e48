#include "analyzer/ingest/xspace_sparse.h"

#include <stdlib.h>

#include "analyzer/base/map.h"

/* What has one pair of ids. */
typedef struct {
    uint32_t process; /* The SparseCore that ran it, once it has ops. */
    double span_ps;
    ARRAY(SparseOp) ops;
} Job;

/* An op's first event on one TensorCore. */
typedef struct {
    uint32_t op, job;
} Start;

typedef struct {
    Span span;
    uint32_t job;
} Module;

typedef struct {
    const Trace *trace;
    const OpList *list;
    SparseClient client;
    ARRAY(Job) jobs;
    ARRAY(Start) starts;
    Map job_by_ids, op_by_key;
    uint32_t *last_core; /* By op: 1 + the last process on which it was seen. */
    /* Of the process in hand. */
    uint32_t process;
    ARRAY(Module) modules;
    size_t next_module;
} Search;

/* Sets `*key` to 0 if the event lacks an id. */
static bool read_ids(const Search *search, const OpEvent *event, uint64_t *key, Error *err) {
    const SparseClient *client = &search->client;
    double ids[2] = {-1, -1};
    bool ok = !(search->trace->types.items[event->type].flags & TYPE_OFFLOAD) ||
              (client->read_number(client->context, event, "offload_core_id", &ids[0], err) &&
               client->read_number(client->context, event, "tc_offload_start_id", &ids[1], err));
    *key = ids[0] < 0 || ids[1] < 0 ? 0 : hash_bytes(ids, sizeof ids) | 1;
    return ok;
}

static bool take_start(void *context, const OpEvent *event, Error *err) {
    Search *search = context;
    uint32_t op = search->list->types.items[event->type].op;
    if (op == NO_OP || search->last_core[op] == search->process + 1)
        return true;
    search->last_core[op] = search->process + 1;
    uint64_t key;
    if (!read_ids(search, event, &key, err))
        return false;
    if (!key)
        return true;
    Start start = {op, map_get(&search->job_by_ids, key)};
    if (start.job == MAP_MISSING) {
        Job job = {0};
        start.job = (uint32_t)search->jobs.count;
        if (!array_push(&search->jobs, job, err) || !map_put(&search->job_by_ids, key, start.job, err))
            return false;
    }
    return array_push(&search->starts, start, err);
}

static bool take_module(void *context, const OpEvent *event, Error *err) {
    Search *search = context;
    uint64_t key;
    if (!read_ids(search, event, &key, err))
        return false;
    Module module = {event->span, map_get(&search->job_by_ids, key)};
    return module.job >= search->jobs.count || search->jobs.items[module.job].ops.count ||
           array_push(&search->modules, module, err);
}

/* NULL if the event is in none of the modules. */
static const Module *find_module(Search *search, Span span) {
    for (; search->next_module < search->modules.count; search->next_module++) {
        const Module *module = &search->modules.items[search->next_module];
        if (span_contains(module->span, span))
            return module;
        if (module->span.end_ps > span.start_ps)
            break;
    }
    return NULL;
}

static bool take_op(void *context, const OpEvent *event, Error *err) {
    Search *search = context;
    const Module *module = find_module(search, event->span);
    if (!module)
        return true;
    Job *job = &search->jobs.items[module->job];
    /* An instruction has several types if its events differ, but they share their metadata. */
    uint64_t key = hash_mix(hash_mix(0, module->job), search->trace->types.items[event->type].metadata_offset);
    uint32_t place = map_get(&search->op_by_key, key);
    if (place >= job->ops.count) {
        SparseOp first = {.type = event->type};
        place = (uint32_t)job->ops.count;
        if (!array_push(&job->ops, first, err) || !map_put(&search->op_by_key, key, place, err))
            return false;
    }
    const SparseClient *client = &search->client;
    double dma_stall_ps = 0, energy_j = 0;
    bool ok = client->read_number(client->context, event, "dma_stall_duration_ps", &dma_stall_ps, err) &&
              client->read_number(client->context, event, ENERGY_ARG, &energy_j, err);
    SparseOp *op = &job->ops.items[place];
    op->occurrences++;
    op->total_ps += (double)span_length(event->span);
    op->self_ps += (double)event->self_ps;
    op->dma_stall_ps += dma_stall_ps;
    op->energy_j += energy_j;
    return ok;
}

static bool search_sparse_core(Search *search, Progress progress, Error *err) {
    search->modules.count = search->next_module = 0;
    if (!op_events_visit(search->trace, search->process, TRACK_MODULES, progress, take_module, search, err) ||
        (search->modules.count &&
         !op_events_visit(search->trace, search->process, TRACK_OPS, progress, take_op, search, err)))
        return false;
    for (size_t i = 0; i < search->modules.count; i++) {
        Job *job = &search->jobs.items[search->modules.items[i].job];
        job->process = search->process;
        job->span_ps += job->ops.count ? (double)span_length(search->modules.items[i].span) : 0;
    }
    return true;
}

/* An op keeps the first of its starts that a SparseCore took up. */
static void choose_starts(Search *search) {
    size_t kept = 0;
    for (size_t i = 0; i < search->starts.count; i++) {
        Start start = search->starts.items[i];
        if (search->jobs.items[start.job].ops.count && search->last_core[start.op]) {
            search->last_core[start.op] = 0;
            search->starts.items[kept++] = start;
        }
    }
    search->starts.count = kept;
}

static bool hand_over(const Search *search, uint32_t process, Error *err) {
    for (size_t i = 0; i < search->starts.count; i++) {
        const Job *job = &search->jobs.items[search->starts.items[i].job];
        SparseOffload offload = {search->starts.items[i].op, job->span_ps, job->ops.items, job->ops.count};
        if (job->process == process && !search->client.take(search->client.context, &offload, err))
            return false;
    }
    return true;
}

static bool search_all(Search *search, Progress progress, Error *err) {
    const Process *processes = search->trace->processes.items;
    uint32_t count = (uint32_t)search->trace->processes.count;
    bool ok = true;
    for (search->process = 0; ok && search->process < count; search->process++)
        ok = processes[search->process].kind != PROCESS_TPU ||
             op_events_visit(search->trace, search->process, TRACK_OPS, progress, take_start, search, err);
    /* Where two SparseCores claim the same ids, XProf keeps the later. */
    for (search->process = count; ok && search->process--;)
        ok = processes[search->process].kind != PROCESS_SPARSE_CORE || search_sparse_core(search, progress, err);
    if (ok)
        choose_starts(search);
    for (uint32_t i = 0; ok && i < count; i++)
        ok = hand_over(search, i, err);
    return ok;
}

bool xspace_find_offloads(const Trace *trace, const OpList *list, Progress progress, SparseClient client, Error *err) {
    if (!(trace_type_flags(trace) & TYPE_OFFLOAD))
        return true;
    Search search = {trace, list, client, .last_core = calloc(list->ops.count + 1, sizeof(uint32_t))};
    bool ok = (search.last_core || error_memory(err)) && search_all(&search, progress, err);
    for (size_t i = 0; i < search.jobs.count; i++)
        array_free(&search.jobs.items[i].ops);
    array_free(&search.jobs);
    array_free(&search.starts);
    array_free(&search.modules);
    map_free(&search.job_by_ids);
    map_free(&search.op_by_key);
    free(search.last_core);
    return ok;
}
