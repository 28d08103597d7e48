#include "analyzer/ingest/json_scan.h"

#include <ctype.h>

#include "analyzer/base/text.h"
#include "analyzer/simd/kernels.h"

enum { TEXT_SLACK = 2 * MARK_BLOCK, MOST_KEY_BYTES = 200 };

bool json_scan_start(JsonScan *scan, ByteArray *text, ByteArray *marks, bool is_final, Error *err) {
    size_t marked = (text->count + TEXT_SLACK) / MARK_BLOCK * MARK_BLOCK, map_size = marked / 8 + 8;
    if (!array_reserve(text, text->count + TEXT_SLACK, err) || !array_reserve(marks, 2 * map_size, err))
        return false;
    memset(text->items + text->count, 0, TEXT_SLACK);
    memset(marks->items + map_size - 8, 0xff, 8);
    memset(marks->items + 2 * map_size - 8, 0xff, 8);
    kernels()->mark_json(text->items, marked, marks->items, marks->items + map_size);
    *scan = (JsonScan){.text = text->items,
                       .stops = marks->items,
                       .solids = marks->items + map_size,
                       .size = text->count,
                       .is_final = is_final};
    return true;
}

void json_scan_rewind(JsonScan *scan, size_t at, bool is_lenient) {
    scan->at = at;
    scan->depth = 0;
    scan->is_lenient = is_lenient;
    if (scan->repaired)
        memset(scan->repairs, 0, sizeof scan->repairs);
    scan->repaired = false;
}

/* ---- Strings ---- */

/* A look ahead, which notes if it runs out of text. */
typedef struct {
    const JsonScan *scan;
    size_t at;
    bool ran_out;
} Look;

static uint8_t look_next(Look *look) {
    look->at = json_next_mark(look->scan->solids, look->at);
    look->ran_out |= look->at >= look->scan->size;
    return look->ran_out ? 0 : look->scan->text[look->at++];
}

static bool is_among(uint8_t byte, const char *bytes) { return byte && strchr(bytes, byte); }

static bool key_follows(Look *look, bool (*is_key)(Bytes key)) {
    const JsonScan *scan = look->scan;
    size_t room = min_size(scan->size - look->at, MOST_KEY_BYTES);
    const uint8_t *key = scan->text + look->at, *end = memchr(key, '"', room);
    look->ran_out |= !end && room < MOST_KEY_BYTES;
    if (!end)
        return false;
    look->at += (size_t)(end - key) + 1;
    return look_next(look) == ':' && (!is_key || is_key((Bytes){key, (size_t)(end - key)}));
}

/* Whether the byte just taken, `first`, starts an element of a list. */
static bool starts_element(Look *look, uint8_t first) {
    static const char *const words[] = {"null", "true", "false", "N/A", "nan", "NaN", "inf", "Infinity", NULL};
    if (is_among(first, "\"[{-0123456789"))
        return true;
    look->ran_out |= look->scan->size - look->at < strlen("Infinity") && !look->scan->is_final;
    return first && text_any((const char *)look->scan->text + look->at - 1, text_starts, words);
}

/* Whether the quote at `at` opens the first key of the list's next object. */
static bool starts_next_object(const JsonScan *scan, size_t at) {
    const uint8_t *text = scan->text;
    size_t before = json_before_blanks(text, at);
    if (!scan->is_key || text[before - 1] != '{')
        return false;
    before = json_before_blanks(text, before - 1);
    before = text[before - 1] == ',' ? json_before_blanks(text, before - 1) : before;
    return text[before - 1] == '}' && key_follows(&(Look){scan, at + 1, false}, scan->is_key);
}

/* Whether what follows a quote reads as JSON going on. */
static bool structure_follows(Look *look, StringPlace place) {
    const JsonScan *scan = look->scan;
    uint8_t closer = place == STRING_ELEMENT ? ']' : '}', next = look_next(look);
    if (next == ',') {
        next = look_next(look);
        if (next != closer)
            return place == STRING_ELEMENT
                       ? starts_element(look, next)
                       : next == '"' && key_follows(look, scan->depth > 1 || scan->takes_any_key ? NULL : scan->is_key);
    }
    if (next != closer)
        return false;
    next = look_next(look);
    if (next != ',')
        return is_among(next, "]}");
    next = look_next(look);
    return is_among(next, "\"[]{}") || (scan->depth > 2 && starts_element(look, next));
}

/* The size of the valid escape at `at`, or 0. */
static size_t escape_size(const uint8_t *at, size_t left) {
    if (left >= 6 && at[1] == 'u' && isxdigit(at[2]) && isxdigit(at[3]) && isxdigit(at[4]) && isxdigit(at[5]))
        return 6;
    return left >= 2 && is_among(at[1], "\"\\/bfnrt") ? 2 : 0;
}

bool json_odd_string(JsonScan *scan, StringPlace place, JsonValue *value) {
    const uint8_t *text = scan->text;
    size_t first = scan->at + 1, at = first;
    /* A key with a quote in it is damage, and being lenient there would swallow the next event. */
    bool found[REPAIR_COUNT] = {0}, has_escape = false, is_lenient = scan->is_lenient && place != STRING_KEY;
    for (size_t step;; at += step ? step : 1) {
        at = json_next_mark(scan->stops, at);
        if (at >= scan->size)
            return scan->at = at, json_fail(scan);
        /* The backslash at the end of a Windows path hides the string's own quote. */
        size_t quote = at + (is_lenient && text[at] == '\\');
        if (text[quote] == '"') {
            Look look = {scan, quote + 1, false};
            bool closes = !is_lenient || structure_follows(&look, place);
            if (look.ran_out && !scan->is_final)
                return scan->at = scan->size, json_fail(scan);
            if (closes || look.ran_out) {
                found[REPAIR_ESCAPE] |= quote != at;
                at = quote;
                break;
            }
            if (starts_next_object(scan, quote))
                return scan->at = quote, json_fail(scan);
        }
        if (text[at] == '\\') {
            step = escape_size(text + at, scan->size - at);
            has_escape = true;
            found[REPAIR_ESCAPE] |= !step;
        } else {
            step = text[at] < 0x80 ? 0 : text_char_size(text + at, scan->size - at);
            found[text[at] == '"' ? REPAIR_QUOTE : text[at] < ' ' ? REPAIR_CONTROL : REPAIR_TEXT] |= !step;
        }
    }
    for (Repair repair = 0; repair < REPAIR_COUNT; repair++)
        if (found[repair])
            json_repair(scan, repair);
    /* A writer that left one backslash unescaped left them all. */
    *value = (JsonValue){(uint32_t)first, (uint32_t)(at - first),
                         has_escape && !found[REPAIR_ESCAPE] ? JSON_CODED : JSON_PLAIN};
    scan->at = at + 1;
    return true;
}

/* ---- Other values ---- */

static ALWAYS_INLINE size_t skip_digits(const uint8_t *text, size_t at) {
    for (;; at += 8) {
        uint64_t word;
        memcpy(&word, text + at, sizeof word);
        word ^= 0x3030303030303030U;
        uint64_t others = (word | ((word & 0x7f7f7f7f7f7f7f7fU) + 0x7676767676767676U)) & 0x8080808080808080U;
        if (others)
            return at + (size_t)__builtin_ctzll(others) / 8;
    }
}

static ALWAYS_INLINE bool ends_word(uint8_t byte) {
    return byte == ',' || byte <= ' ' || (byte | 0x20) == '}' || (byte | 0x20) == '{' || byte == '"' || byte == ':';
}

/* The end of the number at `first`, or `first` if there is none. */
static ALWAYS_INLINE size_t number_end(const uint8_t *text, size_t first) {
    size_t digits = first, at = skip_digits(text, first);
    if (UNLIKELY(at == first) && text[first] == '-')
        at = skip_digits(text, ++digits);
    if (at == digits)
        return first;
    if (text[at] == '.')
        at = skip_digits(text, at + 1);
    if (UNLIKELY((text[at] | 0x20) == 'e')) {
        digits = at + 1 + (text[at + 1] == '-' || text[at + 1] == '+');
        at = skip_digits(text, digits);
    }
    return at != digits && ends_word(text[at]) ? at : first;
}

static bool take_word(JsonScan *scan, JsonValue *value) {
    size_t first = scan->at;
    while (!ends_word(scan->text[scan->at]))
        scan->at++;
    *value = (JsonValue){(uint32_t)first, (uint32_t)(scan->at - first), JSON_WORD};
    Bytes word = json_bytes(scan, *value);
    if (!text_is(word, "null") && !text_is(word, "true") && !text_is(word, "false"))
        json_repair(scan, REPAIR_WORD);
    return word.size || is_among(scan->text[first], ",}") || json_fail(scan);
}

static bool skip_object(JsonScan *scan) {
    bool more, ok = json_enter(scan, '}', &more);
    for (JsonValue key, value; ok && more;)
        ok = json_key(scan, &key) && json_value(scan, &value) && json_advance(scan, '}', &more);
    return ok;
}

static bool skip_array(JsonScan *scan) {
    bool more, ok = json_enter(scan, ']', &more);
    for (JsonValue value; ok && more;)
        ok = (json_peek(scan) == '"' ? json_string(scan, STRING_ELEMENT, &value) : json_other_value(scan, &value)) &&
             json_advance(scan, ']', &more);
    return ok;
}

/* Not inlined, so that a number costs no saving of registers. */
static __attribute__((noinline)) bool take_rarer_value(JsonScan *scan, JsonValue *value) {
    size_t first = scan->at;
    if ((scan->text[first] | 0x20) != '{')
        return take_word(scan, value);
    JsonKind kind = scan->text[first] == '{' ? JSON_OBJECT : JSON_ARRAY;
    if (!(kind == JSON_OBJECT ? skip_object(scan) : skip_array(scan)))
        return false;
    *value = (JsonValue){(uint32_t)first, (uint32_t)(scan->at - first), kind};
    return true;
}

bool json_other_value(JsonScan *scan, JsonValue *value) {
    size_t first = scan->at, end = number_end(scan->text, first);
    if (UNLIKELY(end == first))
        return take_rarer_value(scan, value);
    scan->at = end;
    *value = (JsonValue){(uint32_t)first, (uint32_t)(end - first), JSON_NUMBER};
    return true;
}

/* ---- Decoding ---- */

static uint32_t hex_unit(const uint8_t *digits) {
    uint32_t unit = 0;
    for (int i = 0; i < 4; i++)
        unit = unit << 4 | (uint32_t)(digits[i] <= '9' ? digits[i] - '0' : (digits[i] | 0x20) - 'a' + 10);
    return unit;
}

static void put_character(Buffer *out, uint32_t code) {
    int extra = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    buffer_putc(out, (char)(extra ? 0xff80U >> extra | code >> 6 * extra : code));
    while (extra--)
        buffer_putc(out, (char)(0x80 | (code >> 6 * extra & 0x3f)));
}

static void unescape(Bytes text, Buffer *out) {
    static const char letters[] = "bfnrt", meanings[] = "\b\f\n\r\t";
    for (size_t at = 0, step; at < text.size; at += step ? step : 1) {
        const uint8_t *escape = text.data + at;
        step = *escape == '\\' ? escape_size(escape, text.size - at) : 0;
        if (step < 6) {
            const char *letter = step ? strchr(letters, escape[1]) : NULL;
            buffer_putc(out, (char)(letter ? meanings[letter - letters] : escape[step != 0]));
            continue;
        }
        uint32_t code = hex_unit(escape + 2);
        if (code >> 10 == 0x36 && escape[6] == '\\' && escape_size(escape + 6, text.size - at - 6) == 6 &&
            hex_unit(escape + 8) >> 10 == 0x37) {
            code = 0x10000 + ((code & 0x3ff) << 10 | (hex_unit(escape + 8) & 0x3ff));
            step = 12;
        }
        put_character(out, code >> 11 == 0x1b ? 0xfffd : code); /* Half of a surrogate pair. */
    }
}

static void compact(Bytes text, Buffer *out) {
    bool in_string = false, escaped = false;
    for (const uint8_t *at = text.data; at < text.data + text.size; at++) {
        if (in_string || *at > ' ')
            buffer_putc(out, (char)*at);
        in_string ^= *at == '"' && !escaped;
        escaped = in_string && *at == '\\' && !escaped;
    }
}

void json_decode(const JsonScan *scan, JsonValue value, Buffer *out) {
    Bytes text = json_bytes(scan, value);
    if (value.kind == JSON_CODED)
        unescape(text, out);
    else if (value.kind >= JSON_OBJECT)
        compact(text, out);
    else
        buffer_append(out, text.data, text.size);
}
