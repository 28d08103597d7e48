#include "http/grpc/client.h"

#include <errno.h>
#include <inttypes.h>
#include <netdb.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "analyzer/base/clock.h"
#include "analyzer/base/text.h"
#include "http/grpc/framing.h"

enum { TICK_MS = 100, CONNECT_MS = 10000, GREETING_MS = 20000, MOST_TIMEOUT_DIGITS = 99999999 };

typedef struct {
    const GrpcRequest *request;
    int64_t deadline_ms;
    int fd;
    nghttp2_session *session;
    GrpcOutbox outbox;
    GrpcInbox inbox;
    GrpcStatus *status; /* Once its code is set, the call is over. */
    GrpcStatus told;    /* By the server. */
    bool is_told, has_settings, is_grpc, is_closed;
    int http_status;
    uint32_t reset_code;
} Call;

bool grpc_parse_address(const char *text, uint16_t default_port, GrpcAddress *address, Error *err) {
    static const char letters[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.-_";
    const char *host = text + (text_starts(text, "grpc://") ? strlen("grpc://") : 0);
    bool is_v6 = *host == '[';
    size_t size = strspn(host + is_v6, is_v6 ? "0123456789abcdefABCDEF:." : letters);
    const char *rest = host + is_v6 + size;
    bool ok = size && size < sizeof address->host && (!is_v6 || *rest++ == ']');
    unsigned long port = default_port;
    if (ok && *rest) {
        size_t digits = strspn(rest + 1, "0123456789");
        port = *rest == ':' && digits <= 5 && !rest[1 + digits] ? strtoul(rest + 1, NULL, 10) : 0;
    }
    if (!ok || !port || port > UINT16_MAX)
        return error_set(err, ERROR_USAGE, "'%.200s' is no address; write HOST%s, such as localhost:9999", text,
                         default_port ? "[:PORT]" : ":PORT");
    address->port = (uint16_t)port;
    snprintf(address->host, sizeof address->host, "%.*s", (int)size, host + is_v6);
    snprintf(address->text, sizeof address->text, "%.*s:%lu", (int)size + 2 * is_v6, host, port);
    return true;
}

/* ---- Waiting ---- */

static bool may_go_on(Call *call, uint64_t new_bytes) {
    Progress progress = call->request->progress;
    if (progress.advance && !progress.advance(progress.context, new_bytes))
        return grpc_fail(call->status, GRPC_CANCELLED, GRPC_BY_US, "the call was cancelled");
    return clock_steady_ms() < call->deadline_ms ||
           grpc_fail(call->status, GRPC_DEADLINE_EXCEEDED, GRPC_BY_US, "no answer came within %g s",
                     (double)call->request->timeout_ms / 1000);
}

static bool is_ready(const Call *call, short events) {
    return poll(&(struct pollfd){call->fd, events, 0}, 1, TICK_MS) > 0;
}

/* ---- Connecting ---- */

/* Returns 0, or why not. */
static int connect_to(Call *call, const struct addrinfo *place, int64_t until_ms) {
    call->fd = socket(place->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (call->fd < 0)
        return errno;
    int reason = connect(call->fd, place->ai_addr, place->ai_addrlen) == 0 ? 0 : errno;
    while (reason == EINPROGRESS) {
        if (is_ready(call, POLLOUT))
            getsockopt(call->fd, SOL_SOCKET, SO_ERROR, &reason, &(socklen_t){sizeof reason});
        else if (!may_go_on(call, 0) || clock_steady_ms() >= until_ms)
            reason = ETIMEDOUT;
    }
    if (reason) {
        close(call->fd);
        call->fd = -1;
    }
    return reason;
}

static bool connect_call(Call *call) {
    const GrpcAddress *address = call->request->address;
    struct addrinfo *places;
    char port[8], words[128];
    snprintf(port, sizeof port, "%u", address->port);
    int reason = getaddrinfo(address->host, port, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &places);
    if (reason)
        return grpc_fail(call->status, GRPC_UNAVAILABLE, GRPC_NOT_CONNECTED, "%s", gai_strerror(reason));
    int64_t left = 0, until_ms = clock_steady_ms() + CONNECT_MS;
    for (const struct addrinfo *place = places; place; place = place->ai_next)
        left++;
    for (const struct addrinfo *place = places; place && call->fd < 0 && !call->status->code; place = place->ai_next)
        reason = connect_to(call, place, clock_steady_ms() + (until_ms - clock_steady_ms()) / max_i64(left--, 1));
    freeaddrinfo(places);
    return call->fd >= 0 ||
           (call->status->code != GRPC_CANCELLED && grpc_fail(call->status, GRPC_UNAVAILABLE, GRPC_NOT_CONNECTED, "%s",
                                                              strerror_r(reason, words, sizeof words)));
}

/* ---- The session's callbacks ---- */

static ssize_t on_send(nghttp2_session *session, const uint8_t *data, size_t size, int flags, void *context) {
    (void)session, (void)flags;
    return grpc_link_send(((Call *)context)->fd, data, size);
}

static ssize_t on_body(nghttp2_session *session, int32_t stream, uint8_t *out, size_t room, uint32_t *flags,
                       nghttp2_data_source *source, void *context) {
    GrpcOutbox *outbox = &((Call *)context)->outbox;
    size_t size = grpc_outbox_take(outbox, out, room);
    (void)session, (void)stream, (void)source;
    *flags |= outbox->sent == outbox->bytes.count ? NGHTTP2_DATA_FLAG_EOF : 0;
    return (ssize_t)size;
}

static int on_header(nghttp2_session *session, const nghttp2_frame *frame, const uint8_t *name_data, size_t name_size,
                     const uint8_t *value, size_t value_size, uint8_t flags, void *context) {
    Call *call = context;
    Bytes name = {name_data, name_size};
    char *end;
    long number = strtol((const char *)value, &end, 10); /* nghttp2 ends a value with a NUL. */
    (void)session, (void)frame, (void)flags;
    if (text_is(name, ":status"))
        call->http_status = (int)number;
    if (text_is(name, "content-type"))
        call->is_grpc = text_starts((const char *)value, "application/grpc");
    if (text_is(name, "grpc-message"))
        grpc_unescape((Bytes){value, value_size}, call->told.message, sizeof call->told.message);
    if (text_is(name, "grpc-status")) {
        call->is_told = true;
        call->told.code =
            value_size && !*end && number >= 0 && number <= GRPC_UNAUTHENTICATED ? (GrpcCode)number : GRPC_UNKNOWN;
    }
    return 0;
}

static int on_data(nghttp2_session *session, uint8_t flags, int32_t stream, const uint8_t *data, size_t size,
                   void *context) {
    Call *call = context;
    (void)session, (void)flags, (void)stream;
    call->is_closed |= !call->is_grpc;
    return !call->is_grpc || grpc_inbox_add(&call->inbox, (Bytes){data, size}, call->status)
               ? 0
               : NGHTTP2_ERR_CALLBACK_FAILURE;
}

static int on_frame(nghttp2_session *session, const nghttp2_frame *frame, void *context) {
    Call *call = context;
    (void)session;
    call->has_settings |= frame->hd.type == NGHTTP2_SETTINGS;
    /* A server that refuses early need not read the rest of the request. */
    call->is_closed |= (frame->hd.type == NGHTTP2_HEADERS || frame->hd.type == NGHTTP2_DATA) &&
                       frame->hd.flags & NGHTTP2_FLAG_END_STREAM;
    return 0;
}

static int on_close(nghttp2_session *session, int32_t stream, uint32_t code, void *context) {
    Call *call = context;
    (void)session, (void)stream;
    call->is_closed = true;
    call->reset_code = code;
    return 0;
}

/* ---- The call ---- */

static bool open_session(Call *call) {
    nghttp2_session_callbacks *callbacks;
    if (nghttp2_session_callbacks_new(&callbacks) != 0)
        return false;
    nghttp2_session_callbacks_set_send_callback(callbacks, on_send);
    nghttp2_session_callbacks_set_on_header_callback(callbacks, on_header);
    nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, on_data);
    nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, on_frame);
    nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, on_close);
    bool ok = nghttp2_session_client_new(&call->session, callbacks, call) == 0;
    nghttp2_session_callbacks_del(callbacks);
    return ok && grpc_link_start(call->session, call->fd, 0);
}

static bool submit(Call *call) {
    const GrpcRequest *request = call->request;
    int64_t left_ms = max_i64(call->deadline_ms - clock_steady_ms(), 1);
    bool in_seconds = left_ms > MOST_TIMEOUT_DIGITS;
    char timeout[32];
    snprintf(timeout, sizeof timeout, "%" PRId64 "%c",
             in_seconds ? min_i64(left_ms / 1000, MOST_TIMEOUT_DIGITS) : left_ms, in_seconds ? 'S' : 'm');
    const nghttp2_nv headers[] = {
        grpc_header(":method", "POST"),        grpc_header(":scheme", "http"),
        grpc_header(":path", request->method), grpc_header(":authority", request->address->text),
        grpc_header("te", "trailers"),         grpc_header("content-type", "application/grpc"),
        grpc_header("user-agent", "contrail"), grpc_header("grpc-timeout", timeout),
    };
    return (open_session(call) &&
            nghttp2_submit_request(call->session, NULL, headers, COUNT_OF(headers) - !request->timeout_ms,
                                   &(nghttp2_data_provider){.read_callback = on_body}, NULL) > 0) ||
           grpc_fail(call->status, GRPC_RESOURCE_EXHAUSTED, GRPC_BY_US, "out of memory");
}

/* Returns how the link stood when it stopped. */
static LinkState pump(Call *call) {
    LinkState link = LINK_OPEN;
    size_t reported = 0;
    int64_t greeted_by_ms = clock_steady_ms() + GREETING_MS;
    for (bool can_send = true;
         link == LINK_OPEN && !call->is_closed && may_go_on(call, call->inbox.body.count - reported);) {
        reported = call->inbox.body.count;
        /* After a failed write there may still be an answer to read. */
        can_send = can_send && nghttp2_session_send(call->session) == 0;
        if (call->request->is_sent)
            *call->request->is_sent = call->outbox.sent == call->outbox.bytes.count;
        if (!call->is_closed && !nghttp2_session_want_read(call->session))
            return LINK_BROKEN;
        if (!call->is_closed &&
            is_ready(call, (short)(POLLIN | (can_send && nghttp2_session_want_write(call->session) ? POLLOUT : 0))))
            link = grpc_link_receive(call->session, call->fd);
        /* The system accepts connections for a process that is frozen. */
        if (link == LINK_OPEN && !call->has_settings && clock_steady_ms() >= greeted_by_ms) {
            grpc_status_fill(call->status, GRPC_UNAVAILABLE, GRPC_NOT_GRPC, "what listens there said nothing for %d s",
                             GREETING_MS / 1000);
            break;
        }
    }
    return link;
}

static bool conclude(Call *call, LinkState link) {
    GrpcStatus *status = call->status;
    if (status->code)
        return false;
    if (call->is_told) {
        *status = call->told;
        return !status->code &&
               (grpc_inbox_is_whole(&call->inbox) ||
                grpc_fail(status, GRPC_INTERNAL, GRPC_BY_US, "the server reported success, but sent no whole reply"));
    }
    if (!call->has_settings && link == LINK_BROKEN)
        return grpc_fail(status, GRPC_UNAVAILABLE, GRPC_NOT_GRPC,
                         "what listens there does not speak gRPC in clear text");
    if (call->http_status && !call->is_grpc)
        return grpc_fail(status, GRPC_UNAVAILABLE, GRPC_NOT_GRPC, "a web server listens there, and gave the status %d",
                         call->http_status);
    if (call->reset_code)
        return grpc_fail(status, GRPC_UNAVAILABLE, GRPC_CUT, "the server broke the call off (%s)",
                         nghttp2_http2_strerror(call->reset_code));
    if (call->inbox.body.count)
        return grpc_fail(status, GRPC_UNAVAILABLE, GRPC_CUT, "the connection was cut after %zu bytes of the reply",
                         call->inbox.body.count);
    return grpc_fail(status, GRPC_UNAVAILABLE, GRPC_CUT, "the connection was cut before the reply");
}

bool grpc_call(const GrpcRequest *request, ByteArray *reply, GrpcStatus *status) {
    Call call = {.request = request,
                 .deadline_ms = request->timeout_ms ? clock_steady_ms() + request->timeout_ms : INT64_MAX,
                 .fd = -1,
                 .status = status};
    *status = (GrpcStatus){0};
    bool ok = grpc_outbox_pack(&call.outbox, request->request, status) && connect_call(&call) && submit(&call) &&
              conclude(&call, pump(&call));
    nghttp2_session_del(call.session);
    if (call.fd >= 0)
        close(call.fd);
    array_free(&call.outbox.bytes);
    if (!ok)
        array_free(&call.inbox.body);
    *reply = call.inbox.body;
    return ok;
}
