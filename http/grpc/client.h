/* client.h: one unary gRPC call, in clear text, on a connection of its own. It blocks, and is safe from any thread. */
#pragma once

#include <protobuf-c/protobuf-c.h>

#include "analyzer/base/array.h"
#include "analyzer/base/progress.h"
#include "http/grpc/status.h"

typedef struct {
    char host[256]; /* Without brackets. */
    uint16_t port;
    char text[272]; /* "host:port" */
} GrpcAddress;

/* "host:port" or "[::1]:port", perhaps after "grpc://". With a `default_port` of 0 the port is demanded. ERROR_USAGE.
 */
bool grpc_parse_address(const char *text, uint16_t default_port, GrpcAddress *address, Error *err);

typedef struct {
    const GrpcAddress *address;
    const char *method; /* "/tensorflow.ProfilerService/Profile" */
    const ProtobufCMessage *request;
    int64_t timeout_ms; /* 0 for none. Connecting has 10 s at most, and the server's greeting 20 s. */
    Progress progress;  /* Told of the reply's bytes, and of 0 ten times a second. It may cancel the call. */
    bool *is_sent;      /* Set once the request has left, for `progress` to see. Or NULL. */
} GrpcRequest;

/* Sets `*reply` to the packed message, with WIRE_SLACK bytes of room after it; the caller frees it. After a failure it
 * is empty, and `status` says why, without naming the address. */
bool grpc_call(const GrpcRequest *request, ByteArray *reply, GrpcStatus *status);
