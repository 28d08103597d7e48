/* finished.h: the tools' answers that older profilers saved as JSON, for a run that has no trace to compute them from.
 */
#pragma once

#include "analyzer/base/text_list.h"
#include "analyzer/ingest/discover.h"
#include "http/server/reply.h"

void finished_list_tools(const RunInfo *run, TextList *tags);
/* The run with the tool's results for its hosts; for an empty tag, the first tool's. */
RunInfo finished_hosts(const RunInfo *run, const char *tag);
/* `host` is NULL for all of them, which takes a result that covers all: such results cannot be combined. */
const HostFile *finished_find(const RunInfo *run, const char *tag, const char *host, Error *err);
/* The file's JSON, inflated if need be. */
bool finished_send(const HostFile *result, Reply *reply, Error *err);
