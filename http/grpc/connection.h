/* connection.h: one client's connection to a GrpcServer, from its first byte to its last. */
#pragma once

#include "http/grpc/server.h"

typedef struct {
    const GrpcMethod *methods;
    void *context;
    int stop_fd; /* Becomes readable, for good, when the server stops. */
} GrpcService;

/* Returns when the connection has ended and so have its handlers. It leaves `fd` shut down, for the caller to close. */
void grpc_serve_connection(const GrpcService *service, int fd);
