/* json.h: values as the pages' API writes them. */
#pragma once

#include "analyzer/base/buffer.h"
#include "analyzer/base/text_list.h"

/* As a string if a double cannot hold it. */
void json_integer(Buffer *out, int64_t value);
/* Infinity and NaN are null. */
void json_real(Buffer *out, double value);
/* `before`, then the list. */
void json_texts(Buffer *out, const char *before, const TextList *list);
