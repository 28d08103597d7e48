#include "http/api/json.h"

#include <math.h>

void json_integer(Buffer *out, int64_t value) {
    const int64_t limit = (int64_t)1 << 53;
    bool is_quoted = value >= limit || value <= -limit;
    buffer_append(out, "\"", is_quoted);
    buffer_int(out, value);
    buffer_append(out, "\"", is_quoted);
}

void json_real(Buffer *out, double value) {
    if (isfinite(value))
        buffer_double(out, value);
    else
        buffer_puts(out, "null");
}

void json_texts(Buffer *out, const char *before, const TextList *list) {
    buffer_puts(out, before);
    text_list_put_json(list, out);
}

void json_put_integer(Buffer *out, const char *before, int64_t value) {
    buffer_puts(out, before);
    json_integer(out, value);
}

void json_put_text(Buffer *out, const char *before, const char *text) {
    buffer_puts(out, before);
    buffer_json_string(out, text);
}

static void write_column(Buffer *out, sqlite3_stmt *row, int column) {
    int type = sqlite3_column_type(row, column);
    const char *text = type == SQLITE_TEXT ? (const char *)sqlite3_column_text(row, column) : NULL;
    if (text)
        buffer_json_string(out, text);
    else if (type == SQLITE_INTEGER)
        json_integer(out, sqlite3_column_int64(row, column));
    else
        json_real(out, type == SQLITE_FLOAT ? sqlite3_column_double(row, column) : (double)NAN);
}

void json_row(Buffer *out, sqlite3_stmt *row, bool with_names) {
    for (int column = 0; column < sqlite3_column_count(row); column++) {
        buffer_puts(out, column ? "," : "");
        if (with_names)
            buffer_printf(out, "\"%s\":", sqlite3_column_name(row, column));
        write_column(out, row, column);
    }
}
