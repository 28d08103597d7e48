/* server.h: serves unary gRPC methods in clear text. Each connection has a thread, and so has each call, which may
 * block for as long as it is wanted. Those threads take no signals. */
#pragma once

#include <protobuf-c/protobuf-c.h>

#include "http/grpc/status.h"
#include "http/server/listener.h"

enum { GRPC_MOST_CONNECTIONS = 64, GRPC_MOST_CALLS = 16 /* On one connection. */ };

typedef struct GrpcServer GrpcServer;
typedef struct GrpcCall GrpcCall;

typedef struct {
    const char *path; /* "/tensorflow.ProfilerService/Profile"; NULL ends a list. */
    const ProtobufCMessageDescriptor *request;
    /* It must call grpc_answer or grpc_refuse, unless the call is no longer wanted. */
    void (*handle)(void *context, const ProtobufCMessage *request, GrpcCall *call);
} GrpcMethod;

/* It listens once this returns. Port 0 picks a free one. Borrows `methods` and `context`. */
GrpcServer *grpc_server_start(const char *host, uint16_t port, const GrpcMethod *methods, void *context, Error *err);
/* Cuts every connection, and waits for the handlers. Takes NULL too. */
void grpc_server_stop(GrpcServer *server);
/* For the child of a fork, which has none of its threads: closes its copy of the port. Takes NULL too. */
void grpc_server_disown(GrpcServer *server);
const Address *grpc_server_address(const GrpcServer *server);

/* False once the client has left or cancelled, its deadline has passed, or the server stops. Safe from any thread. */
bool grpc_is_wanted(const GrpcCall *call);
/* Counts bytes against the 4 GiB that all of the server's calls may hold, until this one is over; or refuses the call.
 * The request and the packed reply are counted already. A call's first 256 KiB are free. */
bool grpc_hold(GrpcCall *call, size_t bytes);
/* The reply is packed at once, and leaves when the handler returns. One past the limit becomes a refusal. */
void grpc_answer(GrpcCall *call, const ProtobufCMessage *reply);
#define grpc_refuse(call, code, ...) grpc_status_fill(grpc_call_status(call), code, GRPC_BY_SERVER, __VA_ARGS__)
GrpcStatus *grpc_call_status(GrpcCall *call);
