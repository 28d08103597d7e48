#include "analyzer/model/cursor.h"

#include "analyzer/base/sort.h"
#include "analyzer/model/track_writer.h"

bool builder_load_chunk(const TraceBuilder *builder, uint32_t track, size_t number, uint32_t columns,
                        ChunkBuffer *buffer, Error *err) {
    const TrackData *data = &builder->data.items[track];
    Node node = {.blob = data->chunks.items[number].blob};
    if (!chunk_load(buffer, builder->trace.blobs, &node, columns & ~COLUMN_BIT(COLUMN_STEP), err))
        return false;
    if (columns & COLUMN_BIT(COLUMN_STEP))
        step_runs_fill(&data->steps, number * CHUNK_ROWS, &buffer->chunk);
    return true;
}

static bool comes_first(const Place *a, const Place *b) {
    return span_before(a->span, b->span) || (!span_before(b->span, a->span) && a->track < b->track);
}

static void sift_down(Cursor *cursor, size_t at) {
    Place *heap = cursor->heap.items;
    for (size_t child; (child = 2 * at + 1) < cursor->heap.count; at = child) {
        child += child + 1 < cursor->heap.count && comes_first(&heap[child + 1], &heap[child]);
        if (!comes_first(&heap[child], &heap[at]))
            break;
        Place moved = heap[at];
        heap[at] = heap[child];
        heap[child] = moved;
    }
}

static bool settle(const Cursor *cursor, Place *place, Error *err) {
    place->at = place->row % CHUNK_ROWS;
    if (!place->at && !builder_load_chunk(cursor->builder, place->track, place->row / CHUNK_ROWS,
                                          cursor->columns | COLUMNS_TIME, place->buffer, err))
        return false;
    place->span = chunk_span(place->chunk, place->at);
    return true;
}

bool cursor_add_track(Cursor *cursor, uint32_t track, Error *err) {
    if (!cursor->builder->trace.tracks.items[track].count)
        return true;
    Place place = {.track = track, .buffer = chunk_buffer_new(err)};
    if (!place.buffer)
        return false;
    place.chunk = &place.buffer->chunk;
    if (settle(cursor, &place, err) && array_push(&cursor->heap, place, err))
        return true;
    chunk_buffer_free(place.buffer);
    return false;
}

bool cursor_next(Cursor *cursor, const Place **place, Error *err) {
    Place *first = cursor->heap.items;
    if (UNLIKELY(!cursor->started)) {
        cursor->started = true;
        for (size_t at = cursor->heap.count / 2; at-- > 0;)
            sift_down(cursor, at);
    } else if (cursor->heap.count) {
        if (++first->row == cursor->builder->trace.tracks.items[first->track].count) {
            chunk_buffer_free(first->buffer);
            *first = cursor->heap.items[--cursor->heap.count];
        } else if (!settle(cursor, first, err)) {
            return false;
        }
        sift_down(cursor, 0);
    }
    *place = cursor->heap.count ? first : NULL;
    return true;
}

static bool ends_sooner(const Sighting *a, const Sighting *b) { return a->span.end_ps < b->span.end_ps; }
DEFINE_SORT(sort_ties, Sighting, ends_sooner)

bool cursor_visit_shorter_first(Cursor *cursor, SightingVisitor *visit, void *context, Error *err) {
    ARRAY(Sighting) ties = {0};
    const Place *place = NULL;
    bool ok = cursor_next(cursor, &place, err);
    while (ok && place) {
        int64_t start_ps = place->span.start_ps;
        for (ties.count = 0; ok && place && place->span.start_ps == start_ps;) {
            Sighting event = {place->span, place_type(place), place_step(place), place->chunk->values[0][place->at]};
            ok = array_push(&ties, event, err) && cursor_next(cursor, &place, err);
        }
        ok = ok && sort_ties(ties.items, ties.count, err);
        for (size_t i = 0; ok && i < ties.count; i++)
            ok = visit(context, &ties.items[i], err);
    }
    array_free(&ties);
    return ok;
}

void cursor_free(Cursor *cursor) {
    for (size_t i = 0; i < cursor->heap.count; i++)
        chunk_buffer_free(cursor->heap.items[i].buffer);
    array_free(&cursor->heap);
}
