#include "analyzer/timeline/related.h"

#include <inttypes.h>

#include "analyzer/base/sort.h"
#include "analyzer/model/link_block.h"
#include "analyzer/timeline/link_scan.h"

typedef struct {
    const Trace *trace;
    Scan *scan;
    LinkScan *links;
    ARRAY(uint64_t) ids; /* Of shown events, perhaps more than once. */
} Finder;

/* Sets `*event` to NULL unless a timeline shows it. */
static bool find_shown(Finder *finder, uint64_t id, const Event **event, Error *err) {
    if (!scan_find(finder->scan, finder->trace, id, event, err))
        return false;
    if (*event && !trace_shows_event(finder->trace, *event))
        *event = NULL;
    return true;
}

static bool find_parent(Finder *finder, Related *related, Error *err) {
    related->parent.id = NO_EVENT;
    for (const Event *event = &related->event; event && event->parent_id < event->id;) {
        if (!scan_find(finder->scan, finder->trace, event->parent_id, &event, err))
            return false;
        if (event && trace_shows_event(finder->trace, event)) {
            related->parent = *event;
            break;
        }
    }
    return true;
}

static bool add_linked(Finder *finder, Link wanted, Error *err) {
    link_scan_start(finder->links, finder->trace, wanted);
    for (const Link *link; link_scan_next(finder->links, &link, err);) {
        const Event *other;
        if (!link)
            return true;
        if (!find_shown(finder, wanted.from_id == NO_EVENT ? link->from_id : link->to_id, &other, err) ||
            (other && !array_push(&finder->ids, other->id, err)))
            return false;
    }
    return false;
}

/* What is inside an event is the ids after its own, up to the first event that ends later. */
static bool find_end_id(Finder *finder, const Event *outer, uint64_t *end_id, Error *err) {
    const Track *track = &finder->trace->tracks.items[outer->track];
    Span later = {outer->start_ps + outer->dur_ps + 1, INT64_MAX};
    scan_start(finder->scan, finder->trace, (ScanQuery){.track = outer->track, .window = later, .with_hidden = true});
    for (const Event *event; scan_next(finder->scan, &event, err);) {
        *end_id = event ? event->id : track->first_id + track->count;
        if (!event || (event->id > outer->id && !(finder->trace->types.items[event->type].flags & TYPE_ASYNC)))
            return true;
    }
    return false;
}

static bool is_on_stream(const Trace *trace, uint64_t id) {
    uint32_t track = trace_track_of(trace, id);
    return track < trace->tracks.count && trace->tracks.items[track].role == TRACK_STREAM &&
           trace_shows_track(trace, &trace->tracks.items[track]);
}

static bool add_launched(Finder *finder, const Event *outer, Error *err) {
    const Trace *trace = finder->trace;
    const EventType *type = &trace->types.items[outer->type];
    if (!outer->dur_ps || type->flags & TYPE_ASYNC || process_side(&trace->processes.items[type->process]) != SIDE_HOST)
        return true;
    uint64_t end_id = 0;
    ChunkBuffer *buffer = chunk_buffer_new(err);
    bool ok = buffer && find_end_id(finder, outer, &end_id, err);
    for (size_t i = 0; ok && i < trace->link_blocks.count; i++) {
        const LinkBlock *block = &trace->link_blocks.items[i];
        if (block->most_from <= outer->id || block->least_from >= end_id)
            continue;
        ok = chunk_load(buffer, trace->blobs, &(Node){.blob = block->blob}, LINK_BLOCK_COLUMNS, err);
        for (size_t at = 0; ok && at < buffer->chunk.count; at++) {
            Link link = {(uint64_t)buffer->chunk.wide[COLUMN_LINK_FROM][at],
                         (uint64_t)buffer->chunk.wide[COLUMN_LINK_TO][at]};
            ok = link.from_id <= outer->id || link.from_id >= end_id || !is_on_stream(trace, link.to_id) ||
                 array_push(&finder->ids, link.to_id, err);
        }
    }
    chunk_buffer_free(buffer);
    return ok;
}

static bool id_before(const uint64_t *a, const uint64_t *b) { return *a < *b; }
static bool starts_before(const Event *a, const Event *b) { return a->start_ps < b->start_ps; }
DEFINE_SORT(sort_ids, uint64_t, id_before)
DEFINE_SORT(sort_events, Event, starts_before)

/* Empties finder->ids into the list. */
static bool take_ids(Finder *finder, LinkedEvents *linked, Error *err) {
    const uint64_t *ids = finder->ids.items;
    bool ok = sort_ids(finder->ids.items, finder->ids.count, err);
    for (size_t i = 0; ok && i < finder->ids.count; i++) {
        const Event *event;
        if ((i && ids[i] == ids[i - 1]) || linked->count++ >= RELATED_MOST)
            continue;
        ok = find_shown(finder, ids[i], &event, err) && (!event || array_push(&linked->events, *event, err));
    }
    finder->ids.count = 0;
    return ok && sort_events(linked->events.items, linked->events.count, err);
}

static bool find_all(Finder *finder, uint64_t id, Related *related, Error *err) {
    const Event *event;
    if (!find_shown(finder, id, &event, err))
        return false;
    if (!event)
        return error_set(err, ERROR_NOT_FOUND, "this host's timeline has no event %" PRIu64, id);
    related->event = *event;
    return find_parent(finder, related, err) && add_linked(finder, (Link){NO_EVENT, id}, err) &&
           take_ids(finder, &related->causes, err) && add_linked(finder, (Link){id, NO_EVENT}, err) &&
           add_launched(finder, &related->event, err) && take_ids(finder, &related->effects, err);
}

bool related_find(const Trace *trace, uint64_t id, Related *related, Error *err) {
    *related = (Related){0};
    Finder finder = {.trace = trace, .scan = scan_new(err)};
    finder.links = finder.scan ? link_scan_new(err) : NULL;
    bool ok = finder.links && find_all(&finder, id, related, err);
    array_free(&finder.ids);
    link_scan_free(finder.links);
    scan_free(finder.scan);
    return ok;
}

void related_free(Related *related) {
    array_free(&related->causes.events);
    array_free(&related->effects.events);
}
