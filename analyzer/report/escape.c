#include "analyzer/report/escape.h"

#include <ctype.h>

#include "analyzer/base/text.h"

#define REPLACEMENT 0xfffdU

typedef struct {
    uint32_t first, last;
} CodeRange;

static bool in_ranges(uint32_t code, const CodeRange *ranges, size_t count) {
    for (size_t i = 0; i < count && code >= ranges[i].first; i++)
        if (code <= ranges[i].last)
            return true;
    return false;
}

/* Reads a character and steps past it. A byte that is not UTF-8 reads as REPLACEMENT. */
static uint32_t next_code(const char **text) {
    const uint8_t *data = (const uint8_t *)*text;
    size_t size = data[0] < 0x80 ? 1 : text_char_size(data, strnlen(*text, 4));
    uint32_t code = size == 1 ? data[0] : size ? data[0] & (0x7fU >> size) : REPLACEMENT;
    for (size_t i = 1; i < size; i++)
        code = code << 6 | (data[i] & 0x3fU);
    *text += size ? size : 1;
    return code;
}

static bool is_unsafe(uint32_t code) {
    static const CodeRange unsafe[] = {{0, 0x1f}, {0x7f, 0x9f}, {0x2028, 0x202e}, {0x2066, 0x2069}};
    return in_ranges(code, unsafe, COUNT_OF(unsafe));
}

size_t escape_unsafe_size(const char *text) {
    const char *end = text;
    return is_unsafe(next_code(&end)) ? (size_t)(end - text) : 0;
}

static void put_next(Buffer *out, const char **text) {
    const char *start = *text;
    uint32_t code = next_code(text);
    if (is_unsafe(code))
        buffer_printf(out, code < 0x80 ? "\\x%02x" : "\\u%04x", code);
    else if (code == REPLACEMENT)
        buffer_puts(out, "\xef\xbf\xbd");
    else
        buffer_append(out, start, (size_t)(*text - start));
}

void escape_terminal(Buffer *out, const char *text) {
    while (*text)
        put_next(out, &text);
}

void escape_csv(Buffer *out, const char *text) {
    const char *quote = !*text || strpbrk(text, ",\"\n;\t") ? "\"" : "";
    char first = text[strspn(text, " \t\n")];
    buffer_puts(out, quote);
    if (first && strchr("=+-@", first))
        buffer_putc(out, '\'');
    while (*text) {
        if (*text == '"')
            buffer_putc(out, '"');
        if (*text == '\n' || *text == '\t')
            buffer_putc(out, *text++);
        else
            put_next(out, &text);
    }
    buffer_puts(out, quote);
}

static const char *entity_of(char c) { return c == '<' ? "&lt;" : c == '>' ? "&gt;" : c == '&' ? "&amp;" : NULL; }

void escape_html(Buffer *out, const char *text) {
    while (*text) {
        const char *entity = *text == '"' ? "&quot;" : *text == '\'' ? "&#39;" : entity_of(*text);
        if (entity) {
            buffer_puts(out, entity);
            text++;
        } else {
            put_next(out, &text);
        }
    }
}

void escape_markdown(Buffer *out, const char *text) {
    for (; *text == ' '; text++) /* A cell would lose its indent. */
        buffer_puts(out, "&nbsp;");
    for (const char *at = text; *at;) {
        bool inside_word = *at == '_' && at > text && isalnum((uint8_t)at[-1]) && isalnum((uint8_t)at[1]);
        const char *entity = entity_of(*at);
        if (entity) {
            buffer_puts(out, entity);
            at++;
            continue;
        }
        if (strchr("\\|`*_[]~$", *at) && !inside_word)
            buffer_putc(out, '\\');
        put_next(out, &at);
    }
}

/* wcwidth() would depend on the locale. These ranges cover accents, East Asian scripts and most emoji. */
static size_t code_width(uint32_t code) {
    static const CodeRange empty[] = {{0x300, 0x36f}, {0x200b, 0x200f}, {0xfe00, 0xfe0f}};
    static const CodeRange wide[] = {{0x1100, 0x115f}, {0x2e80, 0xa4cf},   {0xac00, 0xd7a3},  {0xf900, 0xfaff},
                                     {0xff00, 0xff60}, {0x1f300, 0x1faff}, {0x20000, 0x3fffd}};
    return in_ranges(code, empty, COUNT_OF(empty)) ? 0 : in_ranges(code, wide, COUNT_OF(wide)) ? 2 : 1;
}

size_t display_width(const char *text) {
    size_t width = 0;
    while (*text)
        width += code_width(next_code(&text));
    return width;
}

size_t display_prefix(const char *text, size_t width) {
    const char *end = text;
    size_t used = 0;
    for (const char *next = text; *next && (used += code_width(next_code(&next))) <= width;)
        end = next;
    return (size_t)(end - text);
}

void display_fit(Buffer *out, const char *text, size_t width) {
    size_t left = display_width(text);
    if (left > width) {
        size_t kept = max_size(width, 3) - 3, tail = kept / 3;
        buffer_append(out, text, display_prefix(text, kept - tail));
        buffer_puts(out, "...");
        while (left > tail)
            left -= code_width(next_code(&text));
    }
    buffer_puts(out, text);
}
