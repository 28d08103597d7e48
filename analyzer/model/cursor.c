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

/* Moves to the first wanted event from `place->row` on, or else to the end of the track. */
static ALWAYS_INLINE bool settle(const Cursor *cursor, Place *place, Error *err) {
    uint32_t row = place->row;
    for (; row < place->row_count; row++) {
        size_t at = row % CHUNK_ROWS;
        if (UNLIKELY(!at) && !builder_load_chunk(cursor->builder, place->track, row / CHUNK_ROWS,
                                                 cursor->columns | COLUMNS_TIME, place->buffer, err))
            return false;
        if (!cursor->wanted || cursor->wanted[place->chunk->type[at]]) {
            place->at = at;
            place->span = chunk_span(place->chunk, at);
            break;
        }
    }
    place->row = row;
    return true;
}

bool cursor_add_track(Cursor *cursor, uint32_t track, Error *err) {
    Place place = {.track = track, .row_count = (uint32_t)cursor->builder->trace.tracks.items[track].count};
    if (!place.row_count)
        return true;
    place.buffer = chunk_buffer_new(err);
    if (!place.buffer)
        return false;
    place.chunk = &place.buffer->chunk;
    bool ok = settle(cursor, &place, err), is_empty = place.row == place.row_count;
    if (ok && !is_empty && array_push(&cursor->heap, place, err))
        return true;
    chunk_buffer_free(place.buffer);
    return ok && is_empty;
}

static ALWAYS_INLINE bool advance(Cursor *cursor, const Place **place, Error *err) {
    Place *first = cursor->heap.items;
    if (UNLIKELY(!cursor->started)) {
        cursor->started = true;
        for (size_t at = cursor->heap.count / 2; at-- > 0;)
            sift_down(cursor, at);
    } else if (cursor->heap.count) {
        first->row++;
        if (!settle(cursor, first, err))
            return false;
        if (UNLIKELY(first->row == first->row_count)) {
            chunk_buffer_free(first->buffer);
            *first = cursor->heap.items[--cursor->heap.count];
        }
        if (cursor->heap.count > 1)
            sift_down(cursor, 0);
    }
    *place = cursor->heap.count ? first : NULL;
    return true;
}

bool cursor_next(Cursor *cursor, const Place **place, Error *err) { return advance(cursor, place, err); }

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
            ok = array_push(&ties, event, err) && advance(cursor, &place, err);
        }
        ok = ok && (ties.count == 1 || sort_ties(ties.items, ties.count, err));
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
