#include "http/plugin/tools.h"

#include "analyzer/base/suggest.h"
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
    Suggestion suggestion = {.word = tag};
    for (const Tool *tool = tools; tool->tag; tool++) {
        if (text_equal(tool->tag, tag))
            return tool;
        suggestion_offer(&suggestion, tool->tag);
    }
    suggestion_fill(&suggestion, ERROR_NOT_FOUND, "tool", err);
    return NULL;
}
