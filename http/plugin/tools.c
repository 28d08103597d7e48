#include "http/plugin/tools.h"

#include "analyzer/base/text.h"

static bool always(const TraceInfo *info) {
    (void)info;
    return true;
}

const Tool tools[] = {
    {"trace_viewer@", trace_streaming_answer, always},
    {"trace_viewer", trace_whole_answer, NULL},
    {0},
};

const Tool *tools_find(const char *tag, Error *err) {
    for (const Tool *tool = tools; tool->tag; tool++)
        if (text_equal(tool->tag, tag))
            return tool;
    Buffer known = {0};
    for (const Tool *tool = tools; tool->tag; tool++)
        buffer_printf(&known, "%s%s", tool == tools ? "" : ", ", tool->tag);
    error_fill(err, ERROR_NOT_FOUND, -1, "no tool is named '%.100s'; the tools are %s", tag, buffer_text(&known));
    buffer_free(&known);
    return NULL;
}
