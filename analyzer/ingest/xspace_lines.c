#include "analyzer/ingest/xspace_lines.h"

#include <stdlib.h>

#include "analyzer/base/parallel.h"
#include "analyzer/base/sort.h"
#include "analyzer/base/text.h"
#include "analyzer/ingest/xspace_decode.h"

/* A block, its decoded events and a chunk fit a core's own cache together. The tail usually holds the last event. */
enum { BLOCK_BYTES = 96 << 10, TAIL_BYTES = 1 << 10 };

typedef ARRAY(RawEvent) RawEvents;

typedef struct {
    const LineJob *job;
    size_t first_block, block_count;
    atomic_size_t framed, nested; /* How many blocks have been through each ordered step. */
    atomic_bool broken;           /* A block failed; later ones only keep their turns. */

    uint64_t next_field; /* These belong to whoever has the turn to frame... */
    OutlineLine header;

    TrackWriter *writer; /* ...and these to whoever has the turn to nest. */
    Span last_span;
    RawEvents unsorted;
} Line;

typedef struct {
    ByteArray bytes;
    RawEvents events;
    Decoder decoder;
} Worker;

typedef struct {
    const File *file;
    Outline *outline;
    Progress progress;
    Line *lines;
    size_t line_count;
    atomic_bool again;
    pthread_mutex_t lock;
    pthread_cond_t turn_passed;
    atomic_int sleepers;
    Worker workers[PARALLEL_MAX_THREADS];
} Reading;

typedef struct {
    Line *line;
    size_t number;
    Extent range;    /* Its fields are those that start here. */
    uint64_t loaded; /* How far into the file the worker's bytes reach. */
    Extent events;   /* From its first event to the end of its last. */
    size_t event_count;
} Block;

static bool raw_before(const RawEvent *a, const RawEvent *b) { return span_before(raw_span(a), raw_span(b)); }
DEFINE_SORT(sort_events, RawEvent, raw_before)

/* The block before is already in another thread's hands, and is usually done within microseconds. */
static void wait_for_turn(Reading *reading, const atomic_size_t *turn, size_t number) {
    for (int spins = 0; spins < 100000; spins++)
        if (*turn == number)
            return;
    pthread_mutex_lock(&reading->lock);
    reading->sleepers++;
    while (*turn != number)
        pthread_cond_wait(&reading->turn_passed, &reading->lock);
    reading->sleepers--;
    pthread_mutex_unlock(&reading->lock);
}

static void pass_turn(Reading *reading, atomic_size_t *turn) {
    ++*turn;
    if (reading->sleepers) {
        pthread_mutex_lock(&reading->lock);
        pthread_cond_broadcast(&reading->turn_passed);
        pthread_mutex_unlock(&reading->lock);
    }
}

static bool load(const Reading *reading, Worker *worker, Block *block, uint64_t up_to, Error *err) {
    if (up_to <= block->loaded)
        return true;
    size_t have = block->loaded - block->range.begin, size = up_to - block->range.begin;
    if (!array_reserve(&worker->bytes, size + WIRE_SLACK, err) ||
        !file_read(reading->file, block->loaded, worker->bytes.items + have, size - have, err))
        return false;
    memset(worker->bytes.items + size, 0, WIRE_SLACK);
    block->loaded = up_to;
    return true;
}

static bool take_header_field(Reading *reading, Line *line, const FileField *field, Error *err) {
    WireFile reader = {.file = reading->file};
    pthread_mutex_lock(&reading->lock); /* For the outline's arena. */
    bool ok = outline_line_field(&reader, field, &reading->outline->text, &line->header, err);
    pthread_mutex_unlock(&reading->lock);
    wire_file_free(&reader);
    return ok;
}

/* Hops from field to field through the block. */
static bool frame(Reading *reading, const Worker *worker, Block *block, Error *err) {
    Line *line = block->line;
    const uint8_t *bytes = worker->bytes.items;
    uint64_t begin = block->range.begin, at = line->next_field, line_end = line->header.rest.end;
    uint64_t safe_end = min_size(block->range.end, line_end - min_size(line_end, 2 + 0x7f));
    block->events = (Extent){at, at};
    while (at < block->range.end) {
        size_t count = 0;
        for (; at < safe_end && bytes[at - begin] == TAG_LINE_EVENT && bytes[at - begin + 1] < 0x80; count++)
            at += 2 + (uint64_t)bytes[at - begin + 1];
        if (!count) {
            FileField field;
            if (!wire_place(bytes + (at - begin), at, line_end, reading->file->size, &field, err) ||
                !(field.tag == TAG_LINE_EVENT ? wire_check_size(field.payload, err)
                                              : take_header_field(reading, line, &field, err)))
                return false;
            count = field.tag == TAG_LINE_EVENT;
            at = field.payload.end;
        }
        block->event_count += count;
        block->events.end = count ? at : block->events.end;
    }
    line->next_field = at;
    return true;
}

static bool decode(const Reading *reading, Worker *worker, Block *block, Error *err) {
    if (!block->event_count)
        return true;
    if (!load(reading, worker, block, block->events.end, err) ||
        !array_reserve(&worker->events, block->event_count, err))
        return false;
    Bytes fields = {worker->bytes.items + (block->events.begin - block->range.begin),
                    block->events.end - block->events.begin};
    return xspace_decode(&worker->decoder, &block->line->job->context, fields, block->events.begin, reading->file->size,
                         worker->events.items, err);
}

static bool is_sorted(const RawEvent *events, size_t count) {
    for (size_t i = 1; i < count; i++)
        if (raw_before(&events[i], &events[i - 1]))
            return false;
    return true;
}

static bool nest(Reading *reading, const Block *block, const RawEvent *events, bool sorted, OpenChunk **finished,
                 Error *err) {
    Line *line = block->line;
    const LineJob *job = line->job;
    size_t count = block->event_count;
    bool last = block->number + 1 == line->block_count, known_unsorted = line->header.unsorted;
    if (count && !known_unsorted) {
        if (!sorted || span_before(raw_span(events), line->last_span))
            reading->again = job->line->unsorted = true;
        line->last_span = raw_span(&events[count - 1]);
    }
    if (reading->again)
        return true;
    line->writer = line->writer ? line->writer : track_writer_new(job->context.builder, job->track, err);
    if (!line->writer)
        return false;
    if (!known_unsorted)
        return track_writer_add(line->writer, events, count, last, finished, err);
    return array_append(&line->unsorted, events, count, err) &&
           (!last || (sort_events(line->unsorted.items, line->unsorted.count, err) &&
                      track_writer_write(line->writer, line->unsorted.items, line->unsorted.count, true, err)));
}

static void line_free(Line *line) {
    track_writer_free(line->writer);
    line->writer = NULL;
    array_free(&line->unsorted);
}

static Block find_block(const Reading *reading, size_t task) {
    size_t after;
    FIND_FIRST(after, reading->line_count, reading->lines[after].first_block > task);
    Line *line = &reading->lines[after - 1];
    Extent rest = line->job->line->rest;
    uint64_t begin = rest.begin + (task - line->first_block) * BLOCK_BYTES;
    return (Block){.line = line,
                   .number = task - line->first_block,
                   .range = {begin, min_size(begin + BLOCK_BYTES, rest.end)},
                   .loaded = begin};
}

/* Only the file's last plane can reach its end, and be cut off. */
static bool step_over_cut(Reading *reading, const Line *line, const Error *err) {
    if (err->kind != ERROR_TRUNCATED)
        return false;
    pthread_mutex_lock(&reading->lock);
    reading->outline->cut = *err;
    reading->outline->planes.items[line->job->line->plane].left_out = true;
    pthread_mutex_unlock(&reading->lock);
    reading->again = true;
    return true;
}

/* Takes and passes on both turns whatever fails, or later blocks would wait for ever. */
static bool read_block(void *context, size_t task, int worker_index, Error *err) {
    Reading *reading = context;
    Worker *worker = &reading->workers[worker_index];
    Block block = find_block(reading, task);
    Line *line = block.line;
    bool ok = load(reading, worker, &block, min_size(block.range.end + TAIL_BYTES, line->job->line->rest.end), err);

    wait_for_turn(reading, &line->framed, block.number);
    ok = ok && (line->broken || frame(reading, worker, &block, err));
    line->broken |= !ok;
    pass_turn(reading, &line->framed);

    ok = ok && decode(reading, worker, &block, err);
    bool sorted = ok && is_sorted(worker->events.items, block.event_count);

    OpenChunk *finished = NULL;
    wait_for_turn(reading, &line->nested, block.number);
    ok = ok && (line->broken || nest(reading, &block, worker->events.items, sorted, &finished, err));
    line->broken |= !ok;
    if (block.number + 1 == line->block_count)
        line_free(line);
    pass_turn(reading, &line->nested);

    if (!ok) {
        builder_drop_chunks(line->job->context.builder, finished);
        return step_over_cut(reading, line, err);
    }
    Progress progress = reading->progress;
    return builder_store_chunks(line->job->context.builder, finished, err) &&
           (!progress.advance || progress.advance(progress.context, block.range.end - block.range.begin) ||
            error_set(err, ERROR_IO, "indexing was cancelled"));
}

/* Fields that followed the events. */
static void update_outline(Reading *reading, const Line *line) {
    OutlineLine *known = line->job->line;
    const OutlineLine *found = &line->header;
    if (found->id != known->id || found->timestamp_ns != known->timestamp_ns || !text_equal(found->name, known->name))
        reading->again = true;
    bool unsorted = known->unsorted;
    *known = *found;
    known->unsorted = unsorted;
}

bool xspace_read_lines(const File *file, Outline *outline, const LineJob *jobs, size_t job_count, Progress progress,
                       bool *again, Error *err) {
    *again = false;
    if (!job_count)
        return true;
    Reading *reading = calloc(1, sizeof *reading);
    Line *lines = calloc(job_count, sizeof *lines);
    if (!reading || !lines) {
        free(reading);
        free(lines);
        return error_memory(err);
    }
    reading->file = file;
    reading->outline = outline;
    reading->progress = progress;
    reading->lines = lines;
    reading->line_count = job_count;
    pthread_mutex_init(&reading->lock, NULL);
    pthread_cond_init(&reading->turn_passed, NULL);
    size_t block_count = 0;
    for (size_t i = 0; i < job_count; i++) {
        Extent rest = jobs[i].line->rest;
        lines[i] = (Line){.job = &jobs[i],
                          .first_block = block_count,
                          .block_count = (rest.end - rest.begin + BLOCK_BYTES - 1) / BLOCK_BYTES,
                          .next_field = rest.begin,
                          .header = *jobs[i].line,
                          .last_span = SPAN_ALL};
        block_count += lines[i].block_count;
    }

    bool ok = parallel_for(block_count, read_block, reading, err);

    for (size_t i = 0; i < job_count; i++) {
        update_outline(reading, &lines[i]);
        line_free(&lines[i]);
    }
    for (Worker *worker = reading->workers; worker < reading->workers + PARALLEL_MAX_THREADS; worker++) {
        ok = ok && builder_report(jobs->context.builder, ISSUE_BAD_TIME, worker->decoder.bad_times, NULL, err) &&
             builder_report(jobs->context.builder, ISSUE_BAD_STEP_ID, worker->decoder.bad_steps, NULL, err);
        array_free(&worker->bytes);
        array_free(&worker->events);
        decoder_free(&worker->decoder);
    }
    *again = reading->again;
    pthread_cond_destroy(&reading->turn_passed);
    pthread_mutex_destroy(&reading->lock);
    free(reading);
    free(lines);
    return ok;
}
