#include "analyzer/model/track_writer.h"

#include <stdlib.h>

enum {
    TOP_LEVEL = 64,
    FEWEST_HANDED_ENDS = 1024,
    MOST_HELD_ENDS = 32768,
    RAW_RARE = RAW_PAIR_SOURCE | RAW_PAIR_TARGET | RAW_ASYNC | RAW_MARK | RAW_TASK_START | RAW_TASK_STOP | RAW_STAGE,
    ALWAYS_PRESENT = COLUMNS_TIME | 1 << COLUMN_COVERED | 1 << COLUMN_SOURCE | 1 << COLUMN_FLOW_ID | 1 << COLUMN_TYPE |
                     1 << COLUMN_PARENT | 1 << COLUMN_DEPTH | 1 << COLUMN_LEVEL | 1 << COLUMN_LINK,
};

/* An event that may still gain children. */
typedef struct {
    int64_t end_ps;
    int64_t covered_to_ps; /* Where its children so far end. */
    int64_t *covered_ps;
    uint32_t row;
    int32_t depth;
    uint32_t owner; /* Its anchor, or the nearest above it. */
    uint32_t shown; /* The place on the stack of the nearest event, from itself up, that is not hidden. */
    int32_t level;  /* Its children are seen only at zooms at which it is a slot wide. */
    uint8_t flags;
    int64_t last_child_ps;
    uint64_t key;
    uint32_t domain;
} Open;

enum {
    OPEN_ANCHOR = 1,
    OPEN_UNMATCHED_KEY = 2,
    OPEN_UNIQUE_KEY = 4,
    OPEN_IN_STAGE = 8,
    OPEN_HAS_CHILD = 16,
    OPEN_HAS_TASK = 32
};

typedef struct {
    Span span;
    int64_t covered_to_ps;
    int64_t *covered_ps;
    uint32_t row;
} OpenOp;

struct TrackWriter {
    TraceBuilder *builder;
    TrackData *data;
    uint32_t track;
    bool counters; /* Samples do not nest, and are thinned per counter. */
    bool inherits; /* Steps pass from parent to child. A TPU's do not: they follow from the time. */
    uint32_t rows;
    OpenChunk *current, *waiting; /* Full chunks wait, newest first, until their events have closed. */

    /* Each stack starts with an entry that contains everything. */
    ARRAY(Open) stack;
    ARRAY(OpenOp) ops;
    int64_t top_covered_ps;
    ARRAY(int64_t) row_ends;
    Open loose; /* Stands in as the parent of events that have none by nature. */
    int32_t step;

    LinkEnds sources, targets; /* Since they were last handed to the builder. */

    /* Rows [from, to) were last seen busy, and none of them is free before `until_ps`. */
    struct {
        size_t from, to;
        int64_t until_ps;
    } busy;

    /* While a pool's task runs, its anchor stands in as the owner of the stack's entry `task_under`. */
    uint32_t task_anchor;
    size_t task_under;
    bool task_stopped, task_seen;
    PoolTask task;

    Map counter_slots;
    ARRAY(int64_t) counter_times;
};

TrackWriter *track_writer_new(TraceBuilder *builder, uint32_t track, Error *err) {
    TrackWriter *writer = calloc(1, sizeof *writer);
    if (!writer) {
        error_memory(err);
        return NULL;
    }
    const Track *about = &builder->trace.tracks.items[track];
    ProcessKind kind = builder->trace.processes.items[about->process].kind;
    writer->builder = builder;
    writer->data = &builder->data.items[track];
    writer->track = track;
    writer->counters = about->role == TRACK_COUNTERS;
    writer->inherits = kind != PROCESS_TPU && kind != PROCESS_SPARSE_CORE;
    writer->step = NO_STEP;
    writer->task_anchor = NO_ANCHOR;
    writer->loose = (Open){.end_ps = INT64_MAX,
                           .covered_to_ps = INT64_MIN,
                           .covered_ps = &writer->top_covered_ps,
                           .depth = -1,
                           .owner = NO_ANCHOR,
                           .level = TOP_LEVEL};
    OpenOp all_ops = {SPAN_ALL, INT64_MIN, &writer->data->op_busy_ps, 0};
    if (array_push(&writer->stack, writer->loose, err) && array_push(&writer->ops, all_ops, err))
        return writer;
    track_writer_free(writer);
    return NULL;
}

void track_writer_free(TrackWriter *writer) {
    if (!writer)
        return;
    builder_drop_chunks(writer->builder, writer->current);
    builder_drop_chunks(writer->builder, writer->waiting);
    array_free(&writer->stack);
    array_free(&writer->ops);
    array_free(&writer->row_ends);
    array_free(&writer->sources);
    array_free(&writer->targets);
    array_free(&writer->counter_times);
    map_free(&writer->counter_slots);
    free(writer);
}

/* Adds a child to the union of those before it, none of which starts later. */
static ALWAYS_INLINE void cover(int64_t *covered_ps, int64_t *covered_to_ps, Span child) {
    int64_t from = max_i64(child.start_ps, *covered_to_ps);
    *covered_to_ps = max_i64(child.end_ps, from);
    *covered_ps += *covered_to_ps - from;
}

/* ---- Links and anchors ---- */

static bool add_end(LinkEnds *ends, const TrackWriter *writer, const Open *event, uint32_t domain, uint64_t key,
                    Error *err) {
    LinkEnd end = {key, domain, writer->track, event->row, event->owner};
    return array_push(ends, end, err);
}

static void end_task(TrackWriter *writer) {
    if (writer->task_anchor == NO_ANCHOR)
        return;
    Anchor *anchor = &writer->data->anchors.items[writer->task_anchor];
    Open *under = &writer->stack.items[writer->task_under];
    anchor->end_row = writer->rows;
    under->owner = anchor->parent;
    under->flags &= (uint8_t)~OPEN_HAS_TASK;
    writer->task_anchor = NO_ANCHOR;
    writer->task_stopped = false;
}

static bool close_event(TrackWriter *writer, const Open *event, Error *err) {
    if (event->flags & OPEN_HAS_TASK)
        end_task(writer);
    if (event->flags & OPEN_ANCHOR)
        writer->data->anchors.items[event->owner].end_row = writer->rows;
    return !(event->flags & OPEN_UNMATCHED_KEY) ||
           add_end(&writer->sources, writer, event, event->domain, event->key, err);
}

static bool note_paired(TrackWriter *writer, const Open *source, Error *err) {
    TrackData *data = writer->data;
    PairedKeys keys = {source->key, source->key, source->domain, source->row / CHUNK_ROWS};
    PairedKeys *last = data->paired.count ? array_last(&data->paired) : NULL;
    if (!last || last->chunk != keys.chunk || last->domain != keys.domain)
        return array_push(&data->paired, keys, err);
    last->least = keys.least < last->least ? keys.least : last->least;
    last->most = keys.most > last->most ? keys.most : last->most;
    return true;
}

static bool add_mark(TrackWriter *writer, const RawEvent *raw, uint32_t anchor, Error *err) {
    uint32_t flags = raw->flags >> RAW_MARK_SHIFT;
    Mark mark = {.span = raw_span(raw),
                 .step_num = flags & MARK_STEP_NUM ? raw->step_num : 0,
                 .iter_num = flags & MARK_ITER_NUM ? raw->iter_num : 0,
                 .run_id = flags & MARK_RUN_ID ? raw->run_id : 0,
                 .track = writer->track,
                 .anchor = anchor,
                 .type = raw->type,
                 .stored_step = writer->step,
                 .flags = flags};
    return array_push(&writer->data->marks, mark, err);
}

static bool track_task(TrackWriter *writer, const RawEvent *raw, Error *err) {
    if (raw->flags & RAW_TASK_START) {
        writer->task = (PoolTask){raw_span(raw), writer->rows};
        writer->task_seen = true;
        return true;
    }
    writer->task_stopped = writer->task_anchor != NO_ANCHOR;
    writer->task.span.end_ps = raw->start_ps;
    return !writer->task_seen || array_push(&writer->data->tasks, writer->task, err);
}

/* Makes `event` an anchor if it needs to be one, and lists the ends of its links. */
static bool add_to_graph(TrackWriter *writer, const RawEvent *raw, uint32_t flags, Open *event, Error *err) {
    TrackData *data = writer->data;
    size_t top = writer->stack.count - 1;
    bool starts_task = flags & RAW_TASK_START && !(flags & RAW_ASYNC) &&
                       (writer->task_anchor == NO_ANCHOR || writer->task_under == top);
    if (flags & (RAW_TASK_START | RAW_TASK_STOP) && !track_task(writer, raw, err))
        return false;
    if (starts_task) {
        end_task(writer);
        event->owner = writer->stack.items[top].owner;
    }
    if (flags & (RAW_CONSUMES | RAW_PAIR_TARGET | RAW_MARK) || (flags & RAW_ASYNC && writer->inherits)) {
        /* A pool thread may go on to another step's work, and such work says itself where it belongs. */
        bool own_step = flags >> RAW_MARK_SHIFT & (MARK_ROOT | MARK_ITERATION) && event->owner == writer->task_anchor;
        Anchor anchor = {event->row, event->row + 1, array_last(&writer->stack)->owner,
                         writer->inherits && event->owner != NO_ANCHOR && !own_step};
        event->owner = (uint32_t)data->anchors.count;
        if (!array_push(&data->anchors, anchor, err) || (flags & RAW_MARK && !add_mark(writer, raw, event->owner, err)))
            return false;
        if (starts_task) {
            writer->stack.items[top].owner = writer->task_anchor = event->owner;
            writer->stack.items[top].flags |= OPEN_HAS_TASK;
            writer->task_under = top;
        } else if (writer->inherits) {
            event->flags |= OPEN_ANCHOR;
        }
    }
    uint32_t domain = flags & RAW_PAIR_ITERATION ? DOMAIN_ITERATION : DOMAIN_LAUNCH;
    return (!(flags & RAW_CONSUMES) ||
            add_end(&writer->targets, writer, event, raw->consume_domain, raw->consumes, err)) &&
           (!(flags & RAW_PAIR_TARGET) || add_end(&writer->targets, writer, event, domain, raw->pair, err)) &&
           (!(flags & RAW_PAIR_SOURCE) || add_end(&writer->sources, writer, event, domain, raw->pair, err));
}

static ALWAYS_INLINE bool link_event(TrackWriter *writer, const RawEvent *raw, Open *parent, Open *event, int32_t *link,
                                     Error *err) {
    uint32_t flags = raw->flags;
    if (flags & RAW_PRODUCES) {
        event->key = raw->produces;
        event->domain = raw->produce_domain;
        event->flags |= OPEN_UNMATCHED_KEY | (flags & RAW_UNIQUE_KEY ? OPEN_UNIQUE_KEY : 0);
    }
    if (flags & RAW_CONSUMES && parent->flags & OPEN_UNIQUE_KEY && parent->key == raw->consumes &&
        parent->domain == raw->consume_domain) {
        if (!note_paired(writer, parent, err))
            return false;
        parent->flags &= (uint8_t)~OPEN_UNMATCHED_KEY;
        *link |= LINK_FROM_PARENT;
        flags &= ~(uint32_t)RAW_CONSUMES;
    }
    return LIKELY(!(flags & (RAW_CONSUMES | RAW_RARE))) || add_to_graph(writer, raw, flags, event, err);
}

/* ---- Nesting ---- */

static bool nest_op(TrackWriter *writer, const RawEvent *raw, Chunk *chunk, size_t at, Error *err) {
    Span span = raw_span(raw);
    if (UNLIKELY(!(chunk->present & COLUMN_BIT(COLUMN_OP_COVERED))))
        chunk_add_columns(chunk, COLUMN_BIT(COLUMN_OP_COVERED), CHUNK_ROWS);
    if (!writer->inherits && raw->flags & RAW_VALUES) {
        span.start_ps += raw->values[VALUE_OP_START];
        span.end_ps = span.start_ps + raw->dur_ps + raw->values[VALUE_OP_EXTRA];
        chunk->op_covered[at] = raw->values[VALUE_OP_CHILD_PS];
    }
    if (!(raw->flags & RAW_TOTAL))
        writer->data->op_span = span_join(writer->data->op_span, span);
    if (raw->flags & RAW_ASYNC)
        return true;
    while (!span_contains(array_last(&writer->ops)->span, span))
        writer->ops.count--;
    OpenOp *parent = array_last(&writer->ops), op = {span, span.start_ps, &chunk->op_covered[at], writer->rows};
    cover(parent->covered_ps, &parent->covered_to_ps, span);
    return span.start_ps == span.end_ps || array_push(&writer->ops, op, err);
}

static bool add_row(TrackWriter *writer, Error *err) {
    if (writer->row_ends.count >= MOST_DEPTH)
        return error_set(err, ERROR_LIMIT,
                         "past a limit: the nesting limit is %d events deep, and thread '%.100s' has more", MOST_DEPTH,
                         writer->builder->trace.tracks.items[writer->track].name);
    return array_push(&writer->row_ends, INT64_MIN, err) &&
           array_reserve(&writer->stack, writer->row_ends.count + 2, err);
}

/* Thousands of slices can be open side by side, so a stretch of busy rows is remembered and stepped over. */
static size_t skip_busy_rows(TrackWriter *writer, size_t from, int64_t now_ps) {
    const int64_t *ends = writer->row_ends.items;
    if (from != writer->busy.from || now_ps >= writer->busy.until_ps) {
        writer->busy.from = writer->busy.to = from;
        writer->busy.until_ps = INT64_MAX;
    }
    size_t row = writer->busy.to;
    /* The last few stay out of the stretch: they are where short slices come and go. */
    for (; row < writer->row_ends.count && ends[row] > now_ps; row++)
        if (row >= writer->busy.to + 8)
            writer->busy.until_ps = min_i64(writer->busy.until_ps, ends[writer->busy.to++]);
    return row;
}

/* The first row under the parent's that is free at the event's start. */
static ALWAYS_INLINE bool take_row(TrackWriter *writer, const Open *parent, Span span, int32_t *depth, Error *err) {
    size_t row = (size_t)parent->depth + 1;
    if (UNLIKELY(row < writer->row_ends.count && writer->row_ends.items[row] > span.start_ps))
        row = skip_busy_rows(writer, row, span.start_ps);
    if (UNLIKELY(row == writer->row_ends.count) && !add_row(writer, err))
        return false;
    writer->row_ends.items[row] = span.end_ps;
    *depth = (int32_t)row;
    return true;
}

/* See timeline/zoom.h: the widest slot that the event fills, or in which it is the first of its siblings. */
static ALWAYS_INLINE int32_t take_level(Open *parent, int64_t start_ps, int32_t own_level) {
    int32_t apart =
        parent->flags & OPEN_HAS_CHILD ? bit_length((uint64_t)(start_ps ^ parent->last_child_ps)) : TOP_LEVEL;
    parent->flags |= OPEN_HAS_CHILD;
    parent->last_child_ps = start_ps;
    apart = apart < parent->level ? apart : parent->level;
    return apart > own_level ? apart : own_level;
}

static bool take_counter_level(TrackWriter *writer, const RawEvent *raw, int32_t *level, Error *err) {
    uint32_t slot = map_get(&writer->counter_slots, raw->type);
    if (slot == MAP_MISSING) {
        *level = TOP_LEVEL;
        return map_put(&writer->counter_slots, raw->type, (uint32_t)writer->counter_times.count, err) &&
               array_push(&writer->counter_times, raw->start_ps, err);
    }
    *level = bit_length((uint64_t)(raw->start_ps ^ writer->counter_times.items[slot]) | (uint64_t)raw->dur_ps | 1);
    writer->counter_times.items[slot] = raw->start_ps;
    return true;
}

static ALWAYS_INLINE bool copy_columns(TrackWriter *writer, const RawEvent *raw, Chunk *chunk, size_t at, Error *err) {
    uint32_t flags = raw->flags;
    chunk->start[at] = raw->start_ps;
    chunk->dur[at] = raw->dur_ps;
    chunk->covered[at] = 0;
    chunk->source[at] = (int64_t)raw->source_offset;
    chunk->flow_id[at] = flags & LINK_FLOW_MASK ? (int64_t)raw->flow_id : 0;
    chunk->type[at] = (int32_t)raw->type;
    chunk->link[at] = (int32_t)(flags & RAW_LINK_BITS);
    if (flags & RAW_VALUES) {
        if (UNLIKELY(!(chunk->present & COLUMNS_VALUES)))
            chunk_add_columns(chunk, COLUMNS_VALUES, CHUNK_ROWS);
        for (int i = 0; i < VALUE_COUNT; i++)
            chunk->values[i][at] = raw->values[i];
        writer->data->has_launches |= (flags & RAW_LAUNCH) != 0;
    }
    int32_t step = flags & RAW_STEP ? raw->step : NO_STEP;
    if (LIKELY(step == writer->step))
        return true;
    writer->step = step;
    return step_runs_set(&writer->data->steps, writer->rows, step, err);
}

static ALWAYS_INLINE bool add_event(TrackWriter *writer, const RawEvent *raw, Chunk *chunk, size_t at, Error *err) {
    Span span = raw_span(raw);
    bool async = raw->flags & RAW_ASYNC, hidden = raw->flags & RAW_HIDDEN;
    /* A task is no part of what ends as it starts. */
    while (!async && span.end_ps + !!(raw->flags & RAW_TASK_START) > array_last(&writer->stack)->end_ps) {
        const Open *closed = &writer->stack.items[--writer->stack.count];
        if (closed->flags & (OPEN_ANCHOR | OPEN_UNMATCHED_KEY | OPEN_HAS_TASK) && !close_event(writer, closed, err))
            return false;
    }
    if (UNLIKELY(writer->task_stopped) && writer->stack.count == writer->task_under + 1)
        end_task(writer);
    /* A total has no place in time, so it keeps no row from others. */
    if (!take_row(writer, async ? &writer->loose : array_last(&writer->stack),
                  raw->flags & RAW_TOTAL ? (Span){span.start_ps, span.start_ps} : span, &chunk->depth[at], err))
        return false;

    Open *event = &writer->stack.items[writer->stack.count], *parent = async ? &writer->loose : event - 1;
    event->end_ps = span.end_ps;
    event->covered_to_ps = span.start_ps;
    event->covered_ps = &chunk->covered[at];
    event->row = writer->rows;
    event->depth = chunk->depth[at];
    event->owner = parent->owner;
    event->shown = hidden ? parent->shown : (uint32_t)writer->stack.count;
    event->level = bit_length((uint64_t)raw->dur_ps | 1);
    event->flags = parent->flags & OPEN_IN_STAGE;
    chunk->parent[at] = parent->depth < 0 ? 0 : (int32_t)(event->row - parent->row);
    chunk->level[at] =
        hidden ? 0 : take_level(async ? parent : &writer->stack.items[parent->shown], span.start_ps, event->level);
    if (!async)
        cover(parent->covered_ps, &parent->covered_to_ps, span);

    if (raw->flags & (RAW_PRODUCES | RAW_CONSUMES | RAW_RARE)) {
        if (!link_event(writer, raw, parent, event, &chunk->link[at], err))
            return false;
        if (UNLIKELY(raw->flags & RAW_STAGE)) {
            chunk->type[at] = (int32_t)(event->flags & OPEN_IN_STAGE ? raw->inner_type : raw->type);
            event->flags |= OPEN_IN_STAGE;
        }
        if (async || !raw->dur_ps) {
            event->flags &= (uint8_t)~OPEN_ANCHOR; /* It covers its own row already. */
            return close_event(writer, event, err);
        }
    }
    writer->stack.count += raw->dur_ps > 0; /* An instant has no children. */
    return true;
}

/* ---- Chunks ---- */

static void retire_current(TrackWriter *writer) {
    if (writer->current) {
        writer->current->next = writer->waiting;
        writer->waiting = writer->current;
        writer->current = NULL;
    }
}

static bool start_chunk(TrackWriter *writer, Error *err) {
    retire_current(writer);
    if (writer->rows > UINT32_MAX - 2 * CHUNK_ROWS)
        return error_set(err, ERROR_LIMIT, "past a limit: a thread may have 4 billion events");
    OpenChunk *open = builder_take_chunk(writer->builder, err);
    if (!open)
        return false;
    open->next = NULL;
    open->track = writer->track;
    open->number = writer->rows / CHUNK_ROWS;
    open->chunk.count = 0;
    open->chunk.present = ALWAYS_PRESENT;
    writer->current = open;
    return true;
}

/* The waiting list and both stacks are walked together, from the newest row down. */
static void release_chunks(TrackWriter *writer, OpenChunk **finished) {
    size_t event = writer->stack.count - 1, op = writer->ops.count - 1;
    for (OpenChunk **link = &writer->waiting; *link;) {
        OpenChunk *open = *link;
        while (event && writer->stack.items[event].row / CHUNK_ROWS > open->number)
            event--;
        while (op && writer->ops.items[op].row / CHUNK_ROWS > open->number)
            op--;
        if ((event && writer->stack.items[event].row / CHUNK_ROWS == open->number) ||
            (op && writer->ops.items[op].row / CHUNK_ROWS == open->number)) {
            link = &open->next;
        } else {
            *link = open->next;
            open->next = *finished;
            *finished = open;
        }
    }
}

static bool fill_chunk(TrackWriter *writer, const RawEvent *events, size_t count, Error *err) {
    Chunk *chunk = &writer->current->chunk;
    Span shown = writer->data->shown_span;
    for (size_t i = 0, at = chunk->count; i < count; i++, at++, writer->rows++) {
        const RawEvent *raw = &events[i];
        if (!copy_columns(writer, raw, chunk, at, err))
            return false;
        if (UNLIKELY(writer->counters)) {
            chunk->parent[at] = chunk->depth[at] = 0;
            if (!take_counter_level(writer, raw, &chunk->level[at], err))
                return false;
        } else if (!add_event(writer, raw, chunk, at, err) ||
                   (raw->flags & RAW_OP && !nest_op(writer, raw, chunk, at, err))) {
            return false;
        }
        if (!(raw->flags & RAW_HIDDEN))
            shown = span_join(shown, raw_span(raw));
    }
    chunk->count += count;
    writer->data->shown_span = shown;
    return true;
}

bool track_writer_add(TrackWriter *writer, const RawEvent *events, size_t count, bool last, OpenChunk **finished,
                      Error *err) {
    for (size_t done = 0, taken; done < count; done += taken) {
        if (writer->rows % CHUNK_ROWS == 0 && !start_chunk(writer, err))
            return false;
        taken = min_size(count - done, CHUNK_ROWS - writer->rows % CHUNK_ROWS);
        if (!fill_chunk(writer, events + done, taken, err))
            return false;
    }
    if (last) {
        while (writer->stack.count > 1)
            if (!close_event(writer, &writer->stack.items[--writer->stack.count], err))
                return false;
        writer->ops.count = 1;
        end_task(writer);
        retire_current(writer);
    }
    release_chunks(writer, finished);
    size_t end_count = writer->sources.count + writer->targets.count;
    return end_count < (last ? 1 : FEWEST_HANDED_ENDS) ||
           builder_add_link_ends(writer->builder, &writer->sources, &writer->targets,
                                 last || end_count >= MOST_HELD_ENDS, err);
}

bool track_writer_write(TrackWriter *writer, const RawEvent *events, size_t count, bool last, Error *err) {
    size_t done = 0;
    do {
        OpenChunk *finished = NULL;
        size_t taken = min_size(count - done, CHUNK_ROWS);
        if (!track_writer_add(writer, taken ? events + done : NULL, taken, last && done + taken == count, &finished,
                              err)) {
            builder_drop_chunks(writer->builder, finished);
            return false;
        }
        if (!builder_store_chunks(writer->builder, finished, err))
            return false;
        done += taken;
    } while (done < count);
    return true;
}
