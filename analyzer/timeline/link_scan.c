/* Links come from two places: blocks of pairs, and a bit on each event that is linked from its own parent. */
#include "analyzer/timeline/link_scan.h"

#include <stdlib.h>

#include "analyzer/base/sort.h"
#include "analyzer/model/link_block.h"
#include "analyzer/timeline/scan.h"

/* A join asks for neighbouring ids one after another, and those lie in a few blocks: one per pair of tracks. */
enum { CACHED_BLOCKS = 8 };

typedef struct {
    ARRAY(Link) links;
    uint64_t serial, last_used;
    size_t block;
    bool by_source; /* The links are sorted by from_id, else by to_id. */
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
    ChunkBuffer *buffer;
    const CachedBlock *pairs;
    size_t next_block, next_pair;
};

LinkScan *link_scan_new(Error *err) {
    LinkScan *scan = calloc(1, sizeof *scan);
    if (!scan) {
        error_memory(err);
        return NULL;
    }
    scan->events = scan_new(err);
    scan->buffer = scan->events ? chunk_buffer_new(err) : NULL;
    if (scan->buffer)
        return scan;
    link_scan_free(scan);
    return NULL;
}

void link_scan_free(LinkScan *scan) {
    if (!scan)
        return;
    for (size_t i = 0; i < CACHED_BLOCKS; i++)
        array_free(&scan->cache[i].links);
    chunk_buffer_free(scan->buffer);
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

static bool source_before(const Link *a, const Link *b) { return a->from_id < b->from_id; }
static bool target_before(const Link *a, const Link *b) { return a->to_id < b->to_id; }
DEFINE_SORT(sort_by_source, Link, source_before)
DEFINE_SORT(sort_by_target, Link, target_before)

static bool fill_slot(LinkScan *scan, CachedBlock *slot, Error *err) {
    const Chunk *chunk = &scan->buffer->chunk;
    Node node = {.blob = scan->trace->link_blocks.items[slot->block].blob};
    if (!chunk_load(scan->buffer, scan->trace->blobs, &node, LINK_BLOCK_COLUMNS, err) ||
        !array_resize(&slot->links, chunk->count, err))
        return false;
    for (size_t at = 0; at < chunk->count; at++)
        slot->links.items[at] =
            (Link){(uint64_t)chunk->wide[COLUMN_LINK_FROM][at], (uint64_t)chunk->wide[COLUMN_LINK_TO][at]};
    return (slot->by_source ? sort_by_source : sort_by_target)(slot->links.items, slot->links.count, err);
}

/* The end by which the block in hand is sorted. */
static uint64_t key_of(const CachedBlock *block, Link link) { return block->by_source ? link.from_id : link.to_id; }

static bool open_block(LinkScan *scan, size_t block, Error *err) {
    bool by_source = scan->wanted.to_id == NO_EVENT;
    CachedBlock *slot = NULL, *oldest = scan->cache;
    for (CachedBlock *cached = scan->cache; cached < scan->cache + CACHED_BLOCKS; cached++) {
        slot = cached->serial == scan->trace->serial && cached->block == block && cached->by_source == by_source
                   ? cached
                   : slot;
        oldest = cached->last_used < oldest->last_used ? cached : oldest;
    }
    if (!slot) {
        slot = oldest;
        *slot = (CachedBlock){.links = slot->links, .block = block, .by_source = by_source};
        if (!fill_slot(scan, slot, err))
            return false;
        slot->serial = scan->trace->serial;
    }
    slot->last_used = ++scan->uses;
    scan->pairs = slot;
    uint64_t wanted = key_of(slot, scan->wanted);
    FIND_FIRST(scan->next_pair, wanted == NO_EVENT ? 0 : slot->links.count,
               key_of(slot, slot->links.items[scan->next_pair]) >= wanted);
    return true;
}

static bool next_from_blocks(LinkScan *scan, bool *found, Error *err) {
    while (!*found) {
        const CachedBlock *pairs = scan->pairs;
        if (pairs && scan->next_pair < pairs->links.count &&
            key_of(pairs, pairs->links.items[scan->next_pair]) <= key_of(pairs, scan->wanted)) {
            Link link = pairs->links.items[scan->next_pair++];
            *found = offer(scan, link.from_id, link.to_id);
            continue;
        }
        if (scan->next_block == scan->trace->link_blocks.count)
            break;
        const LinkBlock *block = &scan->trace->link_blocks.items[scan->next_block++];
        if (in_range(scan->wanted.from_id, block->least_from, block->most_from) &&
            in_range(scan->wanted.to_id, block->least_to, block->most_to) &&
            !open_block(scan, scan->next_block - 1, err))
            return false;
    }
    return true;
}

bool link_scan_next(LinkScan *scan, const Link **link, Error *err) {
    bool found = false, ok = next_from_events(scan, &found, err) && next_from_blocks(scan, &found, err);
    *link = ok && found ? &scan->link : NULL;
    return ok;
}
