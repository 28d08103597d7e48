#include "analyzer/timeline/busy.h"

#include <math.h>

#include "analyzer/base/sort.h"
#include "analyzer/timeline/slices.h"
#include "analyzer/timeline/zoom.h"

typedef struct {
    const Trace *trace;
    Scan *scan;
    SliceList slices;
    ARRAY(Span) spans;   /* The union of each track so far, one after another. */
    size_t joined_count; /* How many there were when they last were one union. */
} Measure;

/* `spans` has room. Spans come in order of start within a track. */
static void add_span(Measure *measure, Span span) {
    Span *last = measure->spans.count ? array_last(&measure->spans) : NULL;
    if (last && last->start_ps <= span.start_ps && span.start_ps <= last->end_ps)
        last->end_ps = max_i64(last->end_ps, span.end_ps);
    else if (span.start_ps < span.end_ps)
        measure->spans.items[measure->spans.count++] = span;
}

static bool add_every_event(Measure *measure, ScanQuery query, Error *err) {
    scan_start(measure->scan, measure->trace, query);
    for (ScanBatch batch; scan_next_batch(measure->scan, 0, &batch, err) &&
                          array_reserve(&measure->spans, measure->spans.count + batch.count + 1, err);) {
        if (!batch.count)
            return true;
        for (size_t i = 0; i < batch.count; i++)
            add_span(measure, chunk_span(batch.chunk, (size_t)batch.rows[i]));
    }
    return false;
}

static bool add_thinned(Measure *measure, ScanQuery query, Error *err) {
    int64_t slot_ps = zoom_slot_ps(query.slot_ps);
    measure->slices.count = 0;
    if (!slices_read(measure->scan, measure->trace, query, &measure->slices, err) ||
        !array_reserve(&measure->spans, measure->spans.count + measure->slices.count + 1, err))
        return false;
    for (size_t i = 0; i < measure->slices.count; i++) {
        const Slice *slice = &measure->slices.items[i];
        int64_t least_end_ps = slice->count > 1 ? (slice->start_ps | (slot_ps - 1)) + 1 : INT64_MIN;
        add_span(measure, (Span){slice->start_ps, max_i64(slice->start_ps + slice->dur_ps, least_end_ps)});
    }
    return true;
}

static bool starts_before(const Span *a, const Span *b) { return a->start_ps < b->start_ps; }
DEFINE_SORT(sort_spans, Span, starts_before)

static bool join_spans(Measure *measure, Error *err) {
    size_t count = measure->spans.count;
    if (!sort_spans(measure->spans.items, count, err))
        return false;
    measure->spans.count = 0;
    for (size_t i = 0; i < count; i++)
        add_span(measure, measure->spans.items[i]);
    measure->joined_count = measure->spans.count;
    return true;
}

static void share_out(const Measure *measure, BusyQuery query, double *shares) {
    double buckets_per_ps = (double)query.bucket_count / (double)max_i64(span_length(query.window), 1);
    memset(shares, 0, query.bucket_count * sizeof *shares);
    for (size_t i = 0; i < measure->spans.count; i++) {
        Span span = measure->spans.items[i];
        double from = (double)(max_i64(span.start_ps, query.window.start_ps) - query.window.start_ps) * buckets_per_ps;
        double to = (double)(min_i64(span.end_ps, query.window.end_ps) - query.window.start_ps) * buckets_per_ps;
        for (size_t bucket = (size_t)from; bucket < query.bucket_count && (double)bucket < to; bucket++)
            shares[bucket] = fmin(1, shares[bucket] + fmin(to, (double)bucket + 1) - fmax(from, (double)bucket));
    }
}

static bool is_work(const Trace *trace, uint32_t track) {
    TrackRole role = trace->tracks.items[track].role;
    return role == TRACK_THREAD || role == TRACK_STREAM || role == TRACK_OPS;
}

static bool is_exact(const Trace *trace, BusyQuery query) {
    size_t chunks = 0;
    for (size_t i = 0; i < query.track_count; i++) /* A track's first chunk costs the same either way. */
        if (is_work(trace, query.tracks[i]))
            chunks += max_size(scan_count_chunks(trace, query.tracks[i], query.window), 1) - 1;
    return chunks <= BUSY_EXACT_CHUNKS;
}

bool busy_measure(const Trace *trace, BusyQuery query, double *shares, Error *err) {
    Measure measure = {.trace = trace, .scan = scan_new(err)};
    int64_t slots = max_i64((int64_t)query.bucket_count * BUSY_SLOTS, BUSY_LEAST_SLOTS);
    int64_t slot_ps = is_exact(trace, query) ? 0 : span_length(query.window) / slots;
    bool ok = measure.scan != NULL;
    for (size_t i = 0; ok && i < query.track_count; i++) {
        ScanQuery wanted = {.track = query.tracks[i], .window = query.window, .slot_ps = slot_ps};
        if (is_work(trace, wanted.track))
            ok = (slot_ps ? add_thinned : add_every_event)(&measure, wanted, err) &&
                 (measure.spans.count <= 2 * measure.joined_count || join_spans(&measure, err));
    }
    ok = ok && join_spans(&measure, err);
    if (ok)
        share_out(&measure, query, shares);
    scan_free(measure.scan);
    array_free(&measure.slices);
    array_free(&measure.spans);
    return ok;
}
