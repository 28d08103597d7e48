/* server.h: the HTTP server. Each connection has a thread, so a request that waits for an index holds up no other. */
#pragma once

#include "http/server/listener.h"
#include "http/server/site.h"

typedef struct Server Server;

/* The server borrows what these point to. */
typedef struct {
    SiteSettings settings;
    Cache *cache;
    const char *host;
    uint16_t port;
    bool port_may_move; /* A busy port gives way to the next. */
    const char *path_prefix;
    const char *const *allowed_hosts; /* Ends with NULL. */
    const char *token;                /* Demanded on any address, and never shown. Or NULL. */
    bool no_auth;
    int32_t analysis_port;             /* Of the ProfileAnalysis service, or -1 for none. */
    void (*warn)(const char *message); /* Called from any thread. */
} ServerOptions;

/* It listens once this returns. */
Server *server_start(const ServerOptions *options, Error *err);
/* Cancels builds, breaks off answers, and waits for their threads. */
void server_stop(Server *server);

const Address *server_address(const Server *server);
/* NULL if that service is off. */
const Address *server_analysis_address(const Server *server);
/* This machine's name if the server answers to it, else "". */
const char *server_machine_name(const Server *server);
bool server_has_token(const Server *server);
/* Appends the page's URL, as a client that knows the server by the name `host` would write it. A token that the server
 * made is part of it. */
void server_url(const Server *server, const char *host, Buffer *out);
