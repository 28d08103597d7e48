/* chrome_block.h: parses a stretch of a Chrome trace's text. It touches nothing else, so blocks are parsed side by
 * side, and one whose start was guessed wrong is simply parsed again. */
#pragma once

#include "analyzer/ingest/arg_copies.h"
#include "analyzer/ingest/chrome_event.h"

/* Where in the document. */
typedef enum { AT_START, AT_MEMBERS, AT_EVENTS, AT_END } DocumentPlace;

/* What is stepped over: the repairs of a scan, and then these. */
enum { FLAW_MARK = REPAIR_COUNT, FLAW_EMPTY, FLAW_UNREAD, FLAW_DAMAGE, FLAW_TRAILER, FLAW_COUNT };

typedef struct {
    int64_t count;
    uint64_t first_offset;
} Flaw;

typedef struct {
    ByteArray text;
    uint64_t offset; /* Of `text`, in the document. */
    bool is_final;
    bool is_cut_at_event; /* The next block starts with a brace. */

    /* The rest is what parsing found. */
    JsonScan scan;
    size_t used; /* The text after this is not whole, and goes before the next block's. */
    DocumentPlace place;
    bool is_bare, has_event_list, is_too_deep;
    ARRAY(Sight) sights; /* An event's `source` is its place in `packer`'s blob. */
    Flaw flaws[FLAW_COUNT];
    CopyPacker packer;

    ByteArray marks;
    Buffer copies;
} ChromeBlock;

/* Fails only when memory runs out. */
bool chrome_block_parse(ChromeBlock *block, DocumentPlace place, Error *err);
void chrome_block_free(ChromeBlock *block);

/* Where the last event in `text` seems to start, or its size. */
size_t chrome_guess_last_event(Bytes text);

/* Takes the key and value of the document's member at `at`, as chrome_event_parse takes an event. The event list is
 * not entered: the scan is left at its bracket, and the value has no size. */
bool chrome_member_parse(JsonScan *scan, size_t at, JsonValue *key, JsonValue *value);
