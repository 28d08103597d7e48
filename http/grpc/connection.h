/* connection.h: one client's connection to a GrpcServer, from its first byte to its last. */
#pragma once

#include <stdatomic.h>

#include "http/grpc/server.h"

typedef struct {
    const GrpcMethod *methods;
    void *context;
    int stop_fd;                      /* Becomes readable, for good, when the server stops. */
    atomic_bool is_crowded;           /* A client is waiting for a place. */
    atomic_uint_least64_t held_bytes; /* By all calls. */
} GrpcService;

/* Returns when the connection has ended and so have its handlers. It leaves `fd` shut down, for the caller to close. */
void grpc_serve_connection(GrpcService *service, int fd);
