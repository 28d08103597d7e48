#include "analyzer/stats/analysis.h"

#include <contrail/record.h>
#include <stdlib.h>

#include "analyzer/base/parallel.h"
#include "analyzer/stats/gpu_tracks.h"
#include "analyzer/stats/grouping.h"
#include "analyzer/stats/pool_tracks.h"
#include "analyzer/stats/tpu_tracks.h"
#include "analyzer/timeline/gaps.h"
#include "analyzer/timeline/zoom.h"

static bool find_steps(TraceBuilder *builder, Error *err) {
    AnchorGraph graph = {0};
    builder_number_events(builder);
    bool ok = links_join(builder, &graph, err) && grouping_run(builder, &graph, err);
    graph_free(&graph);
    return ok;
}

static bool derive_tracks(TraceBuilder *builder, Error *err) {
    CONTRAIL_SCOPE("derive tracks");
    Restatements restatements = {0};
    bool ok = pool_tracks_derive(builder, err) && gpu_tracks_derive(builder, &restatements, err) &&
              tpu_tracks_derive(builder, &restatements, err) && restate_all(builder, &restatements, err);
    array_free(&restatements);
    for (size_t i = 0; i < builder->trace.tracks.count; i++) {
        Track *track = &builder->trace.tracks.items[i];
        ProcessKind kind = builder->trace.processes.items[track->process].kind;
        track->hidden |= !track->count && (kind == PROCESS_GPU || kind == PROCESS_TPU);
    }
    builder_number_events(builder);
    return ok;
}

/* ---- The second pass over the chunks, now that their steps are known ---- */

typedef struct {
    uint32_t track, number;
    uint32_t hidden_count, row_count; /* Found by its task. */
} ChunkPlace;

typedef struct {
    TraceBuilder *builder;
    Analysis *analysis;
    WholeTrace *whole;
    Cutter cutter;
    ARRAY(ChunkPlace) chunks;
    ChunkBuffer *buffers[PARALLEL_MAX_THREADS];
} Pass;

/* GPU tracers count in nanoseconds, so threads seldom meet here. */
static void add_odd_picoseconds(const Chunk *chunk, _Atomic int64_t *odd_ps) {
    for (size_t at = 0; at < chunk->count; at++)
        if (UNLIKELY(chunk->dur[at] % 1000))
            atomic_fetch_add(&odd_ps[chunk->type[at]], chunk->dur[at] % 1000);
}

static void measure_chunk(const Chunk *chunk, ChunkPlace *place) {
    int32_t hidden_count = 0, row_count = 0;
    for (size_t at = 0; at < chunk->count; at++) {
        int32_t rows = (chunk->depth[at] + 1) & -(chunk->level[at] != 0);
        hidden_count += !rows;
        row_count = rows > row_count ? rows : row_count;
    }
    place->hidden_count = (uint32_t)hidden_count;
    place->row_count = (uint32_t)row_count;
}

static void add_up_chunks(const Pass *pass) {
    const Trace *trace = &pass->builder->trace;
    for (size_t i = 0; i < pass->chunks.count; i++) {
        const ChunkPlace *place = &pass->chunks.items[i];
        Track *track = &trace->tracks.items[place->track];
        uint32_t first_row = place->number * CHUNK_ROWS;
        trace->nodes.items[track->first_node + place->number].hidden_before = first_row - track->shown_count;
        track->shown_count += (uint32_t)min_size(track->count - first_row, CHUNK_ROWS) - place->hidden_count;
        track->row_count = (uint32_t)max_size(track->row_count, place->row_count);
    }
}

static bool finish_chunk(void *context, size_t task, int worker, Error *err) {
    Pass *pass = context;
    ChunkPlace place = pass->chunks.items[task];
    const Trace *trace = &pass->builder->trace;
    const Track *track = &trace->tracks.items[place.track];
    Node *nodes = &trace->nodes.items[track->first_node];
    ZoomShape shape = zoom_shape(track->count);
    ChunkBuffer *buffer = pass->buffers[worker];
    pass->buffers[worker] = buffer = buffer ? buffer : chunk_buffer_new(err);
    uint32_t columns = ((PIECE_COLUMNS | ZOOM_COLUMNS) & ~COLUMN_BIT(COLUMN_STEP)) |
                       (track->role == TRACK_OPS ? COLUMN_BIT(COLUMN_OP_COVERED) : 0);
    const Inference *inference = &pass->analysis->inference;
    bool reads_values = track->role == TRACK_OPS || track->role == TRACK_STEPS;
    if (!buffer ||
        !(reads_values ? chunk_load : chunk_load_stored)(buffer, trace->blobs, &nodes[place.number], columns, err))
        return false;
    if (inference->whole.count)
        inference_fill(inference, trace, track->process, &buffer->chunk);
    else
        step_runs_fill(&pass->builder->data.items[place.track].steps, (uint64_t)place.number * CHUNK_ROWS,
                       &buffer->chunk);
    gaps_mark(&nodes[place.number], &buffer->chunk);
    measure_chunk(&buffer->chunk, &pass->chunks.items[task]);
    if (track->role == TRACK_STREAM)
        add_odd_picoseconds(&buffer->chunk, pass->analysis->odd_ps);
    if (buffer->chunk.present & COLUMN_BIT(COLUMN_STEP) &&
        !chunk_store(&buffer->chunk, COLUMN_BIT(COLUMN_STEP), &buffer->bytes, trace->blobs,
                     &nodes[place.number].step_blob, err))
        return false;
    return cutter_add_chunk(&pass->cutter, place.track, (uint64_t)place.number * CHUNK_ROWS, &buffer->chunk, worker,
                            err) &&
           zoom_summarize_chunk(nodes, &shape, place.number, buffer, pass->chunks.items[task].hidden_count > 0,
                                trace->blobs, err);
}

static bool finish_track(void *context, size_t track, int worker, Error *err) {
    const Trace *trace = context;
    ZoomShape shape = zoom_shape(trace->tracks.items[track].count);
    (void)worker;
    return !shape.node_count ||
           zoom_summarize_track(&trace->nodes.items[trace->tracks.items[track].first_node], &shape, trace->blobs, err);
}

static bool lay_out_nodes(Pass *pass, Error *err) {
    TraceBuilder *builder = pass->builder;
    for (uint32_t i = 0; i < builder->trace.tracks.count; i++) {
        Track *track = &builder->trace.tracks.items[i];
        const TrackData *data = &builder->data.items[i];
        track->shown_count = track->row_count = 0;
        track->first_node = (uint32_t)builder->trace.nodes.count;
        size_t total = builder->trace.nodes.count + zoom_shape(track->count).node_count;
        if (!array_append(&builder->trace.nodes, data->chunks.items, data->chunks.count, err) ||
            !array_resize(&builder->trace.nodes, total, err))
            return false;
        for (ChunkPlace place = {.track = i}; place.number < data->chunks.count; place.number++)
            if (!array_push(&pass->chunks, place, err))
                return false;
        if (!track->hidden && builder->trace.processes.items[track->process].view_id)
            builder->info.span = span_join(builder->info.span, data->shown_span);
    }
    return true;
}

/* Both halves have stretches that only one thread can do, so they run side by side. */
static bool sum_up(void *context, size_t half, int worker, Error *err) {
    Pass *pass = context;
    TraceBuilder *builder = pass->builder;
    Analysis *analysis = pass->analysis;
    (void)worker;
    if (!half)
        return steps_break_down(builder, &pass->cutter.all, &analysis->steps, pass->whole, err);
    return parallel_for(builder->trace.tracks.count, finish_track, &builder->trace, err) &&
           duty_measure(builder, &analysis->duty, err) && enqueues_measure(builder, &analysis->enqueues, err);
}

static bool finish_chunks(TraceBuilder *builder, Analysis *analysis, WholeTrace *whole, Error *err) {
    CONTRAIL_SCOPE("finish chunks");
    analysis->odd_ps = calloc(builder->trace.types.count + 1, sizeof *analysis->odd_ps);
    if (!analysis->odd_ps)
        return error_memory(err);
    Pass pass = {.builder = builder, .analysis = analysis, .whole = whole};
    bool ok = cutter_init(&pass.cutter, builder, err) && lay_out_nodes(&pass, err) &&
              parallel_for(pass.chunks.count, finish_chunk, &pass, err) && cutter_finish(&pass.cutter, err);
    for (size_t i = 0; i < COUNT_OF(pass.buffers); i++)
        chunk_buffer_free(pass.buffers[i]);
    add_up_chunks(&pass);
    ok = ok && parallel_for(2, sum_up, &pass, err);
    array_free(&pass.chunks);
    cutter_free(&pass.cutter);
    return ok;
}

/* Faults that were noted once per type are counted per event. */
static bool report_types(TraceBuilder *builder, const Totals *totals, Error *err) {
    int64_t unnamed = 0, repaired = 0, without_hlo = 0, capped = 0;
    for (size_t i = 0; i < totals->count; i++) {
        const EventType *type = &builder->trace.types.items[i];
        int64_t count = totals->items[i].count;
        unnamed += type->flags & TYPE_UNNAMED ? count : 0;
        repaired += type->flags & TYPE_REPAIRED_TEXT ? count : 0;
        without_hlo += *type->hlo_op && !(type->flags & TYPE_HLO_KNOWN) ? count : 0;
        capped += count && type_totals(&totals->items[i]).capped;
    }
    return builder_report(builder, ISSUE_UNNAMED, unnamed, NULL, err) &&
           builder_report(builder, ISSUE_BAD_TEXT, repaired, NULL, err) &&
           builder_report(builder, ISSUE_MISSING_HLO, without_hlo, NULL, err) &&
           builder_report(builder, ISSUE_HUGE_TOTAL, capped, NULL, err);
}

bool analysis_run(TraceBuilder *builder, Analysis *analysis, Error *err) {
    CONTRAIL_SCOPE("analyze");
    size_t process_count = builder->trace.processes.count;
    WholeTrace whole = {.gpu_busy_ps = calloc(process_count + 1, sizeof(int64_t))};
    analysis->activity = calloc(process_count + 1, sizeof *analysis->activity);
    bool ok = ((whole.gpu_busy_ps && analysis->activity) || error_memory(err)) && find_steps(builder, err) &&
              (builder->grouped || derive_tracks(builder, err)) && infer_steps(builder, &analysis->inference, err) &&
              finish_chunks(builder, analysis, &whole, err) && builder_totals(builder, &analysis->totals, err) &&
              report_types(builder, &analysis->totals, err);
    if (ok)
        ops_measure_activity(builder, &analysis->totals, whole.gpu_busy_ps, analysis->activity);
    builder->info.input_ps = whole.input_ps;
    free(whole.gpu_busy_ps);
    return ok;
}

void analysis_free(Analysis *analysis) {
    array_free(&analysis->totals);
    steps_free(&analysis->steps);
    inference_free(&analysis->inference);
    free(analysis->activity);
    free((void *)analysis->odd_ps);
}
