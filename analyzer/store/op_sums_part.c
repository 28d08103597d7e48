#include "analyzer/store/op_sums_part.h"

#include <math.h>
#include <stdlib.h>

#include "analyzer/base/map.h"
#include "analyzer/ingest/args.h"
#include "analyzer/stats/roofline.h"
#include "analyzer/store/index_details.h"
#include "analyzer/store/index_groups.h"
#include "analyzer/store/index_ops.h"

static const char schema[] = "CREATE TABLE op_sums(program_id, name, normalized_ps, energy_j);"
                             "CREATE TABLE host_sums(normalized_ps);"
                             "CREATE TABLE step_work(step_id, with_feeds, span_ps, has_breakdown, " WORK_COLUMNS ");";

typedef struct {
    double total_ps, self_ps, normalized_ps, energy_j;
} Sums;

typedef struct {
    bool is_feed, holds_ops;
    Sums on_device, on_host;
} Op;

typedef struct {
    int32_t id;
    double marker_ps, op_ps, feed_ps;
    bool has_breakdown[2]; /* Without feeds, and with them. */
    OpWork work[2];
} Step;

typedef struct {
    const PartSource *source;
    OpList list;
    Op *ops;
    ARRAY(Step) steps;
    Map step_by_key;
    double normalized_ps;
    /* Of the device in hand. */
    uint32_t process;
    bool on_tpu;
    ArgReader *reader; /* Opened for the first event with an energy. */
    struct {
        uint32_t op, track;
        int32_t step_id;
        double energy_j;
    } run;
} Summing;

static uint64_t step_key(uint32_t process, int32_t step_id) { return (uint64_t)process << 32 | (uint32_t)step_id; }

static bool list_steps(Summing *summing, Error *err) {
    const Trace *trace = summing->source->trace;
    CoreSteps cores = {0};
    bool ok = index_core_steps(summing->source->base, &cores, err);
    for (size_t i = 0; ok && i < cores.count; i++) {
        const CoreStep *core = &cores.items[i];
        Step step = {.id = core->step, .marker_ps = (double)span_length(core->span)};
        if (core->process < trace->processes.count && trace->processes.items[core->process].kind == PROCESS_TPU)
            ok =
                map_put(&summing->step_by_key, step_key(core->process, step.id), (uint32_t)summing->steps.count, err) &&
                array_push(&summing->steps, step, err);
    }
    array_free(&cores);
    return ok;
}

static void add_to_step(Step *step, const Op *op, const OpType *type, const OpEvent *event) {
    step->op_ps += (double)event->self_ps;
    step->feed_ps += op->is_feed ? (double)span_length(event->span) : 0;
    for (int with_feeds = op->is_feed; !op->holds_ops && with_feeds <= 1; with_feeds++) {
        op_work_add(&step->work[with_feeds], &type->work, type->has_breakdown);
        step->has_breakdown[with_feeds] |= type->has_breakdown;
    }
}

static void end_run(Summing *summing) {
    if (summing->run.op != NO_OP)
        summing->ops[summing->run.op].on_device.energy_j += summing->run.energy_j;
    summing->run.energy_j = 0;
}

/* In XProf's order, which decides the last bit: a GPU's kernels in a row of one op and step are added up first. */
static bool add_energy(Summing *summing, uint32_t op, const OpEvent *event, Error *err) {
    const PartSource *source = summing->source;
    int32_t step_id = index_source_groups(source->base)->are_replaced ? NO_STEP : event->step_id;
    if (summing->on_tpu || op != summing->run.op || event->track != summing->run.track ||
        step_id != summing->run.step_id)
        end_run(summing);
    summing->run.op = op;
    summing->run.track = event->track;
    summing->run.step_id = step_id;
    if (!(source->trace->types.items[event->type].flags & TYPE_HAS_ENERGY) || !summing->list.ops.items[op].is_xla)
        return true;
    if (!summing->reader)
        summing->reader = arg_reader_open(source->path, source->fingerprint, source->trace, err);
    double energy_j = 0;
    bool ok = summing->reader &&
              arg_reader_number(summing->reader, summing->process, event->source_offset, ENERGY_ARG, &energy_j, err);
    summing->run.energy_j += energy_j;
    return ok;
}

static bool take_event(void *context, const OpEvent *event, Error *err) {
    Summing *summing = context;
    const OpType *type = &summing->list.types.items[event->type];
    if (type->op == NO_OP)
        return true;
    Op *op = &summing->ops[type->op];
    double dur_ps = (double)span_length(event->span);
    op->on_device.total_ps += dur_ps;
    op->on_device.self_ps += (double)event->self_ps;
    op->on_device.normalized_ps += floor(dur_ps * type->time_scale);
    uint32_t step = map_get(&summing->step_by_key, step_key(summing->process, event->step_id));
    if (step < summing->steps.count)
        add_to_step(&summing->steps.items[step], op, type, event);
    return add_energy(summing, type->op, event, err);
}

static bool add_device(Summing *summing, uint32_t process, Error *err) {
    const PartSource *source = summing->source;
    ProcessKind kind = source->trace->processes.items[process].kind;
    if (kind != PROCESS_TPU && kind != PROCESS_GPU)
        return true;
    summing->process = process;
    summing->on_tpu = kind == PROCESS_TPU;
    if (!op_events_visit(source->trace, process, summing->on_tpu ? TRACK_OPS : TRACK_STREAM, source->progress,
                         take_event, summing, err))
        return false;
    end_run(summing);
    double normalized_ps = 0;
    for (Op *op = summing->ops; op < summing->ops + summing->list.ops.count; op++) {
        const Sums *sums = &op->on_device;
        normalized_ps = floor(normalized_ps + sums->self_ps * ratio(sums->normalized_ps, sums->total_ps));
        op->on_host.normalized_ps += sums->normalized_ps;
        op->on_host.energy_j += sums->energy_j;
        op->on_device = (Sums){0};
    }
    summing->normalized_ps += normalized_ps;
    return true;
}

static bool add_devices(Summing *summing, Error *err) {
    if (!index_list_ops(summing->source->base, &summing->list, err) || !list_steps(summing, err))
        return false;
    summing->ops = calloc(summing->list.ops.count + 1, sizeof(Op));
    if (!summing->ops)
        return error_memory(err);
    for (size_t i = 0; i < summing->list.ops.count; i++) {
        const char *category = summing->list.ops.items[i].category;
        summing->ops[i] = (Op){.is_feed = category_is_feed(category), .holds_ops = category_holds_ops(category)};
    }
    bool ok = true;
    for (uint32_t i = 0; ok && i < summing->source->trace->processes.count; i++)
        ok = add_device(summing, i, err);
    return ok;
}

static bool write_step(Inserter *rows, const Step *step, bool with_feeds, Error *err) {
    double span_ps = fmax(step->marker_ps, step->op_ps) - (with_feeds ? 0 : step->feed_ps);
    return inserter_add(rows, err, DB_INT(step->id), DB_INT(with_feeds), DB_REAL(span_ps),
                        DB_INT(step->has_breakdown[with_feeds]), WORK_VALUES(&step->work[with_feeds], DB_REAL));
}

static bool write_sums(IndexDb *db, const Summing *summing, Error *err) {
    Inserter ops = {.db = db, .table = "op_sums"}, host = {.db = db, .table = "host_sums"},
             steps = {.db = db, .table = "step_work"};
    bool ok = inserter_add(&host, err, DB_REAL(summing->normalized_ps));
    for (size_t i = 0; ok && i < summing->list.ops.count; i++) {
        const ListedOp *op = &summing->list.ops.items[i];
        const Sums *sums = &summing->ops[i].on_host;
        ok = !op->is_xla || inserter_add(&ops, err, DB_TEXT(op->program_id), DB_TEXT(op->name),
                                         DB_REAL(sums->normalized_ps), DB_REAL(sums->energy_j));
    }
    for (size_t i = 0; ok && i < summing->steps.count; i++)
        ok = write_step(&steps, &summing->steps.items[i], true, err) &&
             write_step(&steps, &summing->steps.items[i], false, err);
    return inserter_finish(&steps, inserter_finish(&host, inserter_finish(&ops, ok, err), err), err);
}

static bool fill(IndexDb *db, const PartSource *source, Error *err) {
    Summing summing = {.source = source, .run.op = NO_OP};
    bool ok = add_devices(&summing, err) && write_sums(db, &summing, err);
    arg_reader_close(summing.reader);
    map_free(&summing.step_by_key);
    array_free(&summing.steps);
    free(summing.ops);
    op_list_free(&summing.list);
    return ok;
}

const PartKind op_sums_part = {"op_sums", schema, fill};
