#include "analyzer/ingest/chrome_block.h"

#include "analyzer/base/text.h"

/* What the parser does after a step. */
typedef enum { GO_ON, STOP, FAIL } Outcome;

static bool seems_to_start_event(const uint8_t *text, size_t at) {
    size_t comma = text[at] == '{' ? json_before_blanks(text, at) : 0;
    size_t brace = comma && text[comma - 1] == ',' ? json_before_blanks(text, comma - 1) : 0;
    return brace && text[brace - 1] == '}';
}

size_t chrome_guess_last_event(Bytes text) {
    for (size_t at = text.size; at--;)
        if (seems_to_start_event(text.data, at))
            return at;
    return text.size;
}

static void note(ChromeBlock *block, int kind, int64_t count, size_t at) {
    Flaw *flaw = &block->flaws[kind];
    flaw->first_offset = flaw->count ? flaw->first_offset : block->offset + at;
    flaw->count += count;
}

static void note_repairs(ChromeBlock *block, size_t at) {
    for (int repair = 0; UNLIKELY(block->scan.repaired) && repair < REPAIR_COUNT; repair++)
        note(block, repair, block->scan.repairs[repair], at);
}

/* After an item such as null, the next event has no brace before its comma. */
static size_t find_next_event(const JsonScan *scan, size_t at) {
    size_t next = at + strcspn((const char *)scan->text + at, "\"{}[]");
    if (next > at && scan->text[next] == '{')
        return next;
    for (next = at + 1; next < scan->size && !seems_to_start_event(scan->text, next);)
        next++;
    return next;
}

/* After a failure at `at`, goes on at the next thing that looks like an event, or like the list of them. */
static Outcome step_over_damage(ChromeBlock *block, size_t at) {
    JsonScan *scan = &block->scan;
    block->is_too_deep = scan->fault == JSON_DEEP;
    if (scan->fault != JSON_BAD)
        return STOP;
    static const char list[] = "\"traceEvents\"";
    size_t next = at + 1;
    if (block->place == AT_MEMBERS) {
        const uint8_t *key = memmem(scan->text + next, scan->size - next, list, sizeof list - 1);
        next = key ? (size_t)(key - scan->text) : scan->size;
    }
    if (block->place == AT_EVENTS)
        next = find_next_event(scan, at);
    if (next == scan->size && !block->is_final)
        return STOP;
    note(block, FLAW_DAMAGE, 1, at);
    block->place = next < scan->size ? block->place : AT_END;
    scan->at = next;
    return GO_ON;
}

static Outcome take_start(ChromeBlock *block) {
    JsonScan *scan = &block->scan;
    if (scan->size - scan->at >= 3 && memcmp(scan->text + scan->at, "\xef\xbb\xbf", 3) == 0) {
        note(block, FLAW_MARK, 1, scan->at);
        scan->at += 3;
        return GO_ON;
    }
    uint8_t first = scan->text[scan->at++];
    block->is_bare = block->has_event_list = first == '[';
    block->place = first == '[' ? AT_EVENTS : first == '{' ? AT_MEMBERS : AT_END;
    return GO_ON;
}

static bool parse_member(JsonScan *scan, JsonValue *key, JsonValue *value) {
    if (!json_key(scan, key))
        return false;
    *value = (JsonValue){0, 0, JSON_ARRAY};
    if (text_is(json_bytes(scan, *key), "traceEvents") && json_peek(scan) == '[')
        return true;
    scan->depth = 1;
    if (!json_value(scan, value))
        return false;
    uint8_t next = json_peek(scan);
    return next == ',' || next == '}' || json_fail(scan);
}

bool chrome_member_parse(JsonScan *scan, size_t at, JsonValue *key, JsonValue *value) {
    json_scan_rewind(scan, at, false);
    if (parse_member(scan, key, value))
        return true;
    if (scan->fault == JSON_DEEP || (scan->fault == JSON_SHORT && !scan->is_final))
        return false;
    json_scan_rewind(scan, at, true);
    return parse_member(scan, key, value);
}

/* A comma is taken only once it is known what follows. */
static Outcome take_comma(ChromeBlock *block, uint8_t closer) {
    JsonScan *scan = &block->scan;
    size_t at = scan->at++;
    uint8_t next = json_peek(scan);
    if (UNLIKELY(next == closer || next == ','))
        note(block, REPAIR_COMMA, 1, at);
    return scan->at < scan->size || block->is_final || block->is_cut_at_event ? GO_ON : STOP;
}

static Outcome take_member(ChromeBlock *block, Error *err) {
    JsonScan *scan = &block->scan;
    size_t at = scan->at;
    JsonValue key, value;
    if (scan->text[at] == ',')
        return take_comma(block, '}');
    if (scan->text[at] == '}') {
        scan->at++;
        block->place = AT_END;
        return GO_ON;
    }
    if (scan->text[at] == '[' || scan->text[at] == '{') { /* A second document, after a bare list. */
        block->place = AT_END;
        return GO_ON;
    }
    if (!chrome_member_parse(scan, at, &key, &value))
        return step_over_damage(block, at);
    note_repairs(block, at);
    if (value.kind != JSON_ARRAY || value.size)
        return array_push(&block->sights, ((Sight){.at = (uint32_t)at, .kind = SIGHT_HEADER}), err) ? GO_ON : FAIL;
    scan->at++;
    block->place = AT_EVENTS;
    block->has_event_list = true;
    return GO_ON;
}

static Outcome take_event(ChromeBlock *block, Error *err) {
    JsonScan *scan = &block->scan;
    size_t at = scan->at;
    ChromeEvent event;
    if (scan->text[at] == ',')
        return take_comma(block, ']');
    if (UNLIKELY(scan->text[at] == ']')) {
        scan->at++;
        block->place = AT_MEMBERS;
        return GO_ON;
    }
    if (UNLIKELY(scan->text[at] == '{' ? !chrome_event_parse(scan, at, &event) : !json_fail(scan)))
        return step_over_damage(block, at);
    note_repairs(block, at);
    if (UNLIKELY(scan->text[scan->at] == '{'))
        note(block, REPAIR_COMMA, 1, scan->at);
    if (!array_reserve(&block->sights, block->sights.count + 1, err))
        return FAIL;
    Sight *sight = &block->sights.items[block->sights.count];
    chrome_event_sight(&event, sight);
    sight->at = (uint32_t)at;
    block->sights.count += sight->kind < SIGHT_REDUNDANT;
    if (UNLIKELY(sight->kind > SIGHT_REDUNDANT))
        note(block,
             sight->kind == SIGHT_EMPTY    ? FLAW_EMPTY
             : sight->kind == SIGHT_UNREAD ? FLAW_UNREAD
                                           : FLAW_DAMAGE,
             1, at);
    JsonValue args = chrome_member(&event, MEMBER_ARGS);
    if ((sight->kind == SIGHT_EVENT || sight->kind == SIGHT_BOUND_EVENT) && args.kind == JSON_OBJECT && event.arg_keys)
        sight->event.source = copies_add(&block->copies, json_bytes(scan, args));
    return GO_ON;
}

static Outcome take_next(ChromeBlock *block, Error *err) {
    switch (block->place) {
    case AT_EVENTS:
        return take_event(block, err);
    case AT_MEMBERS:
        return take_member(block, err);
    case AT_START:
        return take_start(block);
    default:
        note(block, FLAW_TRAILER, 1, block->scan.at);
        block->scan.at = block->scan.size;
        return GO_ON;
    }
}

bool chrome_block_parse(ChromeBlock *block, DocumentPlace place, Error *err) {
    JsonScan *scan = &block->scan;
    block->place = place;
    block->is_bare = block->has_event_list = block->is_too_deep = false;
    block->sights.count = block->copies.size = 0;
    memset(block->flaws, 0, sizeof block->flaws);
    if (!json_scan_start(scan, &block->text, &block->marks, block->is_final, err))
        return false;
    Outcome outcome = GO_ON;
    while (outcome == GO_ON) {
        json_peek(scan);
        block->used = scan->at;
        outcome = scan->at < scan->size ? take_next(block, err) : STOP;
    }
    return outcome != FAIL && copies_pack(&block->packer, &block->copies, err);
}

void chrome_block_free(ChromeBlock *block) {
    array_free(&block->text);
    array_free(&block->sights);
    array_free(&block->marks);
    buffer_free(&block->copies);
    copy_packer_free(&block->packer);
}
