/* api.h: the routes of our own pages. */
#pragma once

#include "http/server/request.h"

/* {"runs": [{"name", "hosts": [NAME], "size_bytes", "note"}]}, newest first. Reads no trace. */
Handler api_runs;
