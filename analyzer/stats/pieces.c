#include "analyzer/stats/pieces.h"

#include <stdlib.h>

/* In `classes`: the event is a marker if it starts its step, and otherwise of the class in the low bits. */
enum { MAYBE_MARKER = 0x80 };
enum { MOST_HELD_PIECES = 32768 };

/* Rows [first, end) of a chunk, all of one step. */
typedef struct {
    const Cutter *cutter;
    const Chunk *chunk;
    uint32_t track;
    uint64_t first_row;
    size_t first, end;
    Piece like;     /* What its pieces have in common. */
    PieceList *out; /* Has room for a piece per row. */
} Run;

bool cutter_init(Cutter *cutter, const TraceBuilder *builder, Error *err) {
    *cutter = (Cutter){.builder = builder, .classes = malloc(builder->trace.types.count + 1)};
    pthread_mutex_init(&cutter->lock, NULL);
    if (!cutter->classes)
        return error_memory(err);
    for (size_t i = 0; i < builder->trace.types.count; i++) {
        const EventType *type = &builder->trace.types.items[i];
        cutter->can_wait |= type->step_class == CLASS_INPUT_WAIT;
        cutter->classes[i] = type->flags & TYPE_STEP_MARKER
                                 ? PIECE_HOST_MARKER
                                 : (uint8_t)(type->step_class | (type->flags & TYPE_NAMED_ROOT ? MAYBE_MARKER : 0));
    }
    return true;
}

static void pieces_free(Pieces *pieces) {
    array_free(&pieces->streams);
    array_free(&pieces->others);
    array_free(&pieces->other_runs);
    array_free(&pieces->waits);
}

void cutter_free(Cutter *cutter) {
    free(cutter->classes);
    for (size_t i = 0; i < COUNT_OF(cutter->held); i++)
        pieces_free(&cutter->held[i]);
    pieces_free(&cutter->all);
    pthread_mutex_destroy(&cutter->lock);
}

static void add(const Run *run, unsigned step_class, Span span) {
    Piece *piece = &run->out->items[run->out->count++];
    *piece = run->like;
    piece->span = span;
    piece->step_class = step_class & 0x7f;
}

static bool starts_step(const Run *run, size_t at) {
    const Group *group = builder_find_group(run->cutter->builder, run->like.step);
    return group && group->named_root && group->root_track == run->track && group->root_row == run->first_row + at;
}

/* Nearly all of a track's events are of one class, and of those only the union is kept. */
static void add_slices(const Run *run, unsigned usual_class) {
    enum { BATCH = 512 };
    const Chunk *chunk = run->chunk;
    for (size_t at = run->first; at < run->end;) {
        int64_t start[BATCH], dur[BATCH];
        Span joined[BATCH];
        size_t usual = 0;
        for (size_t end = min_size(at + BATCH, run->end); at < end; at++) {
            unsigned step_class = run->cutter->classes[chunk->type[at]];
            if (UNLIKELY(step_class & MAYBE_MARKER))
                step_class = starts_step(run, at) ? PIECE_HOST_MARKER : step_class & ~(unsigned)MAYBE_MARKER;
            start[usual] = chunk->start[at];
            dur[usual] = chunk->dur[at];
            if (step_class == usual_class)
                usual++;
            else if (step_class != CLASS_NONE || run->like.on_device)
                add(run, step_class, chunk_span(chunk, at));
        }
        size_t count = kernels()->union_spans(start, dur, usual, joined);
        for (size_t i = 0; i < count; i++)
            add(run, usual_class, joined[i]);
    }
}

static void add_op_sums(const Run *run) {
    const Chunk *chunk = run->chunk;
    uint64_t self_ps[CLASS_COUNT] = {0};
    bool seen[CLASS_COUNT] = {0};
    for (size_t at = run->first; at < run->end; at++) {
        uint8_t step_class = run->cutter->classes[chunk->type[at]];
        self_ps[step_class] += (uint64_t)(chunk->dur[at] + chunk->values[VALUE_OP_EXTRA][at] - chunk->op_covered[at]);
        seen[step_class] = true;
    }
    for (unsigned step_class = CLASS_NONE + 1; step_class < CLASS_COUNT; step_class++)
        if (seen[step_class])
            add(run, step_class, (Span){0, (int64_t)(self_ps[step_class] & INT64_MAX)});
}

static void add_markers(const Run *run) {
    for (size_t at = run->first; at < run->end; at++) {
        Span span = chunk_span(run->chunk, at);
        span.end_ps += run->chunk->values[VALUE_OP_EXTRA][at];
        add(run, PIECE_DEVICE_MARKER, span);
    }
}

static bool add_waits(const Cutter *cutter, const Chunk *chunk, PieceList *waits, Error *err) {
    for (size_t at = 0; at < chunk->count; at++)
        if (cutter->classes[chunk->type[at]] == CLASS_INPUT_WAIT &&
            !array_push(waits, ((Piece){.span = chunk_span(chunk, at)}), err))
            return false;
    return true;
}

static bool list_runs(Pieces *pieces, size_t first, uint64_t chunk_id, Error *err) {
    const Piece *others = pieces->others.items;
    for (size_t end = first; first < pieces->others.count; first = end) {
        while (end < pieces->others.count && others[end].step == others[first].step)
            end++;
        PieceRun run = {others[first].step, (uint32_t)(end - first), chunk_id, first};
        if (!array_push(&pieces->other_runs, run, err))
            return false;
    }
    return true;
}

static bool add_pieces(const Cutter *cutter, uint32_t track, uint64_t first_row, const Chunk *chunk, Pieces *held,
                       Error *err) {
    const Track *about = &cutter->builder->trace.tracks.items[track];
    ProcessKind kind = cutter->builder->trace.processes.items[about->process].kind;
    bool stream = about->role == TRACK_STREAM;
    if (about->hidden || (!stream && !(chunk->present & COLUMN_BIT(COLUMN_STEP))))
        return true;
    Run run = {.cutter = cutter,
               .chunk = chunk,
               .track = track,
               .first_row = first_row,
               .like = {.process = about->process & 0xffffff, .on_device = kind != PROCESS_HOST},
               .out = stream ? &held->streams : &held->others};
    if (!array_reserve(run.out, run.out->count + chunk->count, err))
        return false;
    size_t first = run.out->count;
    for (; run.end < chunk->count; run.first = run.end) {
        while (run.end < chunk->count && chunk->step[run.end] == chunk->step[run.first])
            run.end++;
        run.like.step = chunk->step[run.first] - 1;
        if (stream)
            add_slices(&run, CLASS_COMPUTE);
        else if (run.like.step == NO_STEP)
            continue;
        else if (about->role == TRACK_THREAD)
            add_slices(&run, CLASS_HOST);
        else if (about->role == TRACK_OPS)
            add_op_sums(&run);
        else if (about->role == TRACK_STEPS)
            add_markers(&run);
    }
    return stream || list_runs(held, first, about->first_id + first_row, err);
}

static bool hand_over(Pieces *held, Pieces *all, Error *err) {
    for (size_t i = 0; i < held->other_runs.count; i++)
        held->other_runs.items[i].first += all->others.count;
    bool ok = array_append(&all->streams, held->streams.items, held->streams.count, err) &&
              array_append(&all->others, held->others.items, held->others.count, err) &&
              array_append(&all->other_runs, held->other_runs.items, held->other_runs.count, err) &&
              array_append(&all->waits, held->waits.items, held->waits.count, err);
    held->streams.count = held->others.count = held->other_runs.count = held->waits.count = 0;
    return ok;
}

bool cutter_add_chunk(Cutter *cutter, uint32_t track, uint64_t first_row, const Chunk *chunk, int worker, Error *err) {
    Pieces held = cutter->held[worker]; /* A copy, so that workers do not write to one cache line. */
    bool may_wait = cutter->can_wait && cutter->builder->trace.tracks.items[track].role == TRACK_THREAD;
    bool ok = (!may_wait || add_waits(cutter, chunk, &held.waits, err)) &&
              add_pieces(cutter, track, first_row, chunk, &held, err);
    size_t count = held.streams.count + held.others.count + held.waits.count;
    if (ok && count && parallel_try_hand_over(&cutter->lock, count >= MOST_HELD_PIECES)) {
        ok = hand_over(&held, &cutter->all, err);
        pthread_mutex_unlock(&cutter->lock);
    }
    cutter->held[worker] = held;
    return ok;
}

bool cutter_finish(Cutter *cutter, Error *err) {
    for (size_t i = 0; i < COUNT_OF(cutter->held); i++) {
        if (!hand_over(&cutter->held[i], &cutter->all, err))
            return false;
        pieces_free(&cutter->held[i]);
    }
    return true;
}
