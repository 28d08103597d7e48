/* status.h: how a gRPC call ended. */
#pragma once

#include "analyzer/base/error.h"

enum { GRPC_MOST_MESSAGE_BYTES = 1 << 30 };

typedef enum {
    GRPC_OK,
    GRPC_CANCELLED,
    GRPC_UNKNOWN,
    GRPC_INVALID_ARGUMENT,
    GRPC_DEADLINE_EXCEEDED,
    GRPC_NOT_FOUND,
    GRPC_ALREADY_EXISTS,
    GRPC_PERMISSION_DENIED,
    GRPC_RESOURCE_EXHAUSTED,
    GRPC_FAILED_PRECONDITION,
    GRPC_ABORTED,
    GRPC_OUT_OF_RANGE,
    GRPC_UNIMPLEMENTED,
    GRPC_INTERNAL,
    GRPC_UNAVAILABLE,
    GRPC_DATA_LOSS,
    GRPC_UNAUTHENTICATED,
} GrpcCode;

/* Who says so. */
typedef enum {
    GRPC_BY_SERVER,
    GRPC_NOT_CONNECTED, /* Nothing listens there, or the name is unknown. */
    GRPC_NOT_GRPC,      /* Something else listens there. */
    GRPC_CUT,           /* The connection ended during the call. */
    GRPC_BY_US,         /* The deadline, a cancellation, a limit, or a reply that cannot be read. */
} GrpcOrigin;

typedef struct {
    GrpcCode code;
    GrpcOrigin origin;
    char message[768]; /* A server's may hold any byte but NUL. */
} GrpcStatus;

/* "UNAVAILABLE" */
const char *grpc_code_name(GrpcCode code);

void grpc_status_fill(GrpcStatus *status, GrpcCode code, GrpcOrigin origin, const char *format, ...) PRINTF_LIKE(4);
/* Yields false, as error_set does. */
#define grpc_fail(status, code, origin, ...) (grpc_status_fill(status, code, origin, __VA_ARGS__), error_false())
