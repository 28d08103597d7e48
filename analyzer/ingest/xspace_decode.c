#include "analyzer/ingest/xspace_decode.h"

#include <stdlib.h>

#include "analyzer/ingest/xspace_links.h"
#include "analyzer/ingest/xspace_outline.h"

/* About 13 days. It keeps every sum and difference of two times within 64 bits. */
#define MOST_TIME_PS ((int64_t)1 << 60)

typedef struct {
    uint64_t name_id, offset_ps, dur_ps, repeats;
    Stat counter;
} Fields;

static bool is_sane_time(int64_t time_ps) { return time_ps > -MOST_TIME_PS && time_ps < MOST_TIME_PS; }
static bool is_sane_duration(uint64_t dur_ps) { return dur_ps < (uint64_t)MOST_TIME_PS; }

static bool read_any_stat(Decoder *decoder, const LineContext *line, Bytes bytes, Fields *fields) {
    Stat stat;
    if (!stat_parse(bytes, &stat))
        return false;
    StatKind kind = tables_stat_kind(line->tables, stat.name_id);
    decoder->stats.by_kind[kind] = stat;
    decoder->stats.present |= STAT_BIT(kind);
    if (fields->counter.form == FORM_NONE && (stat_is_integer(&stat) || stat.form == FORM_DOUBLE))
        fields->counter = stat;
    return true;
}

static bool read_any_field(Decoder *decoder, const LineContext *line, Bytes *event, Fields *fields) {
    WireField field;
    if (!wire_next(event, &field))
        return false;
    switch (field.tag) {
    case WIRE_TAG(1, WIRE_VARINT):
        fields->name_id = field.value;
        return true;
    case WIRE_TAG(2, WIRE_VARINT):
        fields->offset_ps = field.value;
        fields->repeats = 0;
        return true;
    case WIRE_TAG(3, WIRE_VARINT):
        fields->dur_ps = field.value;
        return true;
    case WIRE_TAG(4, WIRE_BYTES):
        return read_any_stat(decoder, line, wire_bytes(&field), fields);
    case WIRE_TAG(5, WIRE_VARINT):
        fields->repeats = field.value;
        fields->offset_ps = 0;
        return true;
    default:
        return field.tag >> 3 > 5;
    }
}

/* Reads the stats that are laid out as every writer lays them out: a short size, a short id, one value.
 * Returns where the first other field starts. */
static ALWAYS_INLINE const uint8_t *read_usual_stats(StatSet *stats, const uint8_t *kinds, const uint8_t *at,
                                                     const uint8_t *end) {
    uint64_t present = 0;
    while (at < end) {
        uint32_t start;
        memcpy(&start, at, sizeof start);
        size_t id = at[3];
        const uint8_t *value = at + 4, *next = at + 2 + at[1];
        if (UNLIKELY((start & 0xff80ff) != (WIRE_TAG(4, WIRE_BYTES) | WIRE_TAG(1, WIRE_VARINT) << 16)))
            break;
        if (id >= 0x80) {
            id = (id & 0x7f) | (size_t)*value++ << 7;
            if (UNLIKELY(id >= SHORT_STAT_IDS))
                break;
        }
        if (UNLIKELY(next > end || value >= next))
            break;
        StatKind kind = kinds[id];
        if (kind != STAT_IGNORED) {
            Stat *stat = &stats->by_kind[kind];
            uint8_t tag = value[0];
            const uint8_t *after = stat->data = wire_varint(value + 1, &stat->bits);
            if (tag == WIRE_TAG(FORM_TEXT, WIRE_BYTES)) {
                after += stat->bits & 0x7f;
            } else if (tag != WIRE_TAG(FORM_INT, WIRE_VARINT) && tag != WIRE_TAG(FORM_UINT, WIRE_VARINT) &&
                       tag != WIRE_TAG(FORM_REFERENCE, WIRE_VARINT)) {
                if (tag != WIRE_TAG(FORM_DOUBLE, WIRE_FIXED64))
                    break;
                memcpy(&stat->bits, value + 1, sizeof stat->bits);
                after = value + 1 + sizeof stat->bits;
            }
            if (UNLIKELY(after != next || (tag == WIRE_TAG(FORM_TEXT, WIRE_BYTES) && stat->bits >= 0x80)))
                break;
            stat->form = (StatForm)(tag >> 3);
            present |= STAT_BIT(kind);
        }
        at = next;
    }
    stats->present |= present;
    return at;
}

/* Reads the fields that every writer puts first, and returns where the others start. */
static ALWAYS_INLINE const uint8_t *read_head(const uint8_t *at, const uint8_t *end, Fields *fields) {
    if (LIKELY(at < end && *at == WIRE_TAG(1, WIRE_VARINT)))
        at = wire_varint(at + 1, &fields->name_id);
    if (LIKELY(at < end && *at == WIRE_TAG(2, WIRE_VARINT)))
        at = wire_varint(at + 1, &fields->offset_ps);
    if (at < end && *at == WIRE_TAG(3, WIRE_VARINT))
        at = wire_varint(at + 1, &fields->dur_ps);
    return at;
}

static ALWAYS_INLINE bool read_rest(Decoder *decoder, const LineContext *line, const uint8_t *at, const uint8_t *end,
                                    Fields *fields) {
    decoder->stats.present = 0;
    while (at < end) {
        if (LIKELY(line->role != TRACK_COUNTERS))
            at = read_usual_stats(&decoder->stats, line->tables->short_kinds, at, end);
        if (LIKELY(at == end))
            break;
        Bytes rest = {at, (size_t)(end - at)};
        Fields escaping = *fields; /* So that `fields` itself can stay in registers. */
        if (!read_any_field(decoder, line, &rest, &escaping))
            return false;
        *fields = escaping;
        at = rest.data;
    }
    return at == end;
}

static ALWAYS_INLINE uint64_t hash_type(const StatSet *stats, uint64_t hash) {
    hash = hash_mix(hash, stats->present & STATS_OF_TYPE);
    for (uint64_t left = stats->present & STATS_OF_TYPE_VALUE; left; left &= left - 1) {
        const Stat *stat = &stats->by_kind[__builtin_ctzll(left)];
        hash = hash_mix(hash + stat->form, stat->form == FORM_TEXT ? hash_bytes(stat->data, stat->bits) : stat->bits);
    }
    return hash;
}

static bool find_type(Decoder *decoder, const LineContext *line, const TypeKey *key, uint64_t hash, RecentType *found,
                      Error *err) {
    uint32_t index = map_get(&decoder->type_by_hash, hash);
    if (index == MAP_MISSING) {
        TypeInfo info;
        index = (uint32_t)decoder->types.count;
        if (!xspace_add_type(line, key, hash, &info, err) || !array_push(&decoder->types, info, err) ||
            !map_put(&decoder->type_by_hash, hash, index, err))
            return false;
    }
    *found = (RecentType){hash | 1, decoder->types.items[index]};
    return true;
}

static void set_values(RawEvent *event, int64_t first, int64_t second, int64_t third) {
    event->flags |= RAW_VALUES;
    event->values[0] = first;
    event->values[1] = second;
    event->values[2] = third;
}

static void set_counter(RawEvent *event, const Stat *stat) {
    double value = stat->form == FORM_INT ? (double)(int64_t)stat->bits : (double)stat->bits;
    int64_t bits = (int64_t)stat->bits;
    if (stat->form != FORM_DOUBLE)
        memcpy(&bits, &value, sizeof bits);
    set_values(event, bits, 0, 0);
}

static void set_device_time(Decoder *decoder, const StatSet *stats, RawEvent *event) {
    int64_t start_ps = (int64_t)stats_integer(stats, STAT_DEVICE_OFFSET);
    uint64_t dur_ps = stats_integer(stats, STAT_DEVICE_DURATION), self_ps = stats_integer(stats, STAT_SELF_DURATION);
    if (!stats_have(stats, STAT_DEVICE_OFFSET) || !stats_have(stats, STAT_DEVICE_DURATION)) {
        start_ps = event->start_ps;
        dur_ps = (uint64_t)event->dur_ps;
    } else if (!is_sane_time(start_ps) || !is_sane_duration(dur_ps)) {
        decoder->bad_times++;
        start_ps = event->start_ps;
        dur_ps = 0;
    }
    bool is_total = event->flags & RAW_TOTAL && stats_have(stats, STAT_SELF_DURATION) && self_ps < dur_ps;
    set_values(event, start_ps - event->start_ps, (int64_t)dur_ps - event->dur_ps,
               is_total ? (int64_t)(dur_ps - self_ps) : 0);
}

static ALWAYS_INLINE void copy_stats(Decoder *decoder, RawEvent *event) {
    const StatSet *stats = &decoder->stats;
    if (stats_have(stats, STAT_GROUP_ID)) {
        uint64_t step = stats_integer(stats, STAT_GROUP_ID);
        event->step = (int32_t)step;
        event->flags |= step < INT32_MAX ? RAW_STEP : 0;
        decoder->bad_steps += step >= INT32_MAX;
    }
    if (stats->present & (STAT_BIT(STAT_DEVICE_OFFSET) | STAT_BIT(STAT_SELF_DURATION)))
        set_device_time(decoder, stats, event);
    else if (stats_have(stats, STAT_SCOPE_RANGE_ID))
        set_values(event, (int64_t)(stats_integer(stats, STAT_SCOPE_RANGE_ID) + 1), 0, 0);
    else if (event->flags & RAW_LAUNCH)
        set_values(event, (int64_t)stats_integer(stats, STAT_DEVICE_ID), 0, 0);
}

static ALWAYS_INLINE bool fill_event(Decoder *decoder, const LineContext *line, uint64_t line_hash,
                                     const Fields *fields, RawEvent *event, Error *err) {
    event->dur_ps = (int64_t)fields->dur_ps;
    event->start_ps = (int64_t)((uint64_t)line->base_ps + fields->offset_ps);
    if (UNLIKELY(!is_sane_time(event->start_ps) || !is_sane_duration(fields->dur_ps))) {
        decoder->bad_times++;
        event->start_ps = is_sane_time(event->start_ps) ? event->start_ps : 0;
        event->dur_ps = 0;
    }

    bool instant = line->role == TRACK_STREAM && !event->dur_ps, counter = line->role == TRACK_COUNTERS;
    int64_t repeats = (int64_t)fields->repeats > 0 ? min_i64((int64_t)fields->repeats, INT32_MAX) : 0;
    uint64_t hash = hash_mix(line_hash + instant, fields->name_id);
    if (UNLIKELY(repeats || counter))
        hash = hash_mix(hash_mix(hash, (uint64_t)repeats), counter ? fields->counter.name_id : 0);
    if (decoder->stats.present & STATS_OF_TYPE)
        hash = hash_type(&decoder->stats, hash);
    RecentType *recent = &decoder->recent->any[fields->name_id % RECENT_TYPES];
    if (UNLIKELY(recent->hash != (hash | 1))) {
        TypeKey key = {fields->name_id, repeats, fields->counter.name_id, instant, &decoder->stats};
        if (!find_type(decoder, line, &key, hash, recent, err))
            return false;
    }

    const TypeInfo *info = &recent->info;
    event->type = info->type;
    event->flags = info->flags;
    if (UNLIKELY(counter)) {
        Stat value = fields->counter;
        set_counter(event, &value);
    } else if (decoder->stats.present || info->rule != RULE_NONE) {
        copy_stats(decoder, event);
        xspace_link_event(line, &decoder->stats, info, event);
    }
    return true;
}

/* One call of xspace_decode. */
typedef struct {
    Decoder *decoder;
    const LineContext *line;
    uint64_t line_hash;
    const EventFields *fields;
    Error *err;
} Batch;

static bool refuse(const Batch *batch, const uint8_t *event_end, const RawEvent *event) {
    const EventFields *fields = batch->fields;
    bool ends_file = event_end == fields->rest.data + fields->rest.size && fields->end_offset == fields->file_size;
    return error_at(batch->err, ends_file ? ERROR_TRUNCATED : ERROR_MALFORMED, event->source_offset,
                    "an event does not parse");
}

static uint64_t bare_key(uint64_t line_hash, uint64_t name_id) { return (line_hash + name_id) | 1; }

/* Flags that stand for further members of a RawEvent. */
enum { RAW_NOT_BARE = RAW_MARK | RAW_STAGE | RAW_VALUES };

/* `event` comes with its offset from the line's start in `start_ps`. */
static NEVER_INLINE bool finish_event(const Batch *batch, uint64_t name_id, const uint8_t *at, const uint8_t *end,
                                      RawEvent *event) {
    Decoder *decoder = batch->decoder;
    const LineContext *line = batch->line;
    Fields found = {.name_id = name_id, .offset_ps = (uint64_t)event->start_ps, .dur_ps = (uint64_t)event->dur_ps};
    if (!read_rest(decoder, line, at, end, &found))
        return refuse(batch, end, event);
    if (!fill_event(decoder, line, batch->line_hash, &found, event, batch->err))
        return false;
    if (at == end && line->role != TRACK_STREAM && !(event->flags & RAW_NOT_BARE))
        decoder->recent->bare[name_id % RECENT_TYPES] =
            (BareType){bare_key(batch->line_hash, name_id), event->type, event->flags};
    return true;
}

bool xspace_decode(Decoder *decoder, const LineContext *line, EventFields *fields, RawEvent *events, size_t count,
                   Error *err) {
    if (!decoder->recent && !(decoder->recent = calloc(1, sizeof *decoder->recent)))
        return error_memory(err);
    const Batch batch = {decoder, line, hash_mix(line->process, line->role), fields, err};
    const BareType *bare_types = decoder->recent->bare;
    const uint8_t *at = fields->rest.data, *end = at + fields->rest.size;
    const uint64_t end_offset = fields->end_offset, line_hash = batch.line_hash;
    /* Offsets and durations below this need no check. */
    const int64_t base_ps = line->base_ps, most_ps = MOST_TIME_PS / 2;
    const uint64_t safe_ps = base_ps > -most_ps && base_ps < most_ps ? (uint64_t)most_ps : 0;
    int64_t last_start_ps = INT64_MIN;
    for (RawEvent *event = events; event < events + count;) {
        WireField field = {TAG_LINE_EVENT, at[1], at + 2};
        event->source_offset = end_offset - (uint64_t)(end - at);
        if (UNLIKELY(at[0] != TAG_LINE_EVENT || at[1] >= 0x80))
            wire_header(at, &field);
        at = field.data + wire_payload_size(&field);
        if (UNLIKELY(field.tag != TAG_LINE_EVENT))
            continue;
        Fields head = {0};
        const uint8_t *rest = read_head(field.data, at, &head);
        const BareType *bare = &bare_types[head.name_id % RECENT_TYPES];
        event->dur_ps = (int64_t)head.dur_ps;
        if (rest == at &&
            LIKELY(bare->key == bare_key(line_hash, head.name_id) && (head.offset_ps | head.dur_ps) < safe_ps)) {
            event->start_ps = base_ps + (int64_t)head.offset_ps;
            event->type = bare->type;
            event->flags = bare->flags;
        } else {
            event->start_ps = (int64_t)head.offset_ps;
            if (!finish_event(&batch, head.name_id, rest, at, event))
                return false;
        }
        if (UNLIKELY(event->start_ps <= last_start_ps))
            fields->is_unsorted |= span_before(raw_span(event), raw_span(event - 1));
        last_start_ps = event++->start_ps;
    }
    fields->rest = (Bytes){at, (size_t)(end - at)};
    return true;
}

void decoder_free(Decoder *decoder) {
    map_free(&decoder->type_by_hash);
    array_free(&decoder->types);
    free(decoder->recent);
}
