/* Links come from two places: blocks of pairs, and a bit on each event that is linked from its own parent. */
#include "analyzer/timeline/link_scan.h"

#include <stdlib.h>

#include "analyzer/model/link_block.h"
#include "analyzer/timeline/scan.h"

/* A join asks for neighbouring ids one after another, and those lie in a few blocks: one per pair of tracks. */
enum { CACHED_BLOCKS = 8 };

typedef struct {
    ChunkBuffer *buffer;
    uint64_t serial, last_used;
    size_t block;
} CachedBlock;

struct LinkScan {
    const Trace *trace;
    Link wanted, link;

    Scan *events;
    uint64_t next_id;
    bool events_done;
    Event source; /* The event of wanted.from_id, once it has been read. */

    CachedBlock cache[CACHED_BLOCKS];
    uint64_t uses;
    const Chunk *pairs;
    size_t next_block, next_pair;
};

LinkScan *link_scan_new(Error *err) {
    LinkScan *scan = calloc(1, sizeof *scan);
    if (!scan) {
        error_memory(err);
        return NULL;
    }
    scan->events = scan_new(err);
    if (scan->events)
        return scan;
    free(scan);
    return NULL;
}

void link_scan_free(LinkScan *scan) {
    if (!scan)
        return;
    for (size_t i = 0; i < CACHED_BLOCKS; i++)
        chunk_buffer_free(scan->cache[i].buffer);
    scan_free(scan->events);
    free(scan);
}

void link_scan_start(LinkScan *scan, const Trace *trace, Link wanted) {
    scan->trace = trace;
    scan->wanted = wanted;
    scan->next_id = wanted.to_id != NO_EVENT ? wanted.to_id : wanted.from_id != NO_EVENT ? wanted.from_id : 0;
    scan->events_done = false;
    scan->pairs = NULL;
    scan->next_block = 0;
}

static bool in_range(uint64_t wanted, uint64_t least, uint64_t most) {
    return wanted == NO_EVENT || (least <= wanted && wanted <= most);
}

static bool offer(LinkScan *scan, uint64_t from_id, uint64_t to_id) {
    scan->link = (Link){from_id, to_id};
    return in_range(scan->wanted.from_id, from_id, from_id) && in_range(scan->wanted.to_id, to_id, to_id);
}

/* Whether the events after this one can hold no wanted link. */
static bool is_last_candidate(LinkScan *scan, const Event *event) {
    if (scan->wanted.to_id != NO_EVENT)
        return true;
    if (event->id == scan->wanted.from_id) {
        scan->source = *event;
        return event->flow != FLOW_START;
    }
    return scan->wanted.from_id != NO_EVENT &&
           (event->track != scan->source.track || event->start_ps > scan->source.start_ps + scan->source.dur_ps);
}

static bool next_from_events(LinkScan *scan, bool *found, Error *err) {
    while (!*found && !scan->events_done) {
        const Event *event;
        if (!scan_find(scan->events, scan->trace, scan->next_id++, &event, err))
            return false;
        scan->events_done = !event || is_last_candidate(scan, event);
        *found = event && event->linked_from_parent && offer(scan, event->parent_id, event->id);
    }
    return true;
}

static bool load_block(LinkScan *scan, size_t block, Error *err) {
    CachedBlock *slot = NULL, *oldest = scan->cache;
    for (CachedBlock *cached = scan->cache; cached < scan->cache + CACHED_BLOCKS; cached++) {
        slot = cached->serial == scan->trace->serial && cached->block == block ? cached : slot;
        oldest = cached->last_used < oldest->last_used ? cached : oldest;
    }
    if (!slot) {
        Node node = {.blob = scan->trace->link_blocks.items[block].blob};
        slot = oldest;
        slot->serial = 0;
        slot->buffer = slot->buffer ? slot->buffer : chunk_buffer_new(err);
        if (!slot->buffer || !chunk_load(slot->buffer, scan->trace->blobs, &node, LINK_BLOCK_COLUMNS, err))
            return false;
        slot->serial = scan->trace->serial;
        slot->block = block;
    }
    slot->last_used = ++scan->uses;
    scan->pairs = &slot->buffer->chunk;
    scan->next_pair = 0;
    return true;
}

static bool next_from_blocks(LinkScan *scan, bool *found, Error *err) {
    while (!*found) {
        if (scan->pairs && scan->next_pair < scan->pairs->count) {
            size_t at = scan->next_pair++;
            *found = offer(scan, (uint64_t)scan->pairs->wide[COLUMN_LINK_FROM][at],
                           (uint64_t)scan->pairs->wide[COLUMN_LINK_TO][at]);
            continue;
        }
        if (scan->next_block == scan->trace->link_blocks.count)
            break;
        const LinkBlock *block = &scan->trace->link_blocks.items[scan->next_block++];
        if (in_range(scan->wanted.from_id, block->least_from, block->most_from) &&
            in_range(scan->wanted.to_id, block->least_to, block->most_to) &&
            !load_block(scan, scan->next_block - 1, err))
            return false;
    }
    return true;
}

bool link_scan_next(LinkScan *scan, const Link **link, Error *err) {
    bool found = false, ok = next_from_events(scan, &found, err) && next_from_blocks(scan, &found, err);
    *link = ok && found ? &scan->link : NULL;
    return ok;
}
