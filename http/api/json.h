/* json.h: values as the pages' API writes them. */
#pragma once

#include <sqlite3.h>

#include "analyzer/base/buffer.h"
#include "analyzer/base/text_list.h"

/* As a string if a double cannot hold it. */
void json_integer(Buffer *out, int64_t value);
/* Infinity and NaN are null. */
void json_real(Buffer *out, double value);
/* `before`, then the list. */
void json_texts(Buffer *out, const char *before, const TextList *list);
/* `before`, then the value. */
void json_put_integer(Buffer *out, const char *before, int64_t value);
void json_put_text(Buffer *out, const char *before, const char *text);
/* The columns of a row, with commas between: as the members of an object, or without their names. */
void json_row(Buffer *out, sqlite3_stmt *row, bool with_names);
