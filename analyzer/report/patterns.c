#include "analyzer/report/patterns.h"

#include <ctype.h>
#include <stdlib.h>

#include "analyzer/base/buffer.h"
#include "analyzer/base/text.h"

/* regcomp writes each repeat out, so nested ones would take all memory. */
enum { MOST_LIST_BYTES = 4096, MOST_NESTING = 32, MOST_EXPANDED_SIZE = 8192 };

typedef struct {
    const char *next;
    Buffer out;
    size_t depth;
    size_t sizes[MOST_NESTING + 1]; /* Of each open group, with its repeats written out. */
    size_t last_size;               /* Of what a repeat would apply to; 0 if there is no such thing. */
} Translation;

static const char *class_members(int letter) {
    return letter == 'd' ? "0-9" : letter == 'w' ? "[:alnum:]_" : letter == 's' ? "[:space:]" : NULL;
}

/* These return what is wrong, or NULL. */

static const char *put_escape(Translation *at, bool in_set) {
    int letter = (uint8_t)*at->next;
    const char *members = class_members(in_set ? letter : tolower(letter));
    if (!letter || (isalnum(letter) && !members))
        return "it has an escape that is not supported";
    at->next++;
    if (members && in_set)
        buffer_puts(&at->out, members);
    else if (members)
        buffer_printf(&at->out, "[%s%s]", isupper(letter) ? "^" : "", members);
    else if (in_set)
        buffer_printf(&at->out, "[.%c.]", letter);
    else /* glibc gives \< and its like a meaning. */
        buffer_printf(&at->out, "%s%c", strchr("^$.[]|()?*+{}\\", letter) ? "\\" : "", letter);
    return NULL;
}

static const char *put_set(Translation *at) {
    const char *fault = NULL;
    buffer_putc(&at->out, '[');
    if (*at->next == '^')
        buffer_putc(&at->out, *at->next++);
    for (const char *first = at->next; !fault && *at->next && (*at->next != ']' || at->next == first);) {
        const char *class_end = text_starts(at->next, "[:") ? strstr(at->next, ":]") : NULL;
        if (class_end) {
            buffer_append(&at->out, at->next, (size_t)(class_end + 2 - at->next));
            at->next = class_end + 2;
        } else if (*at->next++ == '\\') {
            fault = put_escape(at, true);
        } else {
            buffer_append(&at->out, at->next[-1] == '[' ? "[.[.]" : at->next - 1, at->next[-1] == '[' ? 5 : 1);
        }
    }
    if (fault || !*at->next)
        return fault ? fault : "a [ is not closed";
    buffer_putc(&at->out, *at->next++);
    return NULL;
}

static const char *put_repeat(Translation *at) {
    const char *start = at->next;
    size_t copies = *at->next == '+' ? 2 : 1;
    if (*at->next == '{') {
        for (char *end; *at->next == '{' || *at->next == ','; at->next = end) {
            copies = max_size(copies, min_size(strtoul(at->next + 1, &end, 10), MOST_EXPANDED_SIZE) + 1);
            if (*end == '{')
                return "a { is not closed";
        }
        if (*at->next != '}')
            return "a { is not closed";
    }
    if (!at->last_size)
        return "a repeat has nothing to repeat (for any text, write .*)";
    buffer_append(&at->out, start, (size_t)(++at->next - start));
    at->next += *at->next == '?'; /* A lazy repeat matches the same whole names. */
    at->sizes[at->depth] += at->last_size * (copies - 1);
    at->last_size = 0;
    return NULL;
}

static const char *put_token(Translation *at) {
    char c = *at->next;
    if (strchr("*+?{", c))
        return put_repeat(at);
    at->next++;
    at->last_size = 0;
    if (c == '(') {
        if (at->depth == MOST_NESTING)
            return "its groups are nested too deeply";
        at->next += text_starts(at->next, "?:") ? 2 : 0;
        at->sizes[++at->depth] = 1;
    } else if (c == ')') {
        if (!at->depth)
            return "a ) has no (";
        at->last_size = at->sizes[at->depth--];
    } else if (c == ',' && !at->depth) {
        c = '|';
    } else if (!strchr("|^$", c)) {
        at->last_size = 1;
    }
    at->sizes[at->depth] += at->last_size;
    if (c == '\\' || c == '[')
        return c == '[' ? put_set(at) : put_escape(at, false);
    buffer_putc(&at->out, c);
    return NULL;
}

static const char *translate(Translation *at) {
    const char *fault = strlen(at->next) > MOST_LIST_BYTES ? "it is longer than the limit of 4,096 bytes" : NULL;
    buffer_puts(&at->out, "^(");
    while (!fault && *at->next)
        if (!(fault = put_token(at)) && at->sizes[at->depth] > MOST_EXPANDED_SIZE)
            fault = "with its repeats written out, it passes the limit of 8,192 terms";
    buffer_puts(&at->out, ")$");
    return fault || !at->depth ? fault : "a ( is not closed";
}

bool patterns_compile(Patterns *patterns, const char *option, const char *list, Error *err) {
    char reason[128];
    Translation translation = {.next = list};
    const char *fault = translate(&translation), *text = buffer_text(&translation.out);
    int code = translation.out.failed ? REG_ESPACE
               : fault                ? 0
                                      : regcomp(&patterns->compiled, text, REG_EXTENDED | REG_NOSUB);
    buffer_free(&translation.out);
    if (code == REG_ESPACE)
        return error_memory(err);
    if (code)
        regerror(code, &patterns->compiled, reason, sizeof reason);
    patterns->is_given = !fault && !code;
    return patterns->is_given ||
           error_set(err, ERROR_USAGE, "--%s takes regular expressions with commas between, not '%.200s': %s", option,
                     list, fault ? fault : reason);
}

bool patterns_match(const Patterns *patterns, const char *name, bool otherwise) {
    return patterns->is_given ? regexec(&patterns->compiled, name, 0, NULL, 0) == 0 : otherwise;
}

void patterns_free(Patterns *patterns) {
    if (patterns->is_given)
        regfree(&patterns->compiled);
    patterns->is_given = false;
}
