/* json_scan.h: walks JSON text in place, with no tree, and steps over what profilers get wrong.
 *
 * A kernel first marks the bytes that matter, so the end of a string or of blank space is one bit search. Faults that
 * cannot be mistaken for valid JSON are always repaired. A quote inside a string can, so it is taken for text only
 * when `is_lenient` is set, which callers do for a second try: valid JSON is never misread. */
#pragma once

#include "analyzer/base/array.h"
#include "analyzer/base/buffer.h"

enum { JSON_MOST_DEPTH = 200 };

typedef enum {
    REPAIR_QUOTE,
    REPAIR_ESCAPE,
    REPAIR_CONTROL,
    REPAIR_TEXT,
    REPAIR_WORD,
    REPAIR_COMMA,
    REPAIR_COUNT
} Repair;

typedef enum {
    JSON_NUMBER,
    JSON_WORD,  /* true, false, null, or a bare word such as N/A. */
    JSON_PLAIN, /* A string that means its own bytes... */
    JSON_CODED, /* ...or one with escapes. Neither includes its quotes. */
    JSON_OBJECT,
    JSON_ARRAY,
} JsonKind;

typedef struct {
    uint32_t at, size;
    JsonKind kind;
} JsonValue;

typedef enum {
    JSON_BAD,
    JSON_SHORT, /* The text ends too soon to tell. */
    JSON_DEEP,
} JsonFault;

typedef struct {
    const uint8_t *text;
    const uint8_t *stops, *solids; /* See Kernels.mark_json. */
    size_t size, at;
    bool is_final; /* No more text will follow. */
    bool is_lenient;
    /* In a lenient scan of one object of a list: its usual keys, or NULL. A string does not run on into the next
     * object, and unless `takes_any_key`, a value of this one ends only before such a key. */
    bool (*is_key)(Bytes key);
    bool takes_any_key;
    int depth;
    JsonFault fault; /* Why a call returned false. */
    bool repaired;   /* Some count below is not 0. */
    uint32_t repairs[REPAIR_COUNT];
} JsonScan;

/* Starts a strict scan of `text`, which is shorter than 4 GiB, and gains zeros past its end. Borrows both arrays. */
bool json_scan_start(JsonScan *scan, ByteArray *text, ByteArray *marks, bool is_final, Error *err);
/* Goes back to `at` for another try, and forgets the repairs. */
void json_scan_rewind(JsonScan *scan, size_t at, bool is_lenient);

/* The first marked byte from `at` on. The zeros past the end are marked in both maps. */
static ALWAYS_INLINE size_t json_next_mark(const uint8_t *marks, size_t at) {
    for (;; at += 56) {
        uint64_t bits;
        memcpy(&bits, marks + at / 8, sizeof bits);
        bits >>= at % 8;
        if (LIKELY(bits))
            return at + (size_t)__builtin_ctzll(bits);
    }
}

/* Moves to the next byte that is not blank, and returns it; 0 at the end. */
static ALWAYS_INLINE uint8_t json_peek(JsonScan *scan) {
    /* The CPU guesses these two branches, and so need not wait for the search, which is only for indentation. */
    const uint8_t *next = scan->text + scan->at;
    if (next[0] > ' ')
        return next[0];
    if (next[0] == ' ' && next[1] > ' ')
        return scan->at++, next[1];
    scan->at = json_next_mark(scan->solids, scan->at);
    return scan->text[scan->at];
}

/* The place after the last byte before `at` that is not blank, or 0. */
static inline size_t json_before_blanks(const uint8_t *text, size_t at) {
    while (at && text[at - 1] && text[at - 1] <= ' ')
        at--;
    return at;
}

static inline bool json_fail(JsonScan *scan) {
    scan->fault = scan->at >= scan->size ? JSON_SHORT : JSON_BAD;
    return false;
}

static inline void json_repair(JsonScan *scan, Repair repair) {
    scan->repairs[repair]++;
    scan->repaired = true;
}

static inline Bytes json_bytes(const JsonScan *scan, JsonValue value) {
    return (Bytes){scan->text + value.at, value.size};
}

/* What json_key and json_value leave to a call. */
typedef enum { STRING_KEY, STRING_MEMBER, STRING_ELEMENT } StringPlace;
bool json_odd_string(JsonScan *scan, StringPlace place, JsonValue *value);
bool json_other_value(JsonScan *scan, JsonValue *value);

static ALWAYS_INLINE bool json_string(JsonScan *scan, StringPlace place, JsonValue *value) {
    size_t first = scan->at + 1, end = json_next_mark(scan->stops, first);
    if (UNLIKELY(scan->text[end] != '"' || scan->is_lenient))
        return json_odd_string(scan, place, value);
    *value = (JsonValue){(uint32_t)first, (uint32_t)(end - first), JSON_PLAIN};
    scan->at = end + 1;
    return true;
}

/* Takes the value of an object's member, and all that is inside it. */
static ALWAYS_INLINE bool json_value(JsonScan *scan, JsonValue *value) {
    return json_peek(scan) == '"' ? json_string(scan, STRING_MEMBER, value) : json_other_value(scan, value);
}

/* Takes a key and its colon. */
static ALWAYS_INLINE bool json_key(JsonScan *scan, JsonValue *key) {
    if (UNLIKELY(json_peek(scan) != '"'))
        return json_fail(scan);
    if (UNLIKELY(!json_string(scan, STRING_KEY, key)))
        return false;
    if (UNLIKELY(json_peek(scan) != ':'))
        return json_fail(scan);
    scan->at++;
    return true;
}

/* At a bracket: steps in, and out again if `closer` follows at once. `*more` says whether an item follows. */
static ALWAYS_INLINE bool json_enter(JsonScan *scan, uint8_t closer, bool *more) {
    scan->at++;
    *more = json_peek(scan) != closer;
    scan->at += !*more;
    scan->depth += *more;
    return LIKELY(scan->depth <= JSON_MOST_DEPTH) || (scan->fault = JSON_DEEP, false);
}

/* After an item: takes the comma, or the closing bracket. */
static ALWAYS_INLINE bool json_advance(JsonScan *scan, uint8_t closer, bool *more) {
    if (json_peek(scan) == ',') {
        scan->at++;
        if (LIKELY(json_peek(scan) != closer))
            return *more = true;
        json_repair(scan, REPAIR_COMMA);
    } else if (scan->text[scan->at] != closer) {
        return json_fail(scan);
    }
    scan->at++;
    scan->depth--;
    *more = false;
    return true;
}

/* Appends what a value means: a string without its escapes, a list or object without blanks. It may not be UTF-8. */
void json_decode(const JsonScan *scan, JsonValue value, Buffer *out);
