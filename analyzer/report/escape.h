/* escape.h: keeps a name from a trace from acting as anything but text, wherever it is shown.
 * Each function appends valid UTF-8 in which control codes and direction overrides are spelled out, as \x1b or \u202e.
 */
#pragma once

#include "analyzer/base/buffer.h"

void escape_terminal(Buffer *out, const char *text);
/* A field, quoted where needed. Tabs and line breaks stay; what a spreadsheet would run gets a leading apostrophe. */
void escape_csv(Buffer *out, const char *text);
void escape_markdown(Buffer *out, const char *text);
void escape_html(Buffer *out, const char *text);
/* The bytes of the first character of `text` if it is one that they spell out, else 0. */
size_t escape_unsafe_size(const char *text);

/* These take the output of escape_terminal. */
size_t display_width(const char *text);
/* Appends at most `width` columns of `text`, with "..." in place of its middle if it is wider. */
void display_fit(Buffer *out, const char *text, size_t width);
/* How many bytes of `text` fit in `width` columns. */
size_t display_prefix(const char *text, size_t width);
