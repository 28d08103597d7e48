#include "http/plugin/kernel_metadata.h"

#include "analyzer/base/text.h"

/* The size of the JSON object at the start of `text`, or 0 if it does not end. */
static size_t object_size(const char *text) {
    bool in_string = false;
    for (size_t at = 0, depth = 0; text[at]; at++) {
        if (in_string && text[at] == '\\' && text[at + 1])
            at++;
        else if (text[at] == '"')
            in_string = !in_string;
        else if (!in_string && text[at] == '{')
            depth++;
        else if (!in_string && text[at] == '}' && --depth == 0)
            return at + 1;
    }
    return 0;
}

void kernel_metadata_write(Buffer *out, IndexDb *db, const char *expression) {
    /* The value is JSON, or a string that holds JSON. */
    static const char sql[] = "SELECT json(json_extract(?, '$.xprof_metadata'))";
    const char *attribute =
        text_contains(expression, "xprof_metadata") ? strstr(expression, "kernel_metadata={") : NULL;
    const char *object = attribute ? strchr(attribute, '{') : NULL;
    sqlite3_stmt *statement = NULL;
    bool found = object && sqlite3_prepare_v2(db->sqlite, sql, -1, &statement, NULL) == SQLITE_OK &&
                 sqlite3_bind_text(statement, 1, object, (int)object_size(object), SQLITE_STATIC) == SQLITE_OK &&
                 sqlite3_step(statement) == SQLITE_ROW;
    const char *text = found ? (const char *)sqlite3_column_text(statement, 0) : NULL;
    buffer_json_string(out, text ? text : "");
    sqlite3_finalize(statement);
}
