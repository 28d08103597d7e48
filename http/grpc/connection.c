/* Only the connection's thread touches the session. A handler's thread owns its call's reply and status until it sets
 * `is_done`, and then wakes the connection. */
#include "http/grpc/connection.h"

#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <unistd.h>

#include "analyzer/base/clock.h"
#include "analyzer/base/text.h"
#include "analyzer/base/unpack.h"
#include "http/grpc/framing.h"

/* A connection on which no call moves and no handler works gives its place up, and sooner if a client waits for one.
 * Pings do not count. gRPC clients reconnect by themselves. */
enum { TICK_MS = 100, CROWDED_MS = 1000, STALLED_MS = 10000, IDLE_MS = 5 * 60000 };
enum { FREE_BYTES = 256 << 10, MOST_HELD_GIB = 4, MOST_FIELD_BYTES = 8 << 20 };

typedef struct {
    GrpcService *service;
    int fd, wake_fd;
    nghttp2_session *session;
    GrpcCall *calls;
    size_t call_count; /* Those whose stream has closed count until their handler returns. */
    bool has_greeted;
    int64_t moved_ms; /* When a call last did. */
} Connection;

struct GrpcCall {
    GrpcCall *next;
    Connection *connection;
    int32_t stream;
    const GrpcMethod *method;
    char path[128];
    bool is_post, is_grpc;
    int64_t deadline_ms;
    GrpcInbox inbox;
    size_t held_bytes;

    pthread_t thread;
    bool is_running, has_responded, is_closed;
    atomic_bool is_done, is_abandoned;
    GrpcOutbox outbox;
    GrpcStatus status;
};

/* ---- For handlers ---- */

bool grpc_is_wanted(const GrpcCall *call) { return !call->is_abandoned && clock_steady_ms() < call->deadline_ms; }
GrpcStatus *grpc_call_status(GrpcCall *call) { return &call->status; }

static size_t counted(size_t held_bytes) { return held_bytes - min_size(held_bytes, FREE_BYTES); }

bool grpc_hold(GrpcCall *call, size_t bytes) {
    GrpcService *service = call->connection->service;
    size_t added = counted(call->held_bytes + bytes) - counted(call->held_bytes);
    if (added && atomic_fetch_add(&service->held_bytes, added) + added > (uint64_t)MOST_HELD_GIB << 30) {
        service->held_bytes -= added;
        return grpc_fail(&call->status, GRPC_RESOURCE_EXHAUSTED, GRPC_BY_SERVER,
                         "the calls in progress hold the %d GiB that they may; try again later", MOST_HELD_GIB);
    }
    call->held_bytes += bytes;
    return true;
}

void grpc_answer(GrpcCall *call, const ProtobufCMessage *reply) {
    if (grpc_hold(call, min_size(protobuf_c_message_get_packed_size(reply), GRPC_MOST_MESSAGE_BYTES)) &&
        grpc_outbox_pack(&call->outbox, reply, &call->status))
        call->status = (GrpcStatus){0};
}

static void *run_handler(void *context) {
    GrpcCall *call = context;
    Arena arena = {0};
    Error err;
    Bytes packed = {call->inbox.body.items, call->inbox.body.count};
    const ProtobufCMessage *request =
        unpack_message_within(&arena, call->method->request, packed, packed.size + MOST_FIELD_BYTES, &err);
    array_free(&call->inbox.body);
    if (request) {
        grpc_refuse(call, GRPC_CANCELLED, "the call was given up");
        call->method->handle(call->connection->service->context, request, call);
    } else {
        grpc_refuse(call, err.kind == ERROR_MALFORMED ? GRPC_INVALID_ARGUMENT : GRPC_RESOURCE_EXHAUSTED,
                    "the request cannot be read: %.600s", err.message);
    }
    arena_free(&arena);
    int wake_fd = call->connection->wake_fd;
    call->is_done = true;
    eventfd_write(wake_fd, 1);
    return NULL;
}

/* ---- Responding ---- */

static ssize_t on_body(nghttp2_session *session, int32_t stream, uint8_t *out, size_t room, uint32_t *flags,
                       nghttp2_data_source *source, void *context) {
    GrpcOutbox *outbox = &((GrpcCall *)source->ptr)->outbox;
    size_t size = grpc_outbox_take(outbox, out, room);
    nghttp2_nv trailer = grpc_header("grpc-status", "0");
    ((Connection *)context)->moved_ms = clock_steady_ms();
    if (outbox->sent < outbox->bytes.count)
        return (ssize_t)size;
    *flags |= NGHTTP2_DATA_FLAG_EOF | NGHTTP2_DATA_FLAG_NO_END_STREAM;
    return nghttp2_submit_trailer(session, stream, &trailer, 1) == 0 ? (ssize_t)size : NGHTTP2_ERR_CALLBACK_FAILURE;
}

/* A failure is one block of headers, with the status in it. */
static bool respond(GrpcCall *call, const GrpcStatus *status) {
    char code[8], message[3 * sizeof status->message];
    if (call->has_responded || call->is_closed)
        return true;
    call->has_responded = true;
    snprintf(code, sizeof code, "%d", status->code);
    grpc_escape(status->message, message, sizeof message);
    const nghttp2_nv headers[] = {grpc_header(":status", !call->is_post   ? "405"
                                                         : !call->is_grpc ? "415"
                                                                          : "200"),
                                  grpc_header("content-type", "application/grpc"), grpc_header("grpc-status", code),
                                  grpc_header("grpc-message", message)};
    nghttp2_data_provider body = {.source.ptr = call, .read_callback = on_body};
    return nghttp2_submit_response(call->connection->session, call->stream, headers,
                                   status->code ? COUNT_OF(headers) : 2, status->code ? NULL : &body) == 0;
}

static bool check_headers(GrpcCall *call) {
    if (!call->is_post || !call->is_grpc)
        grpc_refuse(call, GRPC_INVALID_ARGUMENT, "this port takes only gRPC calls");
    else if (!call->method)
        grpc_refuse(call, GRPC_UNIMPLEMENTED, "this server has no method %s", call->path);
    return !call->status.code || respond(call, &call->status);
}

static bool start_handler(GrpcCall *call) {
    if (!grpc_inbox_is_whole(&call->inbox))
        grpc_refuse(call, GRPC_INTERNAL, "the request has no whole message");
    else if (!(call->is_running = pthread_create(&call->thread, NULL, run_handler, call) == 0))
        grpc_refuse(call, GRPC_RESOURCE_EXHAUSTED, "the server cannot start a thread for the call");
    return call->is_running || respond(call, &call->status);
}

/* ---- The session's callbacks ---- */

static ssize_t on_send(nghttp2_session *session, const uint8_t *data, size_t size, int flags, void *context) {
    (void)session, (void)flags;
    return grpc_link_send(((Connection *)context)->fd, data, size);
}

static int on_begin(nghttp2_session *session, const nghttp2_frame *frame, void *context) {
    Connection *connection = context;
    if (frame->hd.type != NGHTTP2_HEADERS || frame->headers.cat != NGHTTP2_HCAT_REQUEST)
        return 0;
    GrpcCall *call = connection->call_count < 2 * GRPC_MOST_CALLS ? calloc(1, sizeof *call) : NULL;
    if (!call)
        return nghttp2_submit_rst_stream(session, NGHTTP2_FLAG_NONE, frame->hd.stream_id, NGHTTP2_REFUSED_STREAM) == 0
                   ? NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE
                   : NGHTTP2_ERR_CALLBACK_FAILURE;
    call->next = connection->calls;
    call->connection = connection;
    call->stream = frame->hd.stream_id;
    call->deadline_ms = INT64_MAX;
    connection->calls = call;
    connection->call_count++;
    connection->moved_ms = clock_steady_ms();
    return nghttp2_session_set_stream_user_data(session, call->stream, call);
}

/* The call that is still being received on a stream, or NULL. */
static GrpcCall *incoming(nghttp2_session *session, int32_t stream) {
    GrpcCall *call = nghttp2_session_get_stream_user_data(session, stream);
    return call && !call->is_running && !call->has_responded ? call : NULL;
}

static int on_header(nghttp2_session *session, const nghttp2_frame *frame, const uint8_t *name_data, size_t name_size,
                     const uint8_t *value_data, size_t value_size, uint8_t flags, void *context) {
    const Connection *connection = context;
    GrpcCall *call = incoming(session, frame->hd.stream_id);
    Bytes name = {name_data, name_size}, value = {value_data, value_size};
    const char *text = (const char *)value_data; /* nghttp2 ends a value with a NUL. */
    (void)flags;
    if (!call)
        return 0;
    if (text_is(name, ":method"))
        call->is_post = text_is(value, "POST");
    if (text_is(name, "content-type"))
        call->is_grpc = text_starts(text, "application/grpc");
    if (text_is(name, "grpc-timeout") && grpc_parse_timeout(value) >= 0)
        call->deadline_ms = clock_steady_ms() + grpc_parse_timeout(value);
    if (text_is(name, ":path")) {
        snprintf(call->path, sizeof call->path, "%s", text);
        for (const GrpcMethod *method = connection->service->methods; method->path; method++)
            call->method = text_is(value, method->path) ? method : call->method;
    }
    return 0;
}

static int on_data(nghttp2_session *session, uint8_t flags, int32_t stream, const uint8_t *data, size_t size,
                   void *context) {
    GrpcCall *call = incoming(session, stream);
    (void)flags;
    if (!call)
        return 0;
    ((Connection *)context)->moved_ms = clock_steady_ms();
    bool is_taken = grpc_hold(call, size) && grpc_inbox_add(&call->inbox, (Bytes){data, size}, &call->status);
    return is_taken || respond(call, &call->status) ? 0 : NGHTTP2_ERR_CALLBACK_FAILURE;
}

static int on_frame(nghttp2_session *session, const nghttp2_frame *frame, void *context) {
    GrpcCall *call = incoming(session, frame->hd.stream_id);
    ((Connection *)context)->has_greeted = true;
    if (!call || (frame->hd.type != NGHTTP2_HEADERS && frame->hd.type != NGHTTP2_DATA))
        return 0;
    bool ok = frame->hd.type != NGHTTP2_HEADERS || check_headers(call);
    if (ok && frame->hd.flags & NGHTTP2_FLAG_END_STREAM && !call->has_responded)
        ok = start_handler(call);
    return ok ? 0 : NGHTTP2_ERR_CALLBACK_FAILURE;
}

/* After an early refusal, this tells the client to stop sending. */
static int on_frame_sent(nghttp2_session *session, const nghttp2_frame *frame, void *context) {
    (void)context;
    if (frame->hd.type != NGHTTP2_HEADERS || !(frame->hd.flags & NGHTTP2_FLAG_END_STREAM) ||
        nghttp2_session_get_stream_remote_close(session, frame->hd.stream_id) != 0)
        return 0;
    return nghttp2_submit_rst_stream(session, NGHTTP2_FLAG_NONE, frame->hd.stream_id, NGHTTP2_NO_ERROR);
}

static int on_close(nghttp2_session *session, int32_t stream, uint32_t code, void *context) {
    GrpcCall *call = nghttp2_session_get_stream_user_data(session, stream);
    (void)code, (void)context;
    if (call) {
        call->is_closed = true;
        call->is_abandoned = true;
    }
    return 0;
}

/* ---- The connection ---- */

static bool open_session(Connection *connection) {
    nghttp2_session_callbacks *callbacks;
    if (nghttp2_session_callbacks_new(&callbacks) != 0)
        return false;
    nghttp2_session_callbacks_set_send_callback(callbacks, on_send);
    nghttp2_session_callbacks_set_on_begin_headers_callback(callbacks, on_begin);
    nghttp2_session_callbacks_set_on_header_callback(callbacks, on_header);
    nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, on_data);
    nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, on_frame);
    nghttp2_session_callbacks_set_on_frame_send_callback(callbacks, on_frame_sent);
    nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, on_close);
    bool ok = nghttp2_session_server_new(&connection->session, callbacks, connection) == 0;
    nghttp2_session_callbacks_del(callbacks);
    return ok && grpc_link_start(connection->session, connection->fd, GRPC_MOST_CALLS);
}

static void drop_call(Connection *connection, GrpcCall **link) {
    GrpcCall *call = *link;
    if (call->is_running)
        pthread_join(call->thread, NULL);
    *link = call->next;
    connection->call_count--;
    connection->service->held_bytes -= counted(call->held_bytes);
    array_free(&call->inbox.body);
    array_free(&call->outbox.bytes);
    free(call);
}

/* Responds to the calls that are done or late, and frees those that are over. */
static bool tend_calls(Connection *connection) {
    static const GrpcStatus late = {GRPC_DEADLINE_EXCEEDED, GRPC_BY_SERVER, "the deadline has passed"};
    for (GrpcCall **link = &connection->calls, *call; (call = *link);) {
        bool is_done = call->is_done, is_late = clock_steady_ms() >= call->deadline_ms;
        if (call->is_running && !(is_done && call->has_responded))
            connection->moved_ms = clock_steady_ms();
        if ((is_done || is_late) && !respond(call, is_late ? &late : &call->status))
            return false;
        if (call->is_closed && (is_done || !call->is_running))
            drop_call(connection, link);
        else
            link = &call->next;
    }
    return true;
}

static bool has_outstayed(const Connection *connection) {
    bool is_crowded = connection->service->is_crowded;
    int64_t patience_ms = is_crowded && !connection->calls         ? CROWDED_MS
                          : is_crowded || !connection->has_greeted ? STALLED_MS
                                                                   : IDLE_MS;
    return clock_steady_ms() - connection->moved_ms >= patience_ms;
}

static void pump(Connection *connection) {
    nghttp2_session *session = connection->session;
    connection->moved_ms = clock_steady_ms();
    while (tend_calls(connection) && nghttp2_session_send(session) == 0) {
        bool wants_write = nghttp2_session_want_write(session);
        struct pollfd sources[] = {{connection->fd, (short)(POLLIN | (wants_write ? POLLOUT : 0)), 0},
                                   {connection->wake_fd, POLLIN, 0},
                                   {connection->service->stop_fd, POLLIN, 0}};
        if (!wants_write && !nghttp2_session_want_read(session))
            return;
        if (has_outstayed(connection)) {
            /* A GOAWAY tells a client that a call which has just set out may be sent again. */
            if (nghttp2_session_terminate_session(session, NGHTTP2_NO_ERROR) == 0)
                nghttp2_session_send(session);
            return;
        }
        poll(sources, COUNT_OF(sources), connection->calls ? TICK_MS : CROWDED_MS);
        if (sources[1].revents)
            eventfd_read(connection->wake_fd, &(eventfd_t){0});
        if (sources[2].revents || (sources[0].revents && grpc_link_receive(session, connection->fd) != LINK_OPEN))
            return;
    }
}

void grpc_serve_connection(GrpcService *service, int fd) {
    Connection connection = {.service = service, .fd = fd, .wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
    if (connection.wake_fd >= 0 && open_session(&connection))
        pump(&connection);
    shutdown(fd, SHUT_RDWR);
    nghttp2_session_del(connection.session);
    for (GrpcCall *call = connection.calls; call; call = call->next)
        call->is_abandoned = true;
    while (connection.calls)
        drop_call(&connection, &connection.calls);
    if (connection.wake_fd >= 0)
        close(connection.wake_fd);
}
