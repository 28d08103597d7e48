#include "analyzer/stats/derived.h"

bool derived_add_track(TraceBuilder *builder, uint32_t process, const char *name, uint32_t view_id, TrackRole role,
                       uint32_t *track, Error *err) {
    Track added = {.name = name, .process = process, .role = role, .id = view_id, .view_id = view_id, .derived = true};
    return name ? builder_add_track(builder, added, track, err) : error_memory(err);
}

static uint64_t mix_text(uint64_t hash, const char *text) {
    return hash_mix(hash, text ? hash_bytes(text, strlen(text)) : 0);
}

bool derived_add_type(TraceBuilder *builder, EventType type, uint32_t *index, Error *err) {
    if (!type.name)
        return error_memory(err);
    uint64_t key = hash_mix(hash_mix(hash_mix(KIND_SUMMARY, type.process), type.flags), type.metadata_offset);
    type.kind = KIND_SUMMARY;
    return builder_add_type(builder, mix_text(mix_text(mix_text(key, type.name), type.display_name), type.step_name),
                            &type, index, err);
}

const char *derived_step_name(TraceBuilder *builder, int32_t step) {
    const Group *group = builder_find_group(builder, step);
    return group ? group->name : builder_printf(builder, "%d", step);
}

bool derived_write_slices(TrackWriter *writer, const Slice *slices, size_t count, bool last, Error *err) {
    RawEvent events[128];
    size_t done = 0;
    do {
        size_t taken = min_size(count - done, COUNT_OF(events));
        for (size_t i = 0; i < taken; i++, done++) {
            /* Only what the flags promise is set: clearing whole events would cost more than the rest. */
            events[i].start_ps = slices[done].span.start_ps;
            events[i].dur_ps = slices[done].span.end_ps - slices[done].span.start_ps;
            events[i].source_offset = 0;
            events[i].type = slices[done].type;
            events[i].flags = slices[done].step == NO_STEP ? 0 : RAW_STEP;
            events[i].step = slices[done].step;
        }
        if (!track_writer_write(writer, events, taken, last && done == count, err))
            return false;
    } while (done < count);
    return true;
}

bool derived_write_track(TraceBuilder *builder, uint32_t track, const Slices *slices, Error *err) {
    TrackWriter *writer = track_writer_new(builder, track, err);
    bool ok = writer && derived_write_slices(writer, slices->items, slices->count, true, err);
    track_writer_free(writer);
    return ok;
}
