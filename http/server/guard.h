/* guard.h: which requests the server answers at all.
 * The Host check stops a web page that points its own name at this machine. The token stops other machines. */
#pragma once

#include <microhttpd.h>

#include "http/server/listener.h"

enum { GUARD_URL_BYTES = 128 << 10, GUARD_HEADER_BYTES = 64 << 10, GUARD_TOKEN_BYTES = 256 };

typedef struct {
    const char *const *allowed_hosts; /* Ends with NULL. */
    const char *bound_name;           /* As the user gave it. */
    Address bound;
    char machine_name[256];            /* "" on loopback. */
    char token[GUARD_TOKEN_BYTES + 1]; /* "" if none is demanded. */
    bool made_token;                   /* Nobody knows it yet, so the URL must tell it. */
    char cookie_name[32];
} Guard;

/* Borrows the strings. Demands `token` on any address. If that is NULL, it makes one for an address beyond loopback,
 * unless `no_auth`. */
bool guard_init(Guard *guard, const char *bound_name, const Address *bound, const char *const *allowed_hosts,
                const char *token, bool no_auth, Error *err);

/* What a route does. One that starts work takes a single method, and never from another site's page. */
typedef enum { GUARD_READS, GUARD_ACTS_ON_POST, GUARD_ACTS_ON_GET } GuardedRoute;

/* The value of the header Allow. */
const char *guard_methods(GuardedRoute route);
/* MHD_HTTP_OK, or the status of the refusal that `err` explains. `url` is as sent, with its query. */
unsigned guard_check(const Guard *guard, struct MHD_Connection *connection, const char *method, const char *url,
                     GuardedRoute route, Error *err);
/* If the URL carried the token, makes the browser send it with the requests that follow. */
bool guard_set_cookie(const Guard *guard, struct MHD_Connection *connection, struct MHD_Response *response);
