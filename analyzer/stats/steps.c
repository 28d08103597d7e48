#include "analyzer/stats/steps.h"

#include <contrail/record.h>
#include <stdlib.h>

#include "analyzer/base/parallel.h"
#include "analyzer/base/sort.h"
#include "analyzer/stats/sweep.h"
#include "analyzer/stats/tpu_steps.h"

enum { PIECES_PER_TASK = 16384 };

typedef struct {
    PieceList others; /* Of the step in hand, by time. */
    TpuSteps tpu;
    size_t next_run, next_stream, busy_hint; /* Where its last task ended. */
    Steps steps;                             /* Of the task in hand. */
} Worker;

typedef struct {
    const TraceBuilder *builder;
    Pieces *pieces;
    BusyList busy;
    int64_t *busy_ps;
    bool on_gpu, is_inferred;
    TpuSteps tpu;
    ARRAY(int32_t) cuts; /* A task measures the steps from one of these up to the next. */
    atomic_size_t turn;
    Steps *steps;
    Worker workers[PARALLEL_MAX_THREADS];
} Breakdown;

static bool time_before(const Piece *a, const Piece *b) { return a->span.start_ps < b->span.start_ps; }
static bool step_before(const Piece *a, const Piece *b) {
    return a->step != b->step ? a->step < b->step : time_before(a, b);
}
static bool run_before(const PieceRun *a, const PieceRun *b) {
    return a->step != b->step ? a->step < b->step : a->chunk_id < b->chunk_id;
}
static bool id_before(const int32_t *a, const int32_t *b) { return *a < *b; }
DEFINE_SORT(sort_runs, PieceRun, run_before)
DEFINE_SORT(sort_ids, int32_t, id_before)
DEFINE_SORT(sort_by_time, Piece, time_before)
DEFINE_SORT(sort_by_step, Piece, step_before)

static bool is_compute(const Piece *piece) {
    return piece->step_class == CLASS_COMPUTE || piece->step_class == CLASS_COMPUTE_16;
}

/* Measures when the GPUs were busy, and then keeps only the pieces that are in a step. */
static bool prepare_streams(Breakdown *breakdown, Error *err) {
    PieceList *streams = &breakdown->pieces->streams;
    size_t process_count = breakdown->builder->trace.processes.count, kept = 0;
    int64_t *busy_to = malloc((process_count + 1) * sizeof *busy_to);
    bool ok = (busy_to || error_memory(err)) && sort_by_time(streams->items, streams->count, err);
    for (size_t i = 0; ok && i < process_count; i++)
        busy_to[i] = INT64_MIN;
    for (size_t i = 0; ok && i < streams->count; i++) {
        Piece piece = streams->items[i];
        int64_t from_ps = max_i64(piece.span.start_ps, busy_to[piece.process]);
        busy_to[piece.process] = max_i64(piece.span.end_ps, from_ps);
        breakdown->busy_ps[piece.process] += busy_to[piece.process] - from_ps;
        if (piece.step != NO_STEP && kept++ != i) /* A spilled page that is written goes to disk again. */
            streams->items[kept - 1] = piece;
        breakdown->on_gpu |= piece.step != NO_STEP && (is_compute(&piece) || breakdown->builder->keeps_all_steps);
        ok = !is_compute(&piece) || busy_add(&breakdown->busy, piece.span, err);
    }
    free(busy_to);
    streams->count = kept;
    return ok && sort_by_step(streams->items, streams->count, err);
}

static bool prepare(void *context, size_t task, int worker, Error *err) {
    Breakdown *breakdown = context;
    (void)worker;
    return task ? sort_runs(breakdown->pieces->other_runs.items, breakdown->pieces->other_runs.count, err)
                : prepare_streams(breakdown, err);
}

static bool measure_input(const Breakdown *breakdown, int64_t *input_ps, Error *err) {
    PieceList *waits = &breakdown->pieces->waits;
    int64_t now_ps = INT64_MIN;
    size_t hint = 0;
    if (!sort_by_time(waits->items, waits->count, err))
        return false;
    for (size_t i = 0; i < waits->count; i++) {
        int64_t from_ps = max_i64(waits->items[i].span.start_ps, now_ps),
                before_ps = busy_before(&breakdown->busy, from_ps, &hint);
        now_ps = max_i64(waits->items[i].span.end_ps, from_ps);
        *input_ps += now_ps - from_ps - (busy_before(&breakdown->busy, now_ps, &hint) - before_ps);
    }
    return true;
}

/* What a step's pieces come to. */
typedef struct {
    Span host_marker, device_marker; /* The longest of each. */
    Span device_work;
    bool has_host_work, has_compute;
} Outline;

static Outline outline_step(PieceRange others, PieceRange streams) {
    Outline outline = {SPAN_NONE, SPAN_NONE, SPAN_NONE, false, false};
    uint32_t marked_by = 0;
    for (const Piece *piece = others.next; piece != others.end; piece++) {
        int64_t length_ps = span_length(piece->span), longest_ps = span_length(outline.device_marker);
        if (piece->step_class == PIECE_HOST_MARKER && length_ps > span_length(outline.host_marker))
            outline.host_marker = piece->span;
        if (piece->step_class == PIECE_DEVICE_MARKER &&
            (length_ps > longest_ps || (length_ps == longest_ps && piece->process < marked_by))) {
            outline.device_marker = piece->span;
            marked_by = piece->process;
        }
        outline.has_host_work |= piece->step_class < CLASS_COUNT;
    }
    for (const Piece *piece = streams.next; piece != streams.end; piece++) {
        outline.device_work = span_join(outline.device_work, piece->span);
        outline.has_compute |= is_compute(piece);
    }
    return outline;
}

/* The step as the GPUs saw it, whatever the host did meanwhile. */
static bool measure_gpus(const Outline *outline, PieceRange streams, int32_t id, Steps *steps, Error *err) {
    CoreStep inside = {.step = id, .span = outline->device_marker};
    int64_t outside_ps[CLASS_COUNT] = {0};
    Sweep sweep = sweep_begin(streams, (PieceRange){0}, NULL, span_join(outline->device_work, inside.span).start_ps);
    if (span_exists(inside.span)) {
        sweep_until(&sweep, inside.span.start_ps, outside_ps);
        sweep_until(&sweep, inside.span.end_ps, inside.class_ps);
    }
    sweep_until(&sweep, outline->device_work.end_ps, outside_ps);
    steps->compute_16_ps += (double)(inside.class_ps[CLASS_COMPUTE_16] + outside_ps[CLASS_COMPUTE_16]);
    steps->compute_32_ps += (double)(inside.class_ps[CLASS_COMPUTE] + outside_ps[CLASS_COMPUTE]);
    return !span_length(inside.span) || array_push(&steps->by_core, inside, err);
}

/* A step spans its longest host marker and, on a GPU, the work that it launched. One that is not kept is left at 0. */
static bool measure_step(const Breakdown *breakdown, PieceRange others, PieceRange streams, Step *step, Worker *worker,
                         Error *err) {
    static const StepPart parts[CLASS_LAST_SWEPT + 1] = {
        [CLASS_NONE] = PART_OTHER,         [CLASS_HOST] = PART_HOST,
        [CLASS_TO_DEVICE] = PART_INPUT,    [CLASS_COLLECTIVE] = PART_COLLECTIVE,
        [CLASS_INPUT_WAIT] = PART_INPUT,   [CLASS_DEVICE_COPY] = PART_COPY,
        [CLASS_FROM_DEVICE] = PART_OUTPUT, [CLASS_COMPUTE] = PART_COMPUTE,
        [CLASS_COMPUTE_16] = PART_COMPUTE,
    };
    Steps *steps = &worker->steps;
    Outline outline = outline_step(others, streams);
    const Group *group = builder_find_group(breakdown->builder, step->id);
    Span launched = group && group->has_launched ? group->launched : outline.device_work;
    Span marked = span_join(outline.host_marker, breakdown->on_gpu ? launched : SPAN_NONE);
    CoreStep whole = {.step = step->id, .span = breakdown->is_inferred ? launched : marked};
    bool has_work = breakdown->is_inferred || (breakdown->on_gpu ? outline.has_compute : outline.has_host_work);
    if (!(has_work || breakdown->builder->keeps_all_steps) || !span_length(whole.span))
        return true;
    Sweep sweep = sweep_begin(others, streams, breakdown->on_gpu ? &breakdown->busy : NULL, whole.span.start_ps);
    sweep.hint = worker->busy_hint;
    sweep_until(&sweep, whole.span.end_ps, whole.class_ps);
    worker->busy_hint = sweep.hint;
    step->start_ps = whole.span.start_ps;
    step->dur_ps = span_length(whole.span);
    step->device_dur_ps = span_length(span_length(outline.device_marker) ? outline.device_marker : outline.device_work);
    step->parts_ps[PART_WAIT] = sweep.wait_ps;
    for (int step_class = 0; step_class <= CLASS_LAST_SWEPT; step_class++)
        step->parts_ps[parts[step_class]] += whole.class_ps[step_class];
    if (breakdown->is_inferred) /* The rest is for XProf's tools, which know no such steps. */
        return true;
    if (breakdown->on_gpu)
        return !span_exists(outline.device_work) || measure_gpus(&outline, streams, step->id, steps, err);
    return breakdown->builder->info.device_type != DEVICE_CPU || array_push(&steps->by_core, whole, err);
}

static Span inferred_span(const TraceBuilder *builder, int32_t step) {
    const Group *group = builder_find_group(builder, step);
    return group && group->has_launched ? group->launched : (Span){0, 0};
}

static PieceRange take_step(const PieceList *list, size_t *next, int32_t step) {
    size_t first = *next;
    while (*next < list->count && list->items[*next].step == step)
        ++*next;
    return first == *next ? (PieceRange){0} : (PieceRange){list->items + first, list->items + *next};
}

/* Gathering a step's runs costs far less than sorting all pieces by step would. */
static bool gather_others(const Pieces *pieces, size_t *next_run, int32_t step, PieceList *others, Error *err) {
    others->count = 0;
    for (; *next_run < pieces->other_runs.count && pieces->other_runs.items[*next_run].step == step; ++*next_run) {
        const PieceRun *run = &pieces->other_runs.items[*next_run];
        if (!array_append(others, pieces->others.items + run->first, (size_t)run->count, err))
            return false;
    }
    return sort_by_time(others->items, others->count, err);
}

static bool add_step(const Breakdown *breakdown, Worker *worker, int32_t id, PieceRange streams, Error *err) {
    const Piece *others = worker->others.items;
    size_t count = worker->others.count;
    Step step = {.id = id};
    bool ok = true;
    if (!worker->tpu.cores)
        ok = measure_step(breakdown, count ? (PieceRange){others, others + count} : (PieceRange){0}, streams, &step,
                          worker, err);
    else if (count && breakdown->is_inferred)
        tpu_steps_measure_span(&worker->tpu, others, count, inferred_span(breakdown->builder, id), &step);
    else if (count)
        ok = tpu_steps_measure(&worker->tpu, others, count, &step, &worker->steps.by_core, err);
    return ok && (!step.dur_ps || array_push(&worker->steps.list, step, err));
}

static bool move_steps(Steps *from, Steps *to, Error *err) {
    bool ok = array_append(&to->list, from->list.items, from->list.count, err) &&
              array_append(&to->by_core, from->by_core.items, from->by_core.count, err);
    to->compute_16_ps += from->compute_16_ps;
    to->compute_32_ps += from->compute_32_ps;
    from->list.count = from->by_core.count = 0;
    from->compute_16_ps = from->compute_32_ps = 0;
    return ok;
}

static bool measure_steps(void *context, size_t task, int worker_index, Error *err) {
    Breakdown *breakdown = context;
    Worker *worker = &breakdown->workers[worker_index];
    const Pieces *pieces = breakdown->pieces;
    const int32_t *cuts = &breakdown->cuts.items[task];
    size_t run = worker->next_run, stream = worker->next_stream;
    array_trim(); /* A step's runs lie far apart. */
    FIND_NEAR(run, pieces->other_runs.count, pieces->other_runs.items[run].step >= cuts[0]);
    FIND_NEAR(stream, pieces->streams.count, pieces->streams.items[stream].step >= cuts[0]);
    bool ok = !breakdown->tpu.cores || worker->tpu.cores || tpu_steps_copy(&worker->tpu, &breakdown->tpu, err);
    while (ok) {
        int32_t id = (int32_t)min_i64(run < pieces->other_runs.count ? pieces->other_runs.items[run].step : INT32_MAX,
                                      stream < pieces->streams.count ? pieces->streams.items[stream].step : INT32_MAX);
        if (id >= cuts[1])
            break;
        ok = gather_others(pieces, &run, id, &worker->others, err) &&
             add_step(breakdown, worker, id, take_step(&pieces->streams, &stream, id), err);
    }
    worker->next_run = run;
    worker->next_stream = stream;
    parallel_wait_turn(&breakdown->turn, task);
    ok = ok && move_steps(&worker->steps, breakdown->steps, err);
    parallel_pass_turn(&breakdown->turn);
    return ok;
}

static bool cut_into_tasks(Breakdown *breakdown, Error *err) {
    const Pieces *pieces = breakdown->pieces;
    bool ok = array_push(&breakdown->cuts, 0, err);
    for (size_t i = 0, count = 0; ok && i < pieces->other_runs.count; i++) {
        count += pieces->other_runs.items[i].count;
        ok = count < PIECES_PER_TASK || array_push(&breakdown->cuts, pieces->other_runs.items[i].step, err);
        count %= PIECES_PER_TASK;
    }
    for (size_t i = PIECES_PER_TASK; ok && i < pieces->streams.count; i += PIECES_PER_TASK) {
        array_trim();
        ok = array_push(&breakdown->cuts, pieces->streams.items[i].step, err);
    }
    return ok && array_push(&breakdown->cuts, INT32_MAX, err) &&
           sort_ids(breakdown->cuts.items, breakdown->cuts.count, err);
}

static bool report_overlap(TraceBuilder *builder, const Steps *steps, Error *err) {
    double wait_ps = 0, total_ps = 0;
    Span ends = SPAN_NONE;
    for (const Step *step = steps->list.items; step <= array_last(&steps->list); step++) {
        wait_ps += (double)step->parts_ps[PART_WAIT];
        total_ps += (double)step->dur_ps;
        ends = span_join(ends, (Span){step->start_ps + step->dur_ps, step->start_ps + step->dur_ps});
    }
    if (wait_ps < 0.2 * total_ps)
        return true;
    const char *message =
        builder_printf(builder,
                       "Steps overlap, because the host runs ahead of the GPU: a step's time includes its wait "
                       "behind earlier ones, and one ends every %.4g ms.",
                       (double)span_length(ends) / (double)(steps->list.count - 1) / 1e9);
    return builder_report(builder, ISSUE_OVERLAPPING_STEPS, 1, message, err);
}

bool steps_break_down(TraceBuilder *builder, Pieces *pieces, Steps *steps, WholeTrace *whole, Error *err) {
    CONTRAIL_SCOPE("break steps down");
    Breakdown breakdown = {.builder = builder, .pieces = pieces, .busy_ps = whole->gpu_busy_ps, .steps = steps};
    breakdown.is_inferred = builder->groups.count && builder->groups.items[0].inferred;
    bool ok = parallel_for(2, prepare, &breakdown, err) &&
              (builder->info.device_type == DEVICE_TPU ? tpu_steps_init(&breakdown.tpu, builder, &pieces->others, err)
                                                       : measure_input(&breakdown, &whole->input_ps, err)) &&
              cut_into_tasks(&breakdown, err) && parallel_for(breakdown.cuts.count - 1, measure_steps, &breakdown, err);
    ok = ok &&
         (!breakdown.on_gpu || breakdown.is_inferred || steps->list.count < 2 || report_overlap(builder, steps, err));
    for (Worker *worker = breakdown.workers; worker < breakdown.workers + PARALLEL_MAX_THREADS; worker++) {
        array_free(&worker->others);
        tpu_steps_free(&worker->tpu);
        steps_free(&worker->steps);
    }
    tpu_steps_free(&breakdown.tpu);
    array_free(&breakdown.cuts);
    array_free(&breakdown.busy);
    array_free(&pieces->streams);
    array_free(&pieces->others);
    return ok;
}

void steps_free(Steps *steps) {
    array_free(&steps->list);
    array_free(&steps->by_core);
}
