#include "analyzer/stats/steps.h"

#include <stdlib.h>

#include "analyzer/base/parallel.h"
#include "analyzer/base/sort.h"
#include "analyzer/stats/tpu_steps.h"

/* A stretch in which some GPU computed, for whichever step. */
typedef struct {
    Span span;
    int64_t before_ps; /* The length of all the earlier ones. */
} Busy;
typedef ARRAY(Busy) BusyList;

/* One step's pieces, in order of start. */
typedef struct {
    const Piece *next, *end;
} PieceRange;

typedef struct {
    const TraceBuilder *builder;
    Pieces *pieces;
    BusyList busy;
    int64_t *busy_ps;
    bool on_gpu;
} Breakdown;

static bool time_before(const Piece *a, const Piece *b) { return a->span.start_ps < b->span.start_ps; }
static bool step_before(const Piece *a, const Piece *b) {
    return a->step != b->step ? a->step < b->step : time_before(a, b);
}
DEFINE_SORT(sort_by_time, Piece, time_before)
DEFINE_SORT(sort_by_step, Piece, step_before)

static bool add_busy(BusyList *busy, Span span, Error *err) {
    Busy *last = busy->count ? array_last(busy) : NULL;
    Busy added = {span, last ? last->before_ps + span_length(last->span) : 0};
    if (!last || span.start_ps > last->span.end_ps)
        return array_push(busy, added, err);
    last->span = span_join(last->span, span);
    return true;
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
        if (piece.step != NO_STEP)
            streams->items[kept++] = piece;
        breakdown->on_gpu |= piece.step != NO_STEP && piece.step_class == CLASS_COMPUTE;
        ok = piece.step_class != CLASS_COMPUTE || add_busy(&breakdown->busy, piece.span, err);
    }
    free(busy_to);
    streams->count = kept;
    return ok && sort_by_step(streams->items, streams->count, err);
}

static bool prepare(void *context, size_t task, int worker, Error *err) {
    Breakdown *breakdown = context;
    (void)worker;
    return task ? sort_by_step(breakdown->pieces->others.items, breakdown->pieces->others.count, err)
                : prepare_streams(breakdown, err);
}

/* The busy time before `time_ps`. `*hint` is where the last search, for an earlier time, ended. */
static int64_t busy_before(const BusyList *busy, int64_t time_ps, size_t *hint) {
    size_t low = *hint, stride = 1;
    for (; low + stride <= busy->count && busy->items[low + stride - 1].span.start_ps < time_ps; stride *= 2)
        low += stride;
    while (stride /= 2)
        if (low + stride <= busy->count && busy->items[low + stride - 1].span.start_ps < time_ps)
            low += stride;
    *hint = low;
    const Busy *last = low ? &busy->items[low - 1] : NULL;
    return last ? last->before_ps + min_i64(time_ps, last->span.end_ps) - last->span.start_ps : 0;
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

typedef struct {
    const BusyList *busy; /* NULL without a GPU. */
    size_t hint;
    int64_t now_ps;
    int64_t until_ps[CLASS_COMPUTE + 1]; /* By class: where its pieces so far end. */
    Step *step;
} Sweep;

/* Gives the time up to `to_ps` to the highest class that is active at each moment. */
static void sweep_to(Sweep *sweep, int64_t to_ps) {
    static const StepPart parts[] = {
        [CLASS_NONE] = PART_OTHER,         [CLASS_HOST] = PART_HOST,
        [CLASS_TO_DEVICE] = PART_INPUT,    [CLASS_COLLECTIVE] = PART_COLLECTIVE,
        [CLASS_INPUT_WAIT] = PART_INPUT,   [CLASS_DEVICE_COPY] = PART_COPY,
        [CLASS_FROM_DEVICE] = PART_OUTPUT, [CLASS_COMPUTE] = PART_COMPUTE,
    };
    for (int step_class = CLASS_COMPUTE; sweep->now_ps < to_ps; step_class--) {
        int64_t end_ps = min_i64(to_ps, sweep->until_ps[step_class]), wait_ps = 0;
        if (end_ps <= sweep->now_ps)
            continue;
        /* What the host does while the GPU computes for another step holds nothing up. */
        if (sweep->busy && (step_class <= CLASS_HOST || step_class == CLASS_INPUT_WAIT)) {
            int64_t before_ps = busy_before(sweep->busy, sweep->now_ps, &sweep->hint);
            wait_ps = busy_before(sweep->busy, end_ps, &sweep->hint) - before_ps;
        }
        sweep->step->parts_ps[PART_WAIT] += wait_ps;
        sweep->step->parts_ps[parts[step_class]] += end_ps - sweep->now_ps - wait_ps;
        sweep->now_ps = end_ps;
    }
}

static void sweep_step(const Breakdown *breakdown, PieceRange a, PieceRange b, Step *step) {
    Sweep sweep = {.busy = breakdown->on_gpu ? &breakdown->busy : NULL,
                   .now_ps = step->start_ps,
                   .until_ps[CLASS_NONE] = INT64_MAX,
                   .step = step};
    int64_t end_ps = step->start_ps + step->dur_ps;
    for (int step_class = CLASS_HOST; step_class <= CLASS_COMPUTE; step_class++)
        sweep.until_ps[step_class] = INT64_MIN;
    while (a.next != a.end || b.next != b.end) {
        const Piece *piece = b.next == b.end || (a.next != a.end && time_before(a.next, b.next)) ? a.next++ : b.next++;
        if (piece->step_class > CLASS_COMPUTE)
            continue;
        sweep_to(&sweep, min_i64(piece->span.start_ps, end_ps));
        sweep.until_ps[piece->step_class] = max_i64(sweep.until_ps[piece->step_class], piece->span.end_ps);
    }
    sweep_to(&sweep, end_ps);
}

/* A step spans its longest host marker and, on a GPU, the work that it launched. It is left at 0 if it has no work. */
static void measure_step(const Breakdown *breakdown, PieceRange others, PieceRange streams, Step *step) {
    Span marker = SPAN_NONE, device = SPAN_NONE;
    bool host_work = false, device_work = false;
    for (const Piece *piece = others.next; piece != others.end; piece++) {
        if (piece->step_class == PIECE_HOST_MARKER && span_length(piece->span) > span_length(marker))
            marker = piece->span;
        if (piece->step_class == PIECE_DEVICE_MARKER)
            step->device_dur_ps = max_i64(step->device_dur_ps, span_length(piece->span));
        host_work |= piece->step_class < CLASS_COUNT;
    }
    for (const Piece *piece = streams.next; piece != streams.end; piece++) {
        device = span_join(device, piece->span);
        device_work |= piece->step_class == CLASS_COMPUTE;
    }
    const Group *group = builder_find_group(breakdown->builder, step->id);
    Span span = span_join(marker, !breakdown->on_gpu             ? SPAN_NONE
                                  : group && group->has_launched ? group->launched
                                                                 : device);
    if (!(breakdown->on_gpu ? device_work : host_work) || !span_exists(span))
        return;
    step->start_ps = span.start_ps;
    step->dur_ps = span_length(span);
    step->device_dur_ps = step->device_dur_ps ? step->device_dur_ps : span_length(device);
    sweep_step(breakdown, others, streams, step);
}

static PieceRange take_step(const PieceList *list, size_t *next, int32_t step) {
    size_t first = *next;
    while (*next < list->count && list->items[*next].step == step)
        ++*next;
    return first == *next ? (PieceRange){0} : (PieceRange){list->items + first, list->items + *next};
}

static bool report_overlap(TraceBuilder *builder, const Steps *steps, Error *err) {
    double wait_ps = 0, total_ps = 0;
    Span ends = SPAN_NONE;
    for (const Step *step = steps->items; step <= array_last(steps); step++) {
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
                       (double)span_length(ends) / (double)(steps->count - 1) / 1e9);
    return builder_report(builder, ISSUE_OVERLAPPING_STEPS, 1, message, err);
}

bool steps_break_down(TraceBuilder *builder, Pieces *pieces, Steps *steps, WholeTrace *whole, Error *err) {
    Breakdown breakdown = {.builder = builder, .pieces = pieces, .busy_ps = whole->gpu_busy_ps};
    TpuSteps tpu = {0};
    bool on_tpu = builder->info.device_type == DEVICE_TPU;
    bool ok = parallel_for(2, prepare, &breakdown, err) && (on_tpu ? tpu_steps_init(&tpu, builder, &pieces->others, err)
                                                                   : measure_input(&breakdown, &whole->input_ps, err));
    for (size_t other = 0, stream = 0; ok && (other < pieces->others.count || stream < pieces->streams.count);) {
        Step step = {
            .id = (int32_t)min_i64(other < pieces->others.count ? pieces->others.items[other].step : INT32_MAX,
                                   stream < pieces->streams.count ? pieces->streams.items[stream].step : INT32_MAX)};
        PieceRange others = take_step(&pieces->others, &other, step.id),
                   streams = take_step(&pieces->streams, &stream, step.id);
        if (!on_tpu)
            measure_step(&breakdown, others, streams, &step);
        else if (others.next)
            tpu_steps_measure(&tpu, others.next, (size_t)(others.end - others.next), &step);
        ok = !step.dur_ps || array_push(steps, step, err);
    }
    ok = ok && (!breakdown.on_gpu || steps->count < 2 || report_overlap(builder, steps, err));
    tpu_steps_free(&tpu);
    array_free(&breakdown.busy);
    array_free(&pieces->streams);
    array_free(&pieces->others);
    return ok;
}
