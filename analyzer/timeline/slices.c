#include "analyzer/timeline/slices.h"

#include "analyzer/timeline/zoom.h"

/* A slice's count is known only from the place of the next, so the newest waits in `last`. */
typedef struct {
    const Track *track;
    const Node *chunks;
    Span window;
    int64_t slot_ps;
    SliceList *slices; /* Has room for `last`. */
    Slice last;
    uint32_t last_place; /* Among the track's events that are not hidden. */
    bool has_hidden, has_last, is_done;
} Reader;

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
    for (size_t i = 0; i < batch->count && !reader->is_done; i++) {
        size_t at = (size_t)batch->rows[i];
        uint64_t row = min_size(scan_batch_row(batch, at), reader->track->count - 1);
        uint32_t place = (uint32_t)row;
        if (reader->has_hidden)
            place -= reader->chunks[row / CHUNK_ROWS].hidden_before + (uint32_t)chunk->hidden[at];
        settle_last(reader, place);
        reader->last = (Slice){.id = reader->track->first_id + row,
                               .start_ps = chunk->start[at],
                               .dur_ps = chunk->dur[at],
                               .type = (uint32_t)chunk->type[at],
                               .step_id = chunk->step[at] - 1,
                               .depth = chunk->depth[at]};
        reader->last_place = place;
        reader->has_last = true;
        reader->is_done = chunk->start[at] > reader->window.end_ps;
    }
}

bool slices_read(Scan *scan, const Trace *trace, ScanQuery query, SliceList *slices, Error *err) {
    const Track *track = &trace->tracks.items[query.track];
    Reader reader = {.track = track,
                     .chunks = &trace->nodes.items[track->first_node],
                     .window = query.window,
                     .slot_ps = zoom_slot_ps(zoom_level(query.slot_ps)),
                     .slices = slices,
                     .has_hidden = track->shown_count < track->count};
    uint32_t columns =
        COLUMN_BIT(COLUMN_DEPTH) | COLUMN_BIT(COLUMN_STEP) | (reader.has_hidden ? COLUMN_BIT(COLUMN_HIDDEN) : 0);
    if (!span_touches(track->span, query.window))
        return true;
    query.window = (Span){time_shift(query.window.start_ps, -reader.slot_ps - reader.slot_ps), INT64_MAX};
    scan_start(scan, trace, query);
    for (ScanBatch batch; !reader.is_done;) {
        if (!scan_next_batch(scan, columns, &batch, err) ||
            !array_reserve(slices, slices->count + batch.count + 1, err))
            return false;
        take_batch(&reader, &batch);
        if (!batch.count) {
            settle_last(&reader, track->shown_count);
            break;
        }
    }
    return true;
}
