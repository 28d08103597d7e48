#include "analyzer/ingest/xspace_lines.h"

#include <stdlib.h>

#include "analyzer/base/parallel.h"
#include "analyzer/base/sort.h"
#include "analyzer/base/text.h"
#include "analyzer/ingest/xspace_decode.h"

/* A block, its decoded events and a chunk fit a core's own cache together. The tail usually holds the last event. */
enum { BLOCK_BYTES = 96 << 10, TAIL_BYTES = 1 << 10 };
/* So many events fit the fastest cache. */
enum { BATCH_EVENTS = 128 };

typedef ARRAY(RawEvent) RawEvents;

typedef struct {
    const LineJob *job;
    size_t first_block, block_count, claimed_count;
    atomic_size_t framed, nested; /* How many blocks have been through each ordered step. */
    atomic_bool broken;           /* A block failed; later ones only keep their turns. */

    uint64_t next_field; /* These belong to whoever has the turn to frame... */
    OutlineLine header;

    TrackWriter *writer; /* ...and these to whoever has the turn to nest. */
    Span last_span;
    RawEvents unsorted;
} Line;

typedef struct {
    Line *line; /* Of its last block. */
    ByteArray bytes;
    RawEvents events;
    Decoder decoder;
} Worker;

typedef struct {
    const File *file;
    Outline *outline;
    Progress progress;
    atomic_bool again;
    pthread_mutex_t lock; /* Guards the rest but for `workers`, and the lines' `claimed_count`. */
    Line *lines;          /* The longest first. */
    size_t line_count, started_count;
    size_t first_faulty; /* Of the blocks, numbered in the order of the file; or SIZE_MAX. */
    Error fault;
    Worker workers[PARALLEL_MAX_THREADS];
} Reading;

typedef struct {
    Line *line;
    size_t number;
    Extent range;       /* Its fields are those that start here. */
    uint64_t loaded;    /* How far into the file the worker's bytes reach. */
    Extent events;      /* From its first event to the end of its last. */
    size_t event_count; /* Of those that are still to be decoded. */
} Block;

static bool raw_before(const RawEvent *a, const RawEvent *b) { return span_before(raw_span(a), raw_span(b)); }
DEFINE_SORT(sort_events, RawEvent, raw_before)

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

static bool nest(Reading *reading, const Block *block, const RawEvent *events, size_t count, bool sorted,
                 OpenChunk **finished, Error *err) {
    Line *line = block->line;
    const LineJob *job = line->job;
    bool last = block->number + 1 == line->block_count && !block->event_count, known_unsorted = line->header.unsorted;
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

/* Where it is this block's turn already, each batch is nested while it is at hand. Otherwise all events are decoded
 * while the block before is nested. */
static bool decode_and_nest(Reading *reading, Worker *worker, Block *block, OpenChunk **finished, Error *err) {
    Line *line = block->line;
    size_t most = line->nested == block->number ? BATCH_EVENTS : block->event_count;
    if ((block->event_count && !load(reading, worker, block, block->events.end, err)) ||
        !array_reserve(&worker->events, most, err))
        return false;
    EventFields fields = {.end_offset = block->events.end, .file_size = reading->file->size};
    if (block->event_count)
        fields.rest = (Bytes){worker->bytes.items + (block->events.begin - block->range.begin),
                              block->events.end - block->events.begin};
    do {
        size_t count = min_size(most, block->event_count);
        RawEvent *events = worker->events.items;
        block->event_count -= count;
        if (count && !xspace_decode(&worker->decoder, &line->job->context, &fields, events, count, err))
            return false;
        parallel_wait_turn(&line->nested, block->number);
        if (!line->broken && !nest(reading, block, events, count, !fields.is_unsorted, finished, err))
            return false;
    } while (block->event_count);
    return true;
}

/* What follows a fault in the file need not be read. */
static size_t blocks_left(const Reading *reading, const Line *line) {
    bool is_wanted = line && line->first_block + line->claimed_count < reading->first_faulty;
    return is_wanted ? line->block_count - line->claimed_count : 0;
}

/* A thread keeps to its line, since threads that share one wait for each other and pass its chunks between their
 * caches. Once all lines are started, it joins the one with the most left. */
static Block claim_block(Reading *reading, Worker *worker) {
    Block block = {0};
    pthread_mutex_lock(&reading->lock);
    while (!blocks_left(reading, worker->line) && reading->started_count < reading->line_count)
        worker->line = &reading->lines[reading->started_count++];
    bool must_join = !blocks_left(reading, worker->line);
    for (const Worker *other = reading->workers; must_join && other < reading->workers + PARALLEL_MAX_THREADS; other++)
        if (blocks_left(reading, other->line) > blocks_left(reading, worker->line))
            worker->line = other->line;
    if (blocks_left(reading, worker->line)) {
        Extent rest = worker->line->job->line->rest;
        size_t number = worker->line->claimed_count++;
        uint64_t begin = rest.begin + number * BLOCK_BYTES;
        block = (Block){worker->line, number, {begin, min_size(begin + BLOCK_BYTES, rest.end)}, .loaded = begin};
    }
    pthread_mutex_unlock(&reading->lock);
    return block;
}

/* Of several faults in a file the first is reported, however the threads met them. */
static bool note_fault(Reading *reading, const Block *block, const Error *err) {
    size_t place = block->line->first_block + block->number;
    if (err->kind != ERROR_MALFORMED && err->kind != ERROR_LIMIT)
        return false;
    pthread_mutex_lock(&reading->lock);
    if (place < reading->first_faulty) {
        reading->first_faulty = place;
        reading->fault = *err;
    }
    pthread_mutex_unlock(&reading->lock);
    return true;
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
    Block block = claim_block(reading, worker);
    Line *line = block.line;
    (void)task;
    if (!line)
        return true;
    bool ok = load(reading, worker, &block, min_size(block.range.end + TAIL_BYTES, line->job->line->rest.end), err);

    parallel_wait_turn(&line->framed, block.number);
    ok = ok && (line->broken || frame(reading, worker, &block, err));
    line->broken |= !ok;
    parallel_pass_turn(&line->framed);

    OpenChunk *finished = NULL;
    ok = ok && decode_and_nest(reading, worker, &block, &finished, err);
    parallel_wait_turn(&line->nested, block.number);
    line->broken |= !ok;
    if (block.number + 1 == line->block_count)
        line_free(line);
    parallel_pass_turn(&line->nested);

    if (!ok) {
        builder_drop_chunks(line->job->context.builder, finished);
        return step_over_cut(reading, line, err) || note_fault(reading, &block, err);
    }
    return builder_store_chunks(line->job->context.builder, finished, err) &&
           progress_advance(reading->progress, block.range.end - block.range.begin, err);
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

static int compare_lengths(const void *left, const void *right) {
    const Line *a = left, *b = right;
    if (a->block_count != b->block_count)
        return a->block_count > b->block_count ? -1 : 1;
    return (a->job > b->job) - (a->job < b->job);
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
    reading->first_faulty = SIZE_MAX;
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

    qsort(lines, job_count, sizeof *lines, compare_lengths);
    bool ok = parallel_for(block_count, read_block, reading, err);
    if (ok && reading->first_faulty != SIZE_MAX) {
        *err = reading->fault;
        ok = false;
    }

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
    pthread_mutex_destroy(&reading->lock);
    free(reading);
    free(lines);
    return ok;
}
