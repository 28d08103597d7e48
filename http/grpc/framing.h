/* framing.h: what the client and the server share: a unary call's one message each way, its headers' encodings, and an
 * HTTP/2 session on a socket that does not block. */
#pragma once

#include <nghttp2/nghttp2.h>
#include <protobuf-c/protobuf-c.h>

#include "analyzer/base/array.h"
#include "http/grpc/status.h"

enum { GRPC_PREFIX_BYTES = 5 };

/* A message as it arrives. Memory follows what has come, not what the prefix announces. Zeroed, it is empty. */
typedef struct {
    uint8_t prefix[GRPC_PREFIX_BYTES];
    size_t prefix_size;
    ByteArray body; /* Has WIRE_SLACK bytes of room past its end, once the prefix is whole. */
} GrpcInbox;

/* Refuses a compressed message, one past the limit, and a second one. */
bool grpc_inbox_add(GrpcInbox *inbox, Bytes data, GrpcStatus *status);
bool grpc_inbox_is_whole(const GrpcInbox *inbox);

/* A message as it leaves. */
typedef struct {
    ByteArray bytes; /* With its prefix. */
    size_t sent;
} GrpcOutbox;

bool grpc_outbox_pack(GrpcOutbox *outbox, const ProtobufCMessage *message, GrpcStatus *status);
/* Copies up to `room` bytes, and returns how many. */
size_t grpc_outbox_take(GrpcOutbox *outbox, uint8_t *out, size_t room);

/* Both strings are borrowed until the header is submitted. */
nghttp2_nv grpc_header(const char *name, const char *value);
/* The value of grpc-message, to and from text. Both cut what does not fit, and end with a NUL. */
void grpc_escape(const char *text, char *out, size_t room);
void grpc_unescape(Bytes value, char *out, size_t room);
/* The value of grpc-timeout in milliseconds, rounded up; -1 if it is not one. */
int64_t grpc_parse_timeout(Bytes value);

/* Makes a connected socket ready for a session, and gives the session windows that suit large messages. */
bool grpc_link_start(nghttp2_session *session, int fd, uint32_t most_streams);
/* For the session's send callback. */
ssize_t grpc_link_send(int fd, const uint8_t *data, size_t size);
/* Hands what the socket has to the session. */
typedef enum { LINK_OPEN, LINK_CLOSED, LINK_BROKEN } LinkState;
LinkState grpc_link_receive(nghttp2_session *session, int fd);
