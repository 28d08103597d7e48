/* A thinned scan gives each counter's first sample in every slot. A neighbour of the window is therefore found by
 * looking ever further at ever wider slots, and then, for the one before, ever closer into the slot that has it. */
#include "analyzer/timeline/samples.h"

#include "analyzer/base/map.h"
#include "analyzer/base/sort.h"
#include "analyzer/timeline/zoom.h"

/* Each look spans this many slots. */
enum { LOOK_SLOTS = 64 };
enum { KEPT_FIRST, KEPT_LEAST, KEPT_GREATEST, KEPT_LAST, KEPT_COUNT };

typedef struct {
    Slice kept[KEPT_COUNT]; /* Of the slot in hand. A `count` of 0 is no sample, here and below. */
    Slice before, after;
    int64_t before_slot_ps; /* The one wanted lies less than this after `before`. */
} Counter;

typedef struct {
    Scan *scan;
    const Trace *trace;
    uint32_t track;
    int64_t slot_ps; /* Of the look in progress, or of the window. */
    Map counter_by_type;
    ARRAY(Counter) counters;
    size_t missing_count;
    const Counter *only;
    SliceList *samples;
} Reader;

typedef bool SampleVisitor(Reader *reader, Counter *counter, const Slice *sample, Error *err);

static bool find_counter(Reader *reader, uint32_t type, Counter **counter, Error *err) {
    uint32_t place = map_get(&reader->counter_by_type, type);
    if (place >= reader->counters.count) {
        place = (uint32_t)reader->counters.count;
        if (!map_put(&reader->counter_by_type, type, place, err) || !array_push(&reader->counters, (Counter){0}, err))
            return false;
    }
    *counter = &reader->counters.items[place];
    return array_exists(reader->counters.items);
}

/* Visits the samples that start in the window. */
static bool look(Reader *reader, Span window, int64_t slot_ps, SampleVisitor *visit, Error *err) {
    uint64_t first_id = reader->trace->tracks.items[reader->track].first_id;
    scan_start(reader->scan, reader->trace, (ScanQuery){.track = reader->track, .window = window, .slot_ps = slot_ps});
    for (ScanBatch batch; scan_next_batch(reader->scan, COLUMN_BIT(COLUMN_VALUE + VALUE_COUNTER), &batch, err);) {
        if (!batch.count)
            return true;
        for (size_t i = 0; i < batch.count; i++) {
            size_t at = (size_t)batch.rows[i];
            Slice sample = {.id = first_id + scan_batch_row(&batch, at),
                            .start_ps = batch.chunk->start[at],
                            .dur_ps = batch.chunk->dur[at],
                            .type = (uint32_t)batch.chunk->type[at],
                            .step_id = NO_STEP,
                            .count = 1};
            memcpy(&sample.value, &batch.chunk->values[VALUE_COUNTER][at], sizeof sample.value);
            Counter *counter;
            if (sample.start_ps >= window.start_ps &&
                !(find_counter(reader, sample.type, &counter, err) && visit(reader, counter, &sample, err)))
                return false;
        }
    }
    return false;
}

static void reader_free(Reader *reader) {
    map_free(&reader->counter_by_type);
    array_free(&reader->counters);
}

/* ---- The counters ---- */

static bool take_if_new(Reader *reader, Counter *counter, const Slice *sample, Error *err) {
    (void)counter;
    return reader->samples->count == reader->counters.count || array_push(reader->samples, *sample, err);
}

static bool list_counters(Reader *reader, Error *err) {
    reader->samples->count = 0;
    return look(reader, SPAN_ALL, INT64_MAX, take_if_new, err);
}

bool samples_list_counters(Scan *scan, const Trace *trace, uint32_t track, SliceList *firsts, Error *err) {
    Reader reader = {.scan = scan, .trace = trace, .track = track, .samples = firsts};
    bool ok = list_counters(&reader, err);
    reader_free(&reader);
    return ok;
}

/* ---- The window's neighbours ---- */

static bool take_after(Reader *reader, Counter *counter, const Slice *sample, Error *err) {
    (void)err;
    if (!counter->after.count) {
        counter->after = *sample;
        reader->missing_count--;
    }
    return true;
}

static bool take_before(Reader *reader, Counter *counter, const Slice *sample, Error *err) {
    (void)err;
    if (reader->only ? counter == reader->only : !counter->before.count || counter->before_slot_ps == reader->slot_ps) {
        reader->missing_count -= !counter->before.count;
        counter->before = *sample;
        counter->before_slot_ps = reader->slot_ps;
    }
    return true;
}

/* Looks from `from_ps` in the direction of `sign`, until every counter is found or the track ends. */
static bool look_away(Reader *reader, int64_t from_ps, int sign, Error *err) {
    Span all = reader->trace->tracks.items[reader->track].span;
    reader->missing_count = reader->counters.count;
    for (reader->slot_ps = 1;; reader->slot_ps *= LOOK_SLOTS) {
        bool is_widest = reader->slot_ps > INT64_MAX / LOOK_SLOTS;
        int64_t to_ps = is_widest ? sign * INT64_MAX : time_shift(from_ps, sign * reader->slot_ps * LOOK_SLOTS);
        if (!(sign > 0 ? look(reader, (Span){from_ps, to_ps}, reader->slot_ps, take_after, err)
                       : look(reader, (Span){to_ps, from_ps}, reader->slot_ps, take_before, err)))
            return false;
        if (!reader->missing_count || (sign > 0 ? to_ps >= all.end_ps : to_ps <= all.start_ps))
            return true;
    }
}

static bool look_closer(Reader *reader, Counter *counter, int64_t latest_ps, Error *err) {
    reader->only = counter;
    for (reader->slot_ps = counter->before_slot_ps; reader->slot_ps > 1;) {
        int64_t start_ps = counter->before.start_ps;
        Span slot = {start_ps, min_i64(latest_ps, start_ps | (reader->slot_ps - 1))};
        reader->slot_ps /= LOOK_SLOTS;
        if (!look(reader, slot, reader->slot_ps, take_before, err))
            return false;
    }
    return true;
}

static bool add_neighbours(Reader *reader, Span window, Error *err) {
    bool ok = look_away(reader, window.end_ps + 1, 1, err) && look_away(reader, window.start_ps - 1, -1, err);
    for (size_t i = 0; ok && i < reader->counters.count; i++) {
        const Counter *counter = &reader->counters.items[i];
        ok = (!counter->after.count || array_push(reader->samples, counter->after, err)) &&
             (!counter->before.count || (look_closer(reader, &reader->counters.items[i], window.start_ps - 1, err) &&
                                         array_push(reader->samples, reader->counters.items[i].before, err)));
    }
    return ok;
}

/* ---- The window ---- */

static bool close_slot(Reader *reader, Counter *counter, Error *err) {
    for (size_t i = 0; counter->kept[KEPT_FIRST].count && i < KEPT_COUNT; i++) {
        bool is_new = true;
        for (size_t earlier = 0; earlier < i; earlier++)
            is_new &= counter->kept[earlier].id != counter->kept[i].id;
        if (is_new && !array_push(reader->samples, counter->kept[i], err))
            return false;
    }
    return true;
}

static bool take_inside(Reader *reader, Counter *counter, const Slice *sample, Error *err) {
    Slice *kept = counter->kept;
    if (!kept[KEPT_FIRST].count ||
        (uint64_t)(kept[KEPT_FIRST].start_ps ^ sample->start_ps) >= (uint64_t)reader->slot_ps) {
        if (!close_slot(reader, counter, err))
            return false;
        kept[KEPT_FIRST] = kept[KEPT_LEAST] = kept[KEPT_GREATEST] = *sample;
    }
    if (sample->value < kept[KEPT_LEAST].value)
        kept[KEPT_LEAST] = *sample;
    if (sample->value > kept[KEPT_GREATEST].value)
        kept[KEPT_GREATEST] = *sample;
    kept[KEPT_LAST] = *sample;
    return true;
}

static bool sample_before(const Slice *a, const Slice *b) { return a->id < b->id; }
DEFINE_SORT(sort_samples, Slice, sample_before)

bool samples_read(Scan *scan, const Trace *trace, ScanQuery query, SliceList *samples, Error *err) {
    Reader reader = {.scan = scan, .trace = trace, .track = query.track, .samples = samples};
    bool is_exact = scan_count_chunks(trace, query.track, query.window) <= SAMPLES_EXACT_CHUNKS;
    bool ok = list_counters(&reader, err);
    samples->count = 0;
    ok = ok && add_neighbours(&reader, query.window, err);
    reader.slot_ps = zoom_slot_ps(query.slot_ps);
    ok = ok && look(&reader, query.window, is_exact ? 1 : query.slot_ps, take_inside, err);
    for (size_t i = 0; ok && i < reader.counters.count; i++)
        ok = close_slot(&reader, &reader.counters.items[i], err);
    reader_free(&reader);
    return ok && sort_samples(samples->items, samples->count, err);
}
