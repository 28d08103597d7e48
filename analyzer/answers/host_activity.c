#include "analyzer/answers/host_activity.h"

#include "analyzer/base/buffer.h"
#include "analyzer/base/text.h"

enum { SLOTS = 8, SHOWN_FRAMES = 4 };

typedef struct {
    uint64_t id;
    const EventType *type;
} Frame;
typedef ARRAY(Frame) Frames;

/* time.sleep or a lock says less than the function that calls it. */
static bool is_built_in(const char *name) {
    return text_starts(name, "<built-in ") || (*name == '$' && !text_contains(name, ".py:"));
}

/* The events that have over half of the time, outermost first; failing those, the one that has most of it. */
static bool find_frames(Scan *scan, const Trace *trace, Blame blame, Frames *frames, Error *err) {
    int64_t whole_ps = span_length(blame.span), most_ps = 0;
    Frame fullest = {0};
    scan_start(scan, trace, (ScanQuery){blame.track, blame.span, .slot_ps = whole_ps / SLOTS});
    for (ScanBatch batch;;) {
        if (!scan_next_batch(scan, 0, &batch, err))
            return false;
        if (!batch.count)
            return frames->count || !most_ps || array_push(frames, fullest, err);
        for (size_t i = 0; i < batch.count; i++) {
            size_t at = (size_t)batch.rows[i];
            Span span = chunk_span(batch.chunk, at);
            Frame frame = {trace->tracks.items[blame.track].first_id + scan_batch_row(&batch, at),
                           &trace->types.items[batch.chunk->type[at]]};
            int64_t shared_ps = min_i64(span.end_ps, blame.span.end_ps) - max_i64(span.start_ps, blame.span.start_ps);
            if (frame.type->kind == KIND_SUMMARY || frame.type->flags & TYPE_STEP_MARKER)
                continue;
            fullest = shared_ps > most_ps ? frame : fullest;
            most_ps = max_i64(most_ps, shared_ps);
            if (shared_ps > whole_ps / 2 && !array_push(frames, frame, err))
                return false;
        }
    }
}

static bool describe(const Frames *frames, Arena *arena, HostActivity *activity, Error *err) {
    const Frame *telling = array_last(frames);
    while (telling != frames->items && is_built_in(telling->type->name))
        telling--;
    Buffer stack = {0};
    for (size_t i = frames->count - min_size(frames->count, SHOWN_FRAMES); i < frames->count; i++)
        buffer_printf(&stack, "%s%s", stack.size ? " > " : "", type_label(frames->items[i].type));
    *activity = (HostActivity){telling->id, type_label(telling->type), arena_copy(arena, buffer_text(&stack))};
    bool ok = (activity->stack && !stack.failed) || error_memory(err);
    buffer_free(&stack);
    return ok;
}

bool host_activity_find(Scan *scan, const Trace *trace, Blame blame, Arena *arena, HostActivity *activity, Error *err) {
    Frames frames = {0};
    *activity = (HostActivity){.event_id = NO_EVENT};
    bool ok = blame.track == NO_TRACK || (find_frames(scan, trace, blame, &frames, err) &&
                                          (!frames.count || describe(&frames, arena, activity, err)));
    array_free(&frames);
    return ok;
}
