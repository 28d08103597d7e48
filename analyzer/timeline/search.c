#include "analyzer/timeline/search.h"

#include <stdlib.h>

#include "analyzer/base/parallel.h"
#include "analyzer/base/sort.h"

typedef struct {
    Span starts;
    uint64_t first_id;
    uint32_t node;
    bool is_shown;
} Task;

/* What one thread has found. */
typedef struct {
    ChunkBuffer *buffer;
    uint64_t unshown_count; /* Of a matching type, but on a track that timelines leave out. */
    uint64_t side_count;    /* On the counted side of the position. */
    bool has_best;
    SearchPosition best;
} Tally;

typedef struct {
    const Trace *trace;
    SearchQuery query;
    Progress progress;
    bool *type_matches, *process_matches;
    bool counts_earlier; /* Else the later side is counted. */
    ARRAY(Task) tasks;
    Tally tallies[PARALLEL_MAX_THREADS];
} Search;

/* The server never sets a locale, so only ASCII has a case. */
static bool type_matches(const EventType *type, const char *text) {
    return !(type->flags & TYPE_HIDDEN) && type->kind != KIND_COUNTER &&
           (strcasestr(type->name, text) || strcasestr(type->display_name, text) || strcasestr(type->step_name, text));
}

static uint64_t match_types(Search *search) {
    uint64_t count = 0;
    for (size_t i = 0; i < search->trace->types.count; i++) {
        const EventType *type = &search->trace->types.items[i];
        if (type_matches(type, search->query.text)) {
            search->type_matches[i] = search->process_matches[type->process] = true;
            count += search->query.type_counts[i];
        }
    }
    return count;
}

static bool is_before(SearchPosition a, SearchPosition b) {
    return a.start_ps != b.start_ps ? a.start_ps < b.start_ps : a.id < b.id;
}

/* In the direction of the search. */
static bool is_beyond(const Search *search, SearchPosition a, SearchPosition b) {
    return search->query.is_backward ? is_before(a, b) : is_before(b, a);
}

static void offer(const Search *search, Tally *tally, SearchPosition match) {
    if (!tally->has_best || is_beyond(search, tally->best, match))
        tally->best = match;
    tally->has_best = true;
}

/* The position itself is on the side that the search leaves behind. */
static void add_match(const Search *search, Tally *tally, SearchPosition match) {
    bool is_candidate = is_beyond(search, match, search->query.from);
    tally->side_count += (is_candidate == search->query.is_backward) == search->counts_earlier;
    if (is_candidate)
        offer(search, tally, match);
}

static bool must_read(const Search *search, const Tally *tally, const Task *task) {
    int64_t from_ps = search->query.from.start_ps, best_ps = tally->best.start_ps;
    Span counted = search->counts_earlier ? (Span){INT64_MIN, from_ps} : (Span){from_ps, INT64_MAX};
    Span better = search->query.is_backward ? (Span){tally->has_best ? best_ps : INT64_MIN, from_ps}
                                            : (Span){from_ps, tally->has_best ? best_ps : INT64_MAX};
    return !task->is_shown || span_touches(task->starts, counted) || span_touches(task->starts, better);
}

static bool search_chunk(void *context, size_t number, int worker, Error *err) {
    Search *search = context;
    const Trace *trace = search->trace;
    const Task *task = &search->tasks.items[search->query.is_backward ? search->tasks.count - 1 - number : number];
    Tally tally = search->tallies[worker]; /* A copy, since neighbours share cache lines. */
    if (!must_read(search, &tally, task))
        return true;
    if (!tally.buffer)
        tally.buffer = search->tallies[worker].buffer = chunk_buffer_new(err);
    if (!tally.buffer || !progress_check(search->progress, err) ||
        !chunk_load(tally.buffer, trace->blobs, &trace->nodes.items[task->node],
                    COLUMN_BIT(COLUMN_START) | COLUMN_BIT(COLUMN_TYPE), err))
        return false;
    const Chunk *chunk = &tally.buffer->chunk;
    for (size_t at = 0; at < chunk->count; at++) {
        if (!search->type_matches[min_size((uint32_t)chunk->type[at], trace->types.count)])
            continue;
        if (task->is_shown)
            add_match(search, &tally, (SearchPosition){chunk->start[at], (int64_t)(task->first_id + at)});
        else
            tally.unshown_count++;
    }
    search->tallies[worker] = tally;
    return true;
}

static bool task_before(const Task *a, const Task *b) { return a->starts.start_ps < b->starts.start_ps; }
DEFINE_SORT(sort_tasks, Task, task_before)

/* In order of time, so that an early match spares the chunks beyond it on every track. */
static bool list_tasks(Search *search, Error *err) {
    const Trace *trace = search->trace;
    for (size_t i = 0; i < trace->tracks.count; i++) {
        const Track *track = &trace->tracks.items[i];
        bool may_match = search->process_matches[track->process] && track->role != TRACK_COUNTERS;
        size_t count = may_match ? chunk_count_of(track->count) : 0;
        for (uint32_t chunk = 0; chunk < count; chunk++) {
            const Node *node = &trace->nodes.items[track->first_node + chunk];
            Task task = {{node->span.start_ps, chunk + 1 < count ? node[1].span.start_ps : node->span.end_ps},
                         track->first_id + (uint64_t)chunk * CHUNK_ROWS,
                         track->first_node + chunk,
                         trace_shows_track(trace, track)};
            if (!array_push(&search->tasks, task, err))
                return false;
        }
    }
    if (!sort_tasks(search->tasks.items, search->tasks.count, err))
        return false;
    search->counts_earlier = !search->tasks.count ||
                             search->query.from.start_ps < search->tasks.items[search->tasks.count / 2].starts.start_ps;
    return true;
}

static bool add_roots(Search *search, Scan *scan, uint64_t *count, Error *err) {
    for (size_t i = 0; i < search->query.root_count; i++) {
        const Event *root;
        if (!progress_check(search->progress, err) ||
            !scan_find(scan, search->trace, search->query.root_ids[i], &root, err))
            return false;
        if (root && trace_shows_event(search->trace, root) && !search->type_matches[root->type] &&
            search->trace->types.items[root->type].flags & TYPE_NAMED_ROOT) {
            add_match(search, search->tallies, (SearchPosition){root->start_ps, (int64_t)root->id});
            ++*count;
        }
    }
    return true;
}

static bool conclude(const Search *search, Scan *scan, SearchResult *result, Error *err) {
    Tally all = {0};
    for (const Tally *tally = search->tallies; tally < search->tallies + PARALLEL_MAX_THREADS; tally++) {
        result->count -= tally->unshown_count;
        all.side_count += tally->side_count;
        if (tally->has_best)
            offer(search, &all, tally->best);
    }
    uint64_t earlier = search->counts_earlier ? all.side_count : result->count - all.side_count;
    const Event *match = NULL;
    if (all.has_best && !scan_find(scan, search->trace, (uint64_t)all.best.id, &match, err))
        return false;
    if (match) {
        result->match = *match;
        result->index = earlier - search->query.is_backward;
    }
    return true;
}

bool search_run(const Trace *trace, SearchQuery query, Progress progress, SearchResult *result, Error *err) {
    Search search = {.trace = trace,
                     .query = query,
                     .progress = progress,
                     .type_matches = calloc(trace->types.count + 1, sizeof(bool)),
                     .process_matches = calloc(trace->processes.count + 1, sizeof(bool))};
    Scan *scan = scan_new(err);
    bool ok = scan && ((search.type_matches && search.process_matches) || error_memory(err));
    *result = (SearchResult){.count = ok ? match_types(&search) : 0, .match.id = NO_EVENT};
    ok = ok && list_tasks(&search, err) && add_roots(&search, scan, &result->count, err) &&
         parallel_for(search.tasks.count, search_chunk, &search, err) && conclude(&search, scan, result, err);
    for (size_t i = 0; i < COUNT_OF(search.tallies); i++)
        chunk_buffer_free(search.tallies[i].buffer);
    array_free(&search.tasks);
    scan_free(scan);
    free(search.type_matches);
    free(search.process_matches);
    return ok;
}
