#include "analyzer/model/allocator_log.h"

bool allocator_log_intern(AllocatorLog *log, const char *text, uint32_t *id, Error *err) {
    uint64_t hash = hash_text(text);
    *id = map_get(&log->text_by_hash, hash);
    if (*id != MAP_MISSING)
        return true;
    const char *copy = arena_copy(&log->arena, text);
    *id = (uint32_t)log->texts.count;
    return (copy || error_memory(err)) && array_push(&log->texts, copy, err) &&
           map_put(&log->text_by_hash, hash, *id, err);
}

bool allocator_log_add(AllocatorLog *log, const AllocatorEvent *events, size_t count, Error *err) {
    if (log->events.count + count >= MAP_MISSING)
        return error_set(err, ERROR_LIMIT, "the limit of a host's allocator events is %u", MAP_MISSING - 1);
    return array_append(&log->events, events, count, err);
}

void allocator_log_free(AllocatorLog *log) {
    array_free(&log->events);
    array_free(&log->texts);
    map_free(&log->text_by_hash);
    arena_free(&log->arena);
}
