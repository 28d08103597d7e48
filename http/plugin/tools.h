/* tools.h: the tools that the `data` route answers. */
#pragma once

#include "http/plugin/selection.h"

/* As a Handler, once the run and its hosts are known. */
typedef bool ToolAnswer(const Request *request, const Selection *selection, Reply *reply, Error *err);

typedef struct {
    const char *tag;
    ToolAnswer *answer;
    /* Whether `run_tools` offers it, judged by the run's first readable host. NULL for never. */
    bool (*is_listed)(const TraceInfo *info);
} Tool;

/* In the order of `run_tools`; then one whose tag is NULL. */
extern const Tool tools[];

/* ERROR_NOT_FOUND names the tools. */
const Tool *tools_find(const char *tag, Error *err);

ToolAnswer trace_streaming_answer, trace_whole_answer;
