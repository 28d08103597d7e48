#include "analyzer/model/op_events.h"

#include "analyzer/model/chunk.h"

enum {
    COLUMNS = COLUMNS_TIME | COLUMNS_VALUES | 1 << COLUMN_OP_COVERED | 1 << COLUMN_SOURCE | 1 << COLUMN_TYPE |
              1 << COLUMN_STEP
};

void op_list_free(OpList *list) {
    arena_free(&list->text);
    array_free(&list->ops);
    array_free(&list->types);
}

static OpEvent event_at(const Chunk *chunk, size_t at, uint32_t track, bool on_tpu) {
    int64_t start_ps = chunk->start[at] + (on_tpu ? chunk->values[VALUE_OP_START][at] : 0);
    int64_t dur_ps = chunk->dur[at] + (on_tpu ? chunk->values[VALUE_OP_EXTRA][at] : 0);
    return (OpEvent){.span = {start_ps, start_ps + dur_ps},
                     .self_ps = dur_ps - chunk->op_covered[at],
                     .track = track,
                     .type = (uint32_t)chunk->type[at],
                     .step_id = chunk->step[at] - 1,
                     .source_offset = (uint64_t)chunk->source[at]};
}

bool op_events_visit(const Trace *trace, uint32_t process, TrackRole role, Progress progress, OpEventVisitor *visit,
                     void *context, Error *err) {
    ChunkBuffer *buffer = chunk_buffer_new(err);
    bool ok = buffer != NULL;
    for (uint32_t i = 0; ok && i < trace->tracks.count; i++) {
        const Track *track = &trace->tracks.items[i];
        if (track->process != process || track->role != role || track->derived)
            continue;
        for (size_t number = 0; ok && number < chunk_count_of(track->count); number++) {
            ok = progress_check(progress, err) &&
                 chunk_load(buffer, trace->blobs, &trace->nodes.items[track->first_node + number], COLUMNS, err);
            for (size_t at = 0; ok && at < buffer->chunk.count; at++) {
                OpEvent event = event_at(&buffer->chunk, at, i, role != TRACK_STREAM && role != TRACK_THREAD);
                ok = event.type < trace->types.count
                         ? visit(context, &event, err)
                         : error_set(err, ERROR_BAD_INDEX, "the index is damaged: an event has no name");
            }
        }
    }
    chunk_buffer_free(buffer);
    return ok;
}
