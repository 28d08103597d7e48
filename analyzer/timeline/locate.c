#include "analyzer/timeline/locate.h"

static bool search_track(Scan *scan, const Trace *trace, uint32_t track, Progress progress, Event *wanted, Error *err) {
    scan_start(scan, trace, (ScanQuery){.track = track, .window = SPAN_ALL, .slot_ps = wanted->dur_ps});
    for (ScanBatch batch; progress_check(progress, err) && scan_next_batch(scan, 0, &batch, err);) {
        for (size_t i = 0; i < batch.count && wanted->id == NO_EVENT; i++) {
            size_t at = (size_t)batch.rows[i];
            if ((uint32_t)batch.chunk->type[at] == wanted->type && batch.chunk->dur[at] == wanted->dur_ps)
                wanted->id = trace->tracks.items[track].first_id + scan_batch_row(&batch, at);
        }
        if (!batch.count || wanted->id != NO_EVENT)
            return true;
    }
    return false;
}

bool locate_event(const Trace *trace, uint32_t type, int64_t dur_ps, Progress progress, Event *found, Error *err) {
    *found = (Event){.id = NO_EVENT, .type = type, .dur_ps = dur_ps};
    Scan *scan = scan_new(err);
    bool ok = scan != NULL;
    for (uint32_t i = 0; ok && type < trace->types.count && i < trace->tracks.count && found->id == NO_EVENT; i++) {
        const Track *track = &trace->tracks.items[i];
        if (track->process == trace->types.items[type].process && trace_shows_track(trace, track))
            ok = search_track(scan, trace, i, progress, found, err);
    }
    const Event *event = NULL;
    ok = ok && scan_find(scan, trace, found->id, &event, err);
    if (ok && event)
        *found = *event;
    scan_free(scan);
    return ok;
}
