/* text_list.h: a list of strings that owns them. A zeroed TextList is empty.
 * Running out of memory sets `failed`, so whoever fills one checks once, at the end. */
#pragma once

#include "analyzer/base/arena.h"
#include "analyzer/base/array.h"
#include "analyzer/base/buffer.h"

typedef struct {
    ARRAY(const char *) texts;
    Arena arena;
    bool failed;
} TextList;

void text_list_add(TextList *list, const char *format, ...) PRINTF_LIKE(2);
/* Adds the buffer's text, and frees the buffer. */
void text_list_take(TextList *list, Buffer *text);
/* Appends the texts as a JSON array. */
void text_list_put_json(const TextList *list, Buffer *out);
void text_list_free(TextList *list);
