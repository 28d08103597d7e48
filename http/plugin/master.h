/* master.h: the timeline of a run with a .tracetable, which only the ProfileAnalysis service of a TPU's master reads.
 */
#pragma once

#include "http/server/request.h"

#define MASTER_TAG "trace_viewer@"

/* Whether this tool of the run comes from the master. It calls nobody. */
bool master_answers(const Request *request, const RunInfo *run, const char *tag);
/* The run with its trace tables for its hosts. */
RunInfo master_hosts(const RunInfo *run);
/* Calls the master, for as long as the reply is wanted, and sends its answer unchanged. */
bool master_send(const Request *request, const RunInfo *run, Reply *reply, Error *err);
