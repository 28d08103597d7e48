#include "analyzer/stats/pieces.h"

#include <stdlib.h>

/* In `classes`: the event is a marker if it starts its step, and otherwise of the class in the low bits. */
enum { MAYBE_MARKER = 0x80 };

/* Rows [first, end) of a chunk, all of one step. */
typedef struct {
    const Pieces *pieces;
    const Chunk *chunk;
    uint32_t track;
    uint64_t first_row;
    size_t first, end;
    Piece like;     /* What its pieces have in common. */
    PieceList *out; /* Has room for a piece per row. */
} Run;

bool pieces_init(Pieces *pieces, const TraceBuilder *builder, Error *err) {
    *pieces = (Pieces){.builder = builder, .classes = malloc(builder->trace.types.count + 1)};
    pthread_mutex_init(&pieces->lock, NULL);
    if (!pieces->classes)
        return error_memory(err);
    for (size_t i = 0; i < builder->trace.types.count; i++) {
        const EventType *type = &builder->trace.types.items[i];
        pieces->can_wait |= type->step_class == CLASS_INPUT_WAIT;
        pieces->classes[i] = type->flags & TYPE_STEP_MARKER
                                 ? PIECE_HOST_MARKER
                                 : (uint8_t)(type->step_class | (type->flags & TYPE_NAMED_ROOT ? MAYBE_MARKER : 0));
    }
    return true;
}

void pieces_free(Pieces *pieces) {
    free(pieces->classes);
    array_free(&pieces->streams);
    array_free(&pieces->others);
    array_free(&pieces->other_runs);
    array_free(&pieces->waits);
    pthread_mutex_destroy(&pieces->lock);
}

static void add(const Run *run, unsigned step_class, Span span) {
    Piece *piece = &run->out->items[run->out->count++];
    *piece = run->like;
    piece->span = span;
    piece->step_class = step_class & 0x7f;
}

static bool starts_step(const Run *run, size_t at) {
    const Group *group = builder_find_group(run->pieces->builder, run->like.step);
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
            unsigned step_class = run->pieces->classes[chunk->type[at]];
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
        uint8_t step_class = run->pieces->classes[chunk->type[at]];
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

static bool add_waits(Pieces *pieces, const Chunk *chunk, Error *err) {
    bool ok = true;
    for (size_t at = 0; ok && at < chunk->count; at++) {
        if (pieces->classes[chunk->type[at]] != CLASS_INPUT_WAIT)
            continue;
        Piece wait = {.span = chunk_span(chunk, at)};
        pthread_mutex_lock(&pieces->lock);
        ok = array_push(&pieces->waits, wait, err);
        pthread_mutex_unlock(&pieces->lock);
    }
    return ok;
}

static bool add_others(Pieces *pieces, uint64_t chunk_id, const PieceList *added, Error *err) {
    for (size_t first = 0, end = 0; first < added->count; first = end) {
        while (end < added->count && added->items[end].step == added->items[first].step)
            end++;
        PieceRun run = {added->items[first].step, (uint32_t)(end - first), chunk_id, pieces->others.count + first};
        if (!array_push(&pieces->other_runs, run, err))
            return false;
    }
    return array_append(&pieces->others, added->items, added->count, err);
}

bool pieces_add_chunk(Pieces *pieces, uint32_t track, uint64_t first_row, const Chunk *chunk, PieceList *scratch,
                      Error *err) {
    const Track *about = &pieces->builder->trace.tracks.items[track];
    ProcessKind kind = pieces->builder->trace.processes.items[about->process].kind;
    bool stream = about->role == TRACK_STREAM;
    if (about->role == TRACK_THREAD && pieces->can_wait && !add_waits(pieces, chunk, err))
        return false;
    if (about->hidden || (!stream && !(chunk->present & COLUMN_BIT(COLUMN_STEP))))
        return true;
    if (!array_reserve(scratch, chunk->count, err))
        return false;
    scratch->count = 0;
    Run run = {pieces,
               chunk,
               track,
               first_row,
               0,
               0,
               {.process = about->process & 0xffffff, .on_device = kind != PROCESS_HOST},
               scratch};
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
    pthread_mutex_lock(&pieces->lock);
    bool ok = stream ? array_append(&pieces->streams, scratch->items, scratch->count, err)
                     : add_others(pieces, about->first_id + first_row, scratch, err);
    pthread_mutex_unlock(&pieces->lock);
    return ok;
}
