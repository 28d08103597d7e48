/* listener.h: the listening socket, and the addresses of sockets. */
#pragma once

#include <netinet/in.h>

#include "analyzer/base/error.h"

enum { LISTENER_PORT_TRIES = 100 };

typedef struct {
    char text[INET6_ADDRSTRLEN]; /* Numeric and without brackets. IPv4 within IPv6 is written as IPv4. */
    uint16_t port;
    bool is_loopback;
    bool is_wildcard; /* Stands for every address of the machine. */
} Address;

/* Binds `host`, a name or an address, and listens. Port 0 picks a free one. With `may_move`, a busy port gives way
 * to the next, up to LISTENER_PORT_TRIES in all. Returns the socket, or -1. */
int listener_open(const char *host, uint16_t port, bool may_move, Address *bound, Error *err);

/* This machine's end of a socket. */
bool listener_local_address(int fd, Address *address, Error *err);
/* Whether `text` is a numeric loopback address. */
bool listener_is_loopback(const char *text);
