#include "analyzer/model/builder.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "analyzer/base/parallel.h"
#include "analyzer/base/text.h"

enum { MOST_ISSUE_MESSAGES = 100 };

void builder_init(TraceBuilder *builder, BlobStore *blobs) {
    *builder = (TraceBuilder){.trace = trace_new(blobs), .info = {.format = "", .device_name = "", .span = SPAN_NONE}};
    pthread_mutex_init(&builder->lock, NULL);
    pthread_mutex_init(&builder->links_lock, NULL);
}

static void track_data_free(TrackData *data) {
    array_free(&data->chunks);
    array_free(&data->anchors);
    array_free(&data->marks);
    array_free(&data->paired);
    array_free(&data->tasks);
    array_free(&data->steps);
}

void builder_free(TraceBuilder *builder) {
    for (size_t i = 0; i < builder->data.count; i++)
        track_data_free(&builder->data.items[i]);
    for (OpenChunk *chunk = builder->spare_chunks, *next; chunk; chunk = next) {
        next = chunk->next;
        free(chunk);
    }
    for (Packer *packer = builder->packers, *next; packer; packer = next) {
        next = packer->next;
        array_free(&packer->bytes);
        array_free(&packer->totals);
        free(packer);
    }
    trace_free(&builder->trace);
    node_graph_free(&builder->graph);
    array_free(&builder->data);
    array_free(&builder->groups);
    array_free(&builder->source_groups.runs);
    array_free(&builder->issues);
    array_free(&builder->scopes);
    array_free(&builder->sources);
    array_free(&builder->targets);
    pthread_mutex_destroy(&builder->links_lock);
    map_free(&builder->type_by_key);
    arena_free(&builder->text);
    pthread_mutex_destroy(&builder->lock);
}

static bool keep(TraceBuilder *builder, const char **text, Error *err) {
    *text = *text && **text ? arena_copy(&builder->text, *text) : "";
    return *text || error_memory(err);
}

bool builder_add_process(TraceBuilder *builder, Process process, uint32_t *index, Error *err) {
    *index = (uint32_t)builder->trace.processes.count;
    return keep(builder, &process.name, err) && array_push(&builder->trace.processes, process, err);
}

bool builder_add_track(TraceBuilder *builder, Track track, uint32_t *index, Error *err) {
    TrackData data = {.shown_span = SPAN_NONE, .op_span = SPAN_NONE};
    track.span = SPAN_NONE;
    *index = (uint32_t)builder->trace.tracks.count;
    return keep(builder, &track.name, err) && array_push(&builder->data, data, err) &&
           array_push(&builder->trace.tracks, track, err);
}

static bool keep_details(TraceBuilder *builder, const OpDetails **details, Error *err) {
    OpDetails *copy = arena_new(&builder->text, OpDetails, 1);
    if (!copy)
        return error_memory(err);
    *copy = **details;
    *details = copy;
    return keep(builder, &copy->deduplicated_name, err) && keep(builder, &copy->source, err) &&
           keep(builder, &copy->stack, err);
}

static bool append_type(TraceBuilder *builder, uint64_t key, EventType type, uint32_t *index, Error *err) {
    const char **texts[] = {
        &type.name,          &type.display_name,   &type.step_name,    &type.op.name,     &type.op.type,
        &type.outer_op.name, &type.outer_op.type,  &type.framework_op, &type.hlo_op,      &type.hlo_module,
        &type.source_line,   &type.kernel_details, &type.equation,     &type.step_prefix, &type.value_name,
        &type.scope,         &type.category,
    };
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        if (!keep(builder, texts[i], err))
            return false;
    if (type.details && !keep_details(builder, &type.details, err))
        return false;
    *index = (uint32_t)builder->trace.types.count;
    if (!array_push(&builder->trace.types, type, err))
        return false;
    builder->type_count = builder->trace.types.count;
    return map_put(&builder->type_by_key, key, *index, err);
}

bool builder_add_type(TraceBuilder *builder, uint64_t key, const EventType *type, uint32_t *index, Error *err) {
    pthread_mutex_lock(&builder->lock);
    *index = map_get(&builder->type_by_key, key);
    bool ok = *index != MAP_MISSING || append_type(builder, key, *type, index, err);
    pthread_mutex_unlock(&builder->lock);
    return ok;
}

const char *builder_printf(TraceBuilder *builder, const char *format, ...) {
    char *text;
    va_list args;
    va_start(args, format);
    int size = vasprintf(&text, format, args);
    va_end(args);
    if (size < 0)
        return NULL;
    pthread_mutex_lock(&builder->lock);
    const char *kept = arena_copy_n(&builder->text, text, (size_t)size);
    pthread_mutex_unlock(&builder->lock);
    free(text);
    return kept;
}

static bool add_issue(TraceBuilder *builder, Issue issue, Error *err) {
    if (!issue.message || builder->issues.count >= MOST_ISSUE_MESSAGES)
        issue.message = issue_message(issue.kind);
    for (size_t i = 0; i < builder->issues.count; i++) {
        Issue *known = &builder->issues.items[i];
        if (known->kind == issue.kind && text_equal(known->message, issue.message)) {
            known->count += issue.count;
            return true;
        }
    }
    return keep(builder, &issue.message, err) && array_push(&builder->issues, issue, err);
}

bool builder_report(TraceBuilder *builder, IssueKind kind, int64_t count, const char *message, Error *err) {
    if (!count)
        return true;
    pthread_mutex_lock(&builder->lock);
    bool ok = add_issue(builder, (Issue){kind, count, message}, err);
    pthread_mutex_unlock(&builder->lock);
    return ok;
}

OpenChunk *builder_take_chunk(TraceBuilder *builder, Error *err) {
    pthread_mutex_lock(&builder->lock);
    OpenChunk *chunk = builder->spare_chunks;
    if (chunk)
        builder->spare_chunks = chunk->next;
    pthread_mutex_unlock(&builder->lock);
    chunk = chunk ? chunk : malloc(sizeof *chunk);
    if (!chunk)
        error_memory(err);
    return chunk;
}

void builder_drop_chunks(TraceBuilder *builder, OpenChunk *list) {
    pthread_mutex_lock(&builder->lock);
    for (OpenChunk *next; list; list = next) {
        next = list->next;
        list->next = builder->spare_chunks;
        builder->spare_chunks = list;
    }
    pthread_mutex_unlock(&builder->lock);
}

static bool store_chunk(TraceBuilder *builder, Packer *packer, const OpenChunk *open, Error *err) {
    const Chunk *chunk = &open->chunk;
    Node node = {.span = kernels()->span_of(chunk->start, chunk->dur, chunk->count)};
    if (!totals_extend(&packer->totals, builder->type_count, err) ||
        !chunk_store(chunk, COLUMNS_ALL, &packer->bytes, builder->trace.blobs, &node.blob, err))
        return false;
    totals_add_chunk(&packer->totals, chunk);

    pthread_mutex_lock(&builder->lock);
    Track *track = &builder->trace.tracks.items[open->track];
    TrackData *data = &builder->data.items[open->track];
    size_t chunk_count = max_size(data->chunks.count, (size_t)open->number + 1);
    bool ok = array_resize(&data->chunks, chunk_count, err);
    if (ok) {
        data->chunks.items[open->number] = node;
        track->span = span_join(track->span, node.span);
        track->count += chunk->count;
    }
    pthread_mutex_unlock(&builder->lock);
    return ok;
}

bool builder_store_chunks(TraceBuilder *builder, OpenChunk *list, Error *err) {
    if (!list)
        return true;
    pthread_mutex_lock(&builder->lock);
    Packer *packer = builder->packers;
    if (packer)
        builder->packers = packer->next;
    pthread_mutex_unlock(&builder->lock);
    packer = packer ? packer : calloc(1, sizeof *packer);

    bool ok = packer || error_memory(err);
    for (const OpenChunk *open = list; ok && open; open = open->next)
        ok = store_chunk(builder, packer, open, err);

    builder_drop_chunks(builder, list);
    if (packer) {
        pthread_mutex_lock(&builder->lock);
        packer->next = builder->packers;
        builder->packers = packer;
        pthread_mutex_unlock(&builder->lock);
    }
    return ok;
}

void builder_number_events(TraceBuilder *builder) {
    uint64_t next_id = 0;
    for (size_t i = 0; i < builder->trace.tracks.count; i++) {
        builder->trace.tracks.items[i].first_id = next_id;
        next_id += builder->trace.tracks.items[i].count;
    }
}

bool builder_totals(TraceBuilder *builder, Totals *totals, Error *err) {
    for (const Packer *packer = builder->packers; packer; packer = packer->next)
        if (!totals_merge(totals, &packer->totals, err))
            return false;
    return totals_extend(totals, builder->trace.types.count, err);
}

const Group *builder_find_group(const TraceBuilder *builder, int32_t id) {
    const Group *groups = builder->groups.items;
    size_t at = (size_t)id, count = builder->groups.count;
    if (at >= count || groups[at].id != id) /* Only stored ids have gaps. */
        FIND_FIRST(at, count, groups[at].id >= id);
    return at < count && groups[at].id == id ? &groups[at] : NULL;
}

bool builder_add_link_ends(TraceBuilder *builder, LinkEnds *sources, LinkEnds *targets, bool are_due, Error *err) {
    if (!parallel_try_hand_over(&builder->links_lock, are_due))
        return true;
    bool ok = array_append(&builder->sources, sources->items, sources->count, err) &&
              array_append(&builder->targets, targets->items, targets->count, err);
    pthread_mutex_unlock(&builder->links_lock);
    sources->count = targets->count = 0;
    return ok;
}
