#include "analyzer/report/patterns.h"

#include <ctype.h>
#include <stdlib.h>

#include "analyzer/base/buffer.h"
#include "analyzer/base/text.h"

/* regcomp writes each repeat out and copies what follows an anchor, and takes exponential time over a repeat of what
 * may be empty. Each term but a plain character costs it about the square of their number. */
enum { MOST_LIST_BYTES = 4096, MOST_NESTING = 32, MOST_REPEATS = 256, MOST_TERMS = 8192, MOST_ANCHORS = 8 };

/* Counted with repeats written out. */
typedef struct {
    size_t terms, repeats, anchors;
} Size;

typedef struct {
    Size size;
    size_t solid_terms; /* Those of the present alternative that cannot be empty. */
    bool may_be_empty;  /* In an earlier alternative. */
} Group;

typedef struct {
    const char *next;
    Buffer out;
    size_t depth;
    Group groups[MOST_NESTING + 1];
    Size last; /* What a repeat would apply to. It has no terms if there is no such thing. */
    bool last_is_solid;
} Translation;

static void add_size(Size *sum, Size added, size_t copies) {
    *sum = (Size){sum->terms + added.terms * copies, sum->repeats + added.repeats * copies,
                  sum->anchors + added.anchors * copies};
}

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
    size_t least = *start == '+', most = least + 1;
    if (*start == '{') {
        char *end;
        least = most = min_size(strtoul(start + 1, &end, 10), MOST_TERMS + 1);
        if (*end == ',')
            most = max_size(least + 1, min_size(strtoul(end + 1, &end, 10), MOST_TERMS + 1));
        if (*end != '}')
            return "a { is not closed";
        at->next = end;
    }
    if (!at->last.terms)
        return "a repeat has nothing to repeat (for any text, write .*)";
    if (!at->last_is_solid && *start != '?')
        return "it repeats a group that may be empty";
    buffer_append(&at->out, start, (size_t)(++at->next - start));
    at->next += *at->next == '?'; /* A lazy repeat matches the same whole names. */
    Group *group = &at->groups[at->depth];
    add_size(&group->size, at->last, most ? most - 1 : 0);
    group->size.repeats += most - least;
    group->solid_terms -= at->last_is_solid && !least;
    at->last = (Size){0};
    return NULL;
}

static const char *put_token(Translation *at) {
    char c = *at->next;
    if (strchr("*+?{", c))
        return put_repeat(at);
    at->next++;
    at->last = (Size){0};
    at->last_is_solid = false;
    Group *group = &at->groups[at->depth];
    if (c == '(') {
        if (at->depth == MOST_NESTING)
            return "its groups are nested too deeply";
        at->next += text_starts(at->next, "?:") ? 2 : 0;
        at->groups[++at->depth] = (Group){.size.terms = 1};
    } else if (c == ')') {
        if (!at->depth)
            return "a ) has no (";
        at->last = group->size;
        at->last_is_solid = group->solid_terms && !group->may_be_empty;
        at->last.repeats += !at->last_is_solid;
        group = &at->groups[--at->depth];
    } else if (c == '|' || (c == ',' && !at->depth)) {
        c = '|';
        group->may_be_empty |= !group->solid_terms;
        group->solid_terms = 0;
    } else if (c == '^' || c == '$') {
        /* At the ends of a pattern they change nothing. */
        if (!at->depth && (c == '^' ? !group->solid_terms : strchr(",|", *at->next) != NULL))
            return NULL;
        group->size.anchors++;
    } else {
        at->last.terms = 1;
        at->last_is_solid = true;
    }
    add_size(&group->size, at->last, 1);
    group->solid_terms += at->last_is_solid;
    if (c == '\\' || c == '[')
        return c == '[' ? put_set(at) : put_escape(at, false);
    buffer_putc(&at->out, c);
    return NULL;
}

static const char *check_size(Size size) {
    return size.terms > MOST_TERMS || size.repeats > MOST_REPEATS || size.anchors > MOST_ANCHORS
               ? "with its repeats written out, it passes a limit: 8,192 terms, 256 that are optional, or 8 inner "
                 "anchors"
               : NULL;
}

static const char *translate(Translation *at) {
    const char *fault = strlen(at->next) > MOST_LIST_BYTES ? "it is longer than the limit of 4,096 bytes" : NULL;
    buffer_puts(&at->out, "^(");
    while (!fault && *at->next)
        if (!(fault = put_token(at)))
            fault = check_size(at->groups[at->depth].size);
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
