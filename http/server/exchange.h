/* exchange.h: runs a route's handler and turns what it writes into a streamed response, or sends a kept answer. */
#pragma once

#include <microhttpd.h>

#include "http/server/routes.h"

/* Waits for the first piece of the answer, so that an early failure can still choose the status. */
struct MHD_Response *exchange_start(const Site *site, struct MHD_Connection *connection, const char *path,
                                    const Route *route, Error *err);
