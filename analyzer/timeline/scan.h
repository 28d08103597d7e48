/* scan.h: reads the events of a track in order, all of them or thinned for one zoom.
 * A Scan holds one chunk (about 0.5 MB) whatever it reads, can be restarted, and belongs to one thread at a time. */
#pragma once

#include "analyzer/model/chunk.h"

typedef struct Scan Scan;

typedef struct {
    uint32_t track;
    Span window; /* Events that touch it, end points included. */
    /* Above 0: every event at least this long, and of the shorter ones enough that each lies within two slots of one
     * that is returned on its track. The cost then follows window / slot_ps, not the number of events. Thinned events
     * have no parent_id, self_ps or source_offset; scan_find gives those. */
    int64_t slot_ps;
    bool with_hidden; /* Also events of TYPE_HIDDEN. Only when slot_ps is 0. */
} ScanQuery;

Scan *scan_new(Error *err);
void scan_free(Scan *scan);

/* The scan borrows `trace` until its next start or find. */
void scan_start(Scan *scan, const Trace *trace, ScanQuery query);
/* Sets `*event` to the next one, valid until the next call on the scan, or to NULL at the end. */
bool scan_next(Scan *scan, const Event **event, Error *err);

/* Some events of a scan, still in their columns. */
typedef struct {
    const Chunk *chunk;
    const int32_t *rows; /* Places in `chunk`, ascending. Their types are known to exist. */
    size_t count;        /* 0 at the end. */
    uint64_t first_row;
    bool is_summary;
} ScanBatch;

/* In place of scan_next, for those who read many events. It unpacks only the times, levels, types and `columns`, which
 * in a thinned scan are among ZOOM_COLUMNS and COLUMN_HIDDEN. */
bool scan_next_batch(Scan *scan, uint32_t columns, ScanBatch *batch, Error *err);
/* The event's id less its track's first. */
static inline uint64_t scan_batch_row(const ScanBatch *batch, size_t at) {
    return batch->is_summary ? (uint64_t)batch->chunk->row[at] : batch->first_row + at;
}

/* How many of a track's chunks have events that start in the window, give or take one. It reads nothing. */
size_t scan_count_chunks(const Trace *trace, uint32_t track, Span window);

/* Sets `*event` to the one with this id, or to NULL if there is none. Ends any scan in progress.
 * Ids near the last one cost no read. */
bool scan_find(Scan *scan, const Trace *trace, uint64_t id, const Event **event, Error *err);
