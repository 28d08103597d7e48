#include "analyzer/base/text_list.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

static void add_copy(TextList *list, const char *text) {
    Error ignored;
    const char *copy = text ? arena_copy(&list->arena, text) : NULL;
    if (!copy || !array_push(&list->texts, copy, &ignored))
        list->failed = true;
}

void text_list_add(TextList *list, const char *format, ...) {
    char *text;
    va_list args;
    va_start(args, format);
    if (vasprintf(&text, format, args) < 0)
        text = NULL;
    va_end(args);
    add_copy(list, text);
    free(text);
}

void text_list_take(TextList *list, Buffer *text) {
    const char *contents = buffer_text(text);
    add_copy(list, text->failed ? NULL : contents);
    buffer_free(text);
}

void text_list_put_json(const TextList *list, Buffer *out) {
    buffer_putc(out, '[');
    for (size_t i = 0; i < list->texts.count; i++) {
        buffer_puts(out, i ? "," : "");
        buffer_json_string(out, list->texts.items[i]);
    }
    buffer_putc(out, ']');
}

void text_list_free(TextList *list) {
    array_free(&list->texts);
    arena_free(&list->arena);
    list->failed = false;
}
