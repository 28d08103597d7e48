#include "http/grpc/framing.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>

#include "analyzer/base/wire.h"

enum { WINDOW_BYTES = 32 << 20, FRAME_BYTES = 256 << 10, RECEIVE_BYTES = 64 << 10, MOST_HEADER_BYTES = 64 << 10 };
/* nghttp2 limits the acknowledgements that wait for a peer that does not read, but not the refusals of its streams. */
enum { MOST_WAITING_FRAMES = 4096 };
/* A capture is silent for as long as it runs, so only the system can notice that the other machine has gone. */
enum { PROBE_AFTER_S = 30, PROBE_EVERY_S = 10, PROBES = 3 };

/* ---- Messages ---- */

static size_t announced_size(const GrpcInbox *inbox) {
    uint32_t size;
    memcpy(&size, inbox->prefix + 1, sizeof size);
    return ntohl(size);
}

static bool check_size(size_t size, GrpcStatus *status) {
    return size <= GRPC_MOST_MESSAGE_BYTES || grpc_fail(status, GRPC_RESOURCE_EXHAUSTED, GRPC_BY_US,
                                                        "a message may have 1 GiB, and this one has %zu bytes", size);
}

bool grpc_inbox_add(GrpcInbox *inbox, Bytes data, GrpcStatus *status) {
    size_t taken = min_size(GRPC_PREFIX_BYTES - inbox->prefix_size, data.size), rest = data.size - taken;
    Error err;
    memcpy(inbox->prefix + inbox->prefix_size, data.data, taken);
    inbox->prefix_size += taken;
    if (inbox->prefix_size < GRPC_PREFIX_BYTES)
        return true;
    if (inbox->prefix[0])
        return grpc_fail(status, GRPC_UNIMPLEMENTED, GRPC_BY_US, "the message is compressed, which was not offered");
    if (!check_size(announced_size(inbox), status))
        return false;
    if (rest > announced_size(inbox) - inbox->body.count)
        return grpc_fail(status, GRPC_INTERNAL, GRPC_BY_US, "more than one message came, in a call that has one");
    return (array_reserve(&inbox->body, inbox->body.count + rest + WIRE_SLACK, &err) &&
            array_append(&inbox->body, data.data + taken, rest, &err)) ||
           grpc_fail(status, GRPC_RESOURCE_EXHAUSTED, GRPC_BY_US, "%.700s", err.message);
}

bool grpc_inbox_is_whole(const GrpcInbox *inbox) {
    return inbox->prefix_size == GRPC_PREFIX_BYTES && inbox->body.count == announced_size(inbox);
}

bool grpc_outbox_pack(GrpcOutbox *outbox, const ProtobufCMessage *message, GrpcStatus *status) {
    size_t size = protobuf_c_message_get_packed_size(message);
    Error err;
    if (!check_size(size, status))
        return false;
    if (!array_resize(&outbox->bytes, GRPC_PREFIX_BYTES + size, &err))
        return grpc_fail(status, GRPC_RESOURCE_EXHAUSTED, GRPC_BY_US, "%.700s", err.message);
    uint32_t announced = htonl((uint32_t)size);
    outbox->bytes.items[0] = 0;
    memcpy(outbox->bytes.items + 1, &announced, sizeof announced);
    protobuf_c_message_pack(message, outbox->bytes.items + GRPC_PREFIX_BYTES);
    outbox->sent = 0;
    return true;
}

size_t grpc_outbox_take(GrpcOutbox *outbox, uint8_t *out, size_t room) {
    size_t size = min_size(room, outbox->bytes.count - outbox->sent);
    memcpy(out, outbox->bytes.items + outbox->sent, size);
    outbox->sent += size;
    return size;
}

/* ---- Headers ---- */

nghttp2_nv grpc_header(const char *name, const char *value) {
    return (nghttp2_nv){(uint8_t *)name, (uint8_t *)value, strlen(name), strlen(value), NGHTTP2_NV_FLAG_NONE};
}

void grpc_escape(const char *text, char *out, size_t room) {
    size_t size = 0;
    for (const uint8_t *at = (const uint8_t *)text; *at && size + 4 <= room; at++) {
        bool is_edge = !size || !at[1]; /* HTTP/2 allows no space at either end of a value. */
        bool is_plain = (*at > ' ' || (*at == ' ' && !is_edge)) && *at <= '~' && *at != '%';
        size += (size_t)snprintf(out + size, room - size, is_plain ? "%c" : "%%%02X", *at);
    }
    while (size && out[size - 1] == ' ')
        size--;
    out[size] = '\0';
}

void grpc_unescape(Bytes value, char *out, size_t room) {
    size_t size = 0;
    for (size_t at = 0; at < value.size && size + 1 < room; at++) {
        const uint8_t *next = value.data + at;
        bool is_escape = *next == '%' && value.size - at >= 3 && isxdigit(next[1]) && isxdigit(next[2]);
        out[size] = (char)(is_escape ? strtol((const char[]){(char)next[1], (char)next[2], 0}, NULL, 16) : *next);
        size += out[size] != '\0';
        at += is_escape ? 2 : 0;
    }
    out[size] = '\0';
}

int64_t grpc_parse_timeout(Bytes value) {
    static const char units[] = "HMSmun";
    static const int64_t times_ms[] = {3600000, 60000, 1000, 1, 1, 1}, over[] = {1, 1, 1, 1, 1000, 1000000};
    const char *unit =
        value.size >= 2 && value.size <= 9 ? memchr(units, value.data[value.size - 1], sizeof units - 1) : NULL;
    int64_t count = 0;
    for (size_t at = 0; unit && at + 1 < value.size; at++) {
        if (!isdigit(value.data[at]))
            return -1;
        count = count * 10 + value.data[at] - '0';
    }
    return unit ? (count * times_ms[unit - units] + over[unit - units] - 1) / over[unit - units] : -1;
}

/* ---- The socket ---- */

bool grpc_link_start(nghttp2_session *session, int fd, uint32_t most_streams) {
    static const int options[][3] = {{IPPROTO_TCP, TCP_NODELAY, 1},
                                     {SOL_SOCKET, SO_KEEPALIVE, 1},
                                     {IPPROTO_TCP, TCP_KEEPIDLE, PROBE_AFTER_S},
                                     {IPPROTO_TCP, TCP_KEEPINTVL, PROBE_EVERY_S},
                                     {IPPROTO_TCP, TCP_KEEPCNT, PROBES}};
    const nghttp2_settings_entry settings[] = {{NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, WINDOW_BYTES},
                                               {NGHTTP2_SETTINGS_MAX_FRAME_SIZE, FRAME_BYTES},
                                               {NGHTTP2_SETTINGS_MAX_HEADER_LIST_SIZE, MOST_HEADER_BYTES},
                                               {NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS, most_streams},
                                               {NGHTTP2_SETTINGS_ENABLE_PUSH, 0}};
    for (size_t i = 0; i < COUNT_OF(options); i++)
        setsockopt(fd, options[i][0], options[i][1], &options[i][2], sizeof(int));
    return fcntl(fd, F_SETFL, O_NONBLOCK) == 0 &&
           nghttp2_submit_settings(session, NGHTTP2_FLAG_NONE, settings, COUNT_OF(settings)) == 0 &&
           nghttp2_session_set_local_window_size(session, NGHTTP2_FLAG_NONE, 0, WINDOW_BYTES) == 0;
}

ssize_t grpc_link_send(int fd, const uint8_t *data, size_t size) {
    ssize_t sent = send(fd, data, size, MSG_NOSIGNAL);
    return sent >= 0 ? sent : errno == EAGAIN || errno == EINTR ? NGHTTP2_ERR_WOULDBLOCK : NGHTTP2_ERR_CALLBACK_FAILURE;
}

LinkState grpc_link_receive(nghttp2_session *session, int fd) {
    uint8_t data[RECEIVE_BYTES];
    ssize_t size = recv(fd, data, sizeof data, 0);
    if (size <= 0)
        return size < 0 && (errno == EAGAIN || errno == EINTR) ? LINK_OPEN : LINK_CLOSED;
    bool ok = nghttp2_session_mem_recv(session, data, (size_t)size) >= 0 &&
              nghttp2_session_get_outbound_queue_size(session) <= MOST_WAITING_FRAMES;
    return ok ? LINK_OPEN : LINK_BROKEN;
}
