#include "analyzer/timeline/slices.h"

#include "analyzer/timeline/zoom.h"

typedef struct {
    const Track *track;
    const Node *chunks;
    uint32_t columns;
    Span window;
    int64_t slot_ps;
    SliceList *slices; /* Has room for `last`. */

    /* A slice's count is known only from the place of the next, so the newest waits here. */
    Slice last;
    uint32_t last_place;
    bool has_last;
} Reader;

/* Among the track's events that are not hidden. */
static uint32_t place_of(const Reader *reader, const ScanBatch *batch, size_t at) {
    uint32_t row = (uint32_t)min_size(scan_batch_row(batch, at), reader->track->count - 1);
    if (!(reader->columns & COLUMN_BIT(COLUMN_HIDDEN)))
        return row;
    return row - reader->chunks[row / CHUNK_ROWS].hidden_before - (uint32_t)batch->chunk->hidden[at];
}

static void settle_last(Reader *reader, uint32_t next_place) {
    Slice *last = &reader->last;
    if (!reader->has_last)
        return;
    last->count = last->dur_ps < reader->slot_ps ? next_place - reader->last_place : 1;
    if (last->count > 1 || last->start_ps + last->dur_ps >= reader->window.start_ps)
        reader->slices->items[reader->slices->count++] = *last;
}

static void take_batch(Reader *reader, const ScanBatch *batch) {
    const Chunk *chunk = batch->chunk;
    for (size_t i = 0; i < batch->count; i++) {
        size_t at = (size_t)batch->rows[i];
        uint32_t place = place_of(reader, batch, at);
        settle_last(reader, place);
        reader->last = (Slice){.id = reader->track->first_id + scan_batch_row(batch, at),
                               .start_ps = chunk->start[at],
                               .dur_ps = chunk->dur[at],
                               .type = (uint32_t)chunk->type[at],
                               .step_id = chunk->step[at] - 1,
                               .depth = chunk->depth[at]};
        reader->last_place = place;
        reader->has_last = true;
    }
}

/* The place of the first slice that starts after the window, or else of the track's end. */
static bool find_next_place(const Reader *reader, Scan *scan, const Trace *trace, ScanQuery query, uint32_t *place,
                            Error *err) {
    query.window = (Span){reader->window.end_ps + 1, INT64_MAX};
    scan_start(scan, trace, query);
    for (ScanBatch batch; scan_next_batch(scan, reader->columns, &batch, err);) {
        size_t i;
        FIND_FIRST(i, batch.count, batch.chunk->start[batch.rows[i]] > reader->window.end_ps);
        *place = i < batch.count ? place_of(reader, &batch, (size_t)batch.rows[i]) : reader->track->shown_count;
        if (i < batch.count || !batch.count)
            return true;
    }
    return false;
}

bool slices_read(Scan *scan, const Trace *trace, ScanQuery query, SliceList *slices, Error *err) {
    const Track *track = &trace->tracks.items[query.track];
    Reader reader = {.track = track,
                     .chunks = &trace->nodes.items[track->first_node],
                     .columns = COLUMN_BIT(COLUMN_DEPTH) | COLUMN_BIT(COLUMN_STEP) |
                                (track->shown_count < track->count ? COLUMN_BIT(COLUMN_HIDDEN) : 0),
                     .window = query.window,
                     .slot_ps = zoom_slot_ps(query.slot_ps),
                     .slices = slices};
    query.window.start_ps = time_shift(query.window.start_ps, -reader.slot_ps - reader.slot_ps);
    scan_start(scan, trace, query);
    ScanBatch batch;
    do {
        if (!scan_next_batch(scan, reader.columns, &batch, err) ||
            !array_reserve(slices, slices->count + batch.count + 1, err))
            return false;
        take_batch(&reader, &batch);
    } while (batch.count);
    uint32_t next_place = 0;
    if (reader.has_last && reader.last.dur_ps < reader.slot_ps &&
        !find_next_place(&reader, scan, trace, query, &next_place, err))
        return false;
    settle_last(&reader, next_place);
    return true;
}
