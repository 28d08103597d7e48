/* A TPU's ops and steps also have times on the core's own clock, and statistics go by those. They differ from event to
 * event, so they are read back from the copied arguments. */
#include "analyzer/base/decimal.h"
#include "analyzer/base/text.h"
#include "analyzer/ingest/dialect_xprof.h"

/* It keeps every sum and difference of two times within 64 bits. */
#define MOST_TIME_PS ((uint64_t)1 << 60)

typedef struct {
    uint64_t start_ps, dur_ps;
} CoreTime;

static bool take_arg(void *context, Arg arg, Error *err) {
    CoreTime *time = context;
    uint64_t *value = text_equal(arg.key, "device_offset_ps")     ? &time->start_ps
                      : text_equal(arg.key, "device_duration_ps") ? &time->dur_ps
                                                                  : NULL;
    (void)err;
    if (value && arg.kind == ARG_INT)
        *value = arg.natural;
    if (value && arg.kind == ARG_TEXT && !decimal_integer(text_bytes(arg.text), value))
        *value = MOST_TIME_PS;
    return true;
}

static bool read_thread(CopyReader *reader, PileThread *thread, Error *err) {
    enum { BATCH = 64 };
    Arena scratch = {0};
    bool ok = true;
    for (size_t row = 0; ok && row < thread->events.count; row++) {
        PileEvent *event = &thread->events.items[row];
        CoreTime time = {MOST_TIME_PS, MOST_TIME_PS};
        if (!event->source || event->flags & (EVENT_BAD_TIME | EVENT_HAS_END_ARGS))
            continue;
        ok = copies_read(reader, event->source, &scratch, take_arg, &time, err);
        if (time.start_ps < MOST_TIME_PS && time.dur_ps < MOST_TIME_PS) {
            event->phase = PHASE_CORE_SLICE;
            event->key = time.start_ps;
            event->other_key = time.dur_ps;
        }
        if (row % BATCH == 0)
            arena_free(&scratch);
    }
    arena_free(&scratch);
    return ok;
}

bool xprof_read_core_clocks(Pile *pile, Error *err) {
    const Trace *trace = &pile->builder->trace;
    CopyReader *reader = copy_reader_new(trace->blobs, err);
    bool ok = reader != NULL;
    for (size_t i = 0; ok && i < pile->threads.count; i++) {
        PileThread *thread = &pile->threads.items[i];
        TrackRole role = pile_role(pile, thread);
        if (role == TRACK_OPS || (role == TRACK_STEPS && pile_process_kind(pile, thread) != PROCESS_GPU))
            ok = read_thread(reader, thread, err);
    }
    copy_reader_free(reader);
    return ok;
}
