#include "analyzer/stats/eager.h"

#include "analyzer/model/cursor.h"

bool eager_mark_types(TraceBuilder *builder, uint32_t track, const StepRuns *calls, Error *err) {
    ChunkBuffer *buffer = chunk_buffer_new(err);
    bool ok = buffer != NULL;
    size_t loaded = SIZE_MAX;
    for (size_t run = 0; ok && run < calls->count; run++) {
        if (calls->items[run].step != UNDER_OP_CALL)
            continue;
        uint64_t end = run + 1 < calls->count ? calls->items[run + 1].row : builder->trace.tracks.items[track].count;
        for (uint64_t row = calls->items[run].row; row < end; row++) {
            if (row / CHUNK_ROWS != loaded) {
                loaded = row / CHUNK_ROWS;
                ok = builder_load_chunk(builder, track, loaded, COLUMN_BIT(COLUMN_TYPE), buffer, err);
                if (!ok)
                    break;
            }
            EventType *type = &builder->trace.types.items[buffer->chunk.type[row % CHUNK_ROWS]];
            type->flags |= type->flags & TYPE_MAY_BE_EAGER ? TYPE_EAGER : 0;
        }
    }
    chunk_buffer_free(buffer);
    return ok;
}
