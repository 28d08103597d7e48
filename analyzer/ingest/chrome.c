/* Each thread in turn reads a block and cuts it where an event seems to start. The blocks are parsed side by side,
 * and collected in order. Collecting finds out whether the cut was right: if it was not, what the block before left
 * over is put in front, and the block is parsed again. */
#include "analyzer/ingest/chrome.h"

#include <contrail/record.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "analyzer/base/parallel.h"
#include "analyzer/ingest/chrome_collect.h"
#include "analyzer/ingest/inflow.h"

enum { BLOCK_BYTES = 256 << 10, MOST_VALUE_BYTES = 64 << 20, HEAD_BYTES = 256 };

typedef struct {
    Inflow *inflow;
    size_t block_bytes;
    Progress progress;

    pthread_mutex_t read_lock;
    ByteArray carried; /* Read, but past the last cut. */
    uint64_t offset;
    size_t blocks_read;
    bool is_read;

    atomic_size_t turn;
    atomic_bool failed;

    /* These belong to the thread whose turn it is. */
    ChromeCollector collector;
    ByteArray left_over;
    size_t tried_bytes; /* How much was left over after the last parse. */
    uint64_t used;
    DocumentPlace place;
    bool is_bare, has_event_list;
    Flaw flaws[FLAW_COUNT];
} Document;

/* ---- Reading ---- */

static bool read_block(Document *document, ChromeBlock *block, Error *err) {
    CONTRAIL_SCOPE("inflate block");
    ByteArray *text = &block->text, *carried = &document->carried;
    uint64_t position = inflow_position(document->inflow);
    size_t got;
    text->count = 0;
    if (!array_reserve(text, carried->count + document->block_bytes, err) ||
        !array_append(text, carried->items, carried->count, err) ||
        !inflow_read(document->inflow, text->items + text->count, document->block_bytes, &got, err))
        return false;
    size_t size = text->count + got;
    document->is_read = block->is_final = got < document->block_bytes;
    text->count = block->is_final ? size : chrome_guess_last_event((Bytes){text->items, size});
    block->is_cut_at_event = text->count < size;
    block->offset = document->offset;
    document->offset += text->count;
    carried->count = 0;
    return progress_advance(document->progress, inflow_position(document->inflow) - position, err) &&
           array_append(carried, text->items + text->count, size - text->count, err);
}

/* ---- Collecting ---- */

static void add_flaws(Flaw *sums, const Flaw *more) {
    for (int kind = 0; kind < FLAW_COUNT; kind++) {
        sums[kind].first_offset = sums[kind].count ? sums[kind].first_offset : more[kind].first_offset;
        sums[kind].count += more[kind].count;
    }
}

/* Sets `*is_parsed` unless so much is left over that another try must wait for as much again. */
static bool parse_with_left_over(Document *document, ChromeBlock *block, bool *is_parsed, Error *err) {
    if (!array_append(&document->left_over, block->text.items, block->text.count, err))
        return false;
    *is_parsed =
        block->is_final || document->left_over.count >= min_size(2 * document->tried_bytes, MOST_VALUE_BYTES + 1);
    if (!*is_parsed)
        return true;
    ByteArray whole = document->left_over;
    document->left_over = block->text;
    block->text = whole;
    block->offset = document->used;
    return chrome_block_parse(block, document->place, err);
}

static bool collect_block(Document *document, ChromeBlock *block, DocumentPlace guess, Error *err) {
    CONTRAIL_SCOPE("collect block");
    bool is_parsed = !document->left_over.count && document->place == guess;
    if (!is_parsed && !parse_with_left_over(document, block, &is_parsed, err))
        return false;
    if (!is_parsed)
        return true;
    document->place = block->place;
    document->used = block->offset + block->used;
    document->is_bare |= block->is_bare;
    document->has_event_list |= block->has_event_list;
    document->tried_bytes = block->text.count - block->used;
    document->left_over.count = 0;
    add_flaws(document->flaws, block->flaws);
    if (block->is_too_deep)
        return error_at(err, ERROR_LIMIT, document->used, "JSON values may nest %d deep", JSON_MOST_DEPTH);
    if (document->tried_bytes > MOST_VALUE_BYTES)
        return error_at(err, ERROR_LIMIT, document->used,
                        "an event, or any other member of the document, may have %d MiB", MOST_VALUE_BYTES >> 20);
    return array_append(&document->left_over, block->text.items + block->used, document->tried_bytes, err) &&
           chrome_collect(&document->collector, block, err);
}

static void wait_for_turn(const Document *document, size_t turn) {
    CONTRAIL_SCOPE("wait for turn");
    parallel_wait_turn(&document->turn, turn);
}

/* Only the first block that fails is reported, however the threads met them. */
static bool work(void *context, size_t task, int worker, Error *err) {
    Document *document = context;
    ChromeBlock block = {0};
    bool ok = true;
    (void)task;
    (void)worker;
    while (ok) {
        pthread_mutex_lock(&document->read_lock);
        bool is_over = document->is_read || document->failed;
        size_t turn = document->blocks_read++;
        ok = is_over || read_block(document, &block, err);
        document->is_read |= !ok;
        pthread_mutex_unlock(&document->read_lock);
        if (is_over)
            break;
        DocumentPlace guess = turn ? AT_EVENTS : AT_START;
        ok = ok && chrome_block_parse(&block, guess, err);
        wait_for_turn(document, turn);
        ok = document->failed || (ok && collect_block(document, &block, guess, err));
        document->failed |= !ok;
        parallel_pass_turn(&document->turn);
    }
    chrome_block_free(&block);
    return ok;
}

/* ---- What went wrong ---- */

static const char *byte_note(const Document *document) {
    return inflow_is_gzip(document->inflow) ? " of the inflated text" : "";
}

static bool report_flaws(const Document *document, TraceBuilder *builder, Error *err) {
    static const IssueKind kinds[FLAW_COUNT] = {
        [REPAIR_QUOTE] = ISSUE_UNESCAPED_QUOTE, [REPAIR_ESCAPE] = ISSUE_BAD_ESCAPE,
        [REPAIR_CONTROL] = ISSUE_CONTROL_BYTE,  [REPAIR_TEXT] = ISSUE_BAD_TEXT,
        [REPAIR_WORD] = ISSUE_BARE_WORD,        [REPAIR_COMMA] = ISSUE_BAD_COMMA,
        [FLAW_MARK] = ISSUE_BYTE_ORDER_MARK,    [FLAW_EMPTY] = ISSUE_EMPTY_EVENT,
        [FLAW_UNREAD] = ISSUE_UNREAD_EVENT,     [FLAW_DAMAGE] = ISSUE_DAMAGED_EVENT,
        [FLAW_TRAILER] = ISSUE_TRAILING_TEXT,
    };
    for (int kind = 0; kind < FLAW_COUNT; kind++) {
        Flaw flaw = document->flaws[kind];
        char message[512];
        /* Only where something is lost is the place worth a line for each host. */
        snprintf(message, sizeof message, "%s The first is at byte %" PRIu64 "%s.", issue_message(kinds[kind]),
                 flaw.first_offset, byte_note(document));
        if (!builder_report(builder, kinds[kind], kind == FLAW_TRAILER ? flaw.count > 0 : flaw.count,
                            kind >= FLAW_DAMAGE ? message : NULL, err))
            return false;
    }
    return true;
}

static bool report(const Document *document, TraceBuilder *builder, Error *err) {
    bool is_whole = document->place == AT_END || (document->place == AT_MEMBERS && document->is_bare);
    const Flaw *damage = &document->flaws[FLAW_DAMAGE];
    if (!document->collector.event_count && !is_whole)
        return error_at(err, ERROR_TRUNCATED, document->offset,
                        "the JSON%s ends before its first whole event; the file is cut off, or is still being written",
                        byte_note(document));
    if (!document->collector.event_count && damage->count)
        return error_at(
            err, ERROR_MALFORMED, damage->first_offset,
            "the JSON%s has no trace event, which is an object with a \"ph\"; it is corrupt, or is no trace",
            byte_note(document));
    if (!document->has_event_list)
        return error_at(err, ERROR_UNSUPPORTED, 0,
                        "it is JSON, but has no list \"traceEvents\", so it is no trace; events that stand a line each "
                        "need [ and ] around them");
    char message[256];
    snprintf(message, sizeof message,
             "The file is cut off at byte %" PRIu64
             "%s, or is still being written. Every whole event, up to byte %" PRIu64 ", is used.",
             document->offset, byte_note(document), document->used);
    return builder_report(builder, ISSUE_CUT_OFF, !is_whole || inflow_was_cut(document->inflow), message, err) &&
           report_flaws(document, builder, err);
}

bool chrome_read(const File *file, size_t block_bytes, TraceBuilder *builder, Progress progress, Error *err) {
    Pile pile;
    Document document = {.inflow = inflow_open(file, err),
                         .block_bytes = block_bytes,
                         .progress = progress,
                         .read_lock = PTHREAD_MUTEX_INITIALIZER,
                         .collector.pile = &pile};
    pile_init(&pile, builder);
    bool ok = document.inflow && parallel_for((size_t)parallel_threads(), work, &document, err) &&
              report(&document, builder, err);
    inflow_close(document.inflow);
    array_free(&document.carried);
    array_free(&document.left_over);
    chrome_collector_free(&document.collector);
    ok = ok && pile_finish(&pile, NULL, progress, err);
    pile_free(&pile);
    return ok;
}

static bool starts_like_json(Bytes head) {
    size_t at = head.size >= 3 && memcmp(head.data, "\xef\xbb\xbf", 3) == 0 ? 3 : 0, marks = 0;
    /* An XSpace can start with a line feed and a brace, but a control byte soon follows. */
    for (size_t end = min_size(head.size, HEAD_BYTES); at < end && marks < 2; at++) {
        uint8_t byte = head.data[at];
        if (byte == ' ' || byte == '\n' || byte == '\r' || byte == '\t')
            continue;
        if (!byte || !strchr(marks++ ? "\"{}]" : "{[", byte))
            return false;
    }
    return marks > 0 || at == HEAD_BYTES; /* Nothing else starts with so much blank space. */
}

static bool recognizes(const File *file, Bytes head) {
    if (head.size < 2 || memcmp(head.data, "\x1f\x8b", 2) != 0)
        return starts_like_json(head);
    uint8_t inflated[HEAD_BYTES];
    size_t size;
    Error err;
    Inflow *inflow = inflow_open(file, &err);
    /* If it cannot be inflated, reading it says why. */
    bool is_json = !inflow || !inflow_read(inflow, inflated, sizeof inflated, &size, &err) || !size ||
                   starts_like_json((Bytes){inflated, size});
    inflow_close(inflow);
    return is_json;
}

static bool read_file(const File *file, TraceBuilder *builder, Progress progress, Error *err) {
    return chrome_read(file, BLOCK_BYTES, builder, progress, err);
}

const Reader reader_chrome = {"chrome", recognizes, read_file};
