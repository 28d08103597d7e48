/* exchange.h: runs a route's handler and turns what it writes into a streamed response. */
#pragma once

#include <microhttpd.h>

#include "http/server/request.h"

/* What all requests share. */
typedef struct {
    const char *logdir;
    Cache *cache;
    atomic_bool stopping;
    /* Told of failures that come too late for the client to hear their reason. */
    void (*warn)(const char *message);
} Site;

/* Waits for the first piece of the answer, so that an early failure can still choose the status. */
struct MHD_Response *exchange_start(const Site *site, struct MHD_Connection *connection, Handler *handler, Error *err);
