#include "http/server/listener.h"

#include <arpa/inet.h>
#include <errno.h>
#include <netdb.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "analyzer/base/text.h"

typedef union {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
} SocketAddress;

bool listener_is_loopback(const char *text) {
    struct in_addr v4;
    struct in6_addr v6;
    if (inet_pton(AF_INET, text, &v4) == 1)
        return ntohl(v4.s_addr) >> 24 == 127;
    return inet_pton(AF_INET6, text, &v6) == 1 && IN6_IS_ADDR_LOOPBACK(&v6);
}

bool listener_local_address(int fd, Address *address, Error *err) {
    SocketAddress local = {.v6 = {0}};
    socklen_t size = sizeof local;
    if (getsockname(fd, &local.any, &size) != 0)
        return error_errno(err, ERROR_IO, "cannot read the address of a socket");
    bool is_v4 = local.any.sa_family == AF_INET;
    if (is_v4)
        inet_ntop(AF_INET, &local.v4.sin_addr, address->text, sizeof address->text);
    else if (IN6_IS_ADDR_V4MAPPED(&local.v6.sin6_addr))
        inet_ntop(AF_INET, &local.v6.sin6_addr.s6_addr[12], address->text, sizeof address->text);
    else
        inet_ntop(AF_INET6, &local.v6.sin6_addr, address->text, sizeof address->text);
    address->port = ntohs(is_v4 ? local.v4.sin_port : local.v6.sin6_port);
    address->is_loopback = listener_is_loopback(address->text);
    address->is_wildcard = text_equal(address->text, "0.0.0.0") || text_equal(address->text, "::");
    return true;
}

/* Prefers IPv4, which containers and tunnels reach more often. */
static bool resolve(const char *host, SocketAddress *address, Error *err) {
    struct addrinfo *found;
    int status = getaddrinfo(host, NULL, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found);
    if (status != 0)
        return error_set(err, ERROR_IO, "cannot find the address of '%s': %s", host, gai_strerror(status));
    const struct addrinfo *chosen = found;
    while (chosen->ai_family != AF_INET && chosen->ai_next)
        chosen = chosen->ai_next;
    memcpy(address, chosen->ai_addr, min_size(chosen->ai_addrlen, sizeof *address));
    freeaddrinfo(found);
    return true;
}

/* Returns -1 with the reason in errno. */
static int listen_on(SocketAddress address, uint16_t port) {
    bool is_v4 = address.any.sa_family == AF_INET;
    *(is_v4 ? &address.v4.sin_port : &address.v6.sin6_port) = htons(port);
    int fd = socket(address.any.sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return -1;
    if (setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) == 0 &&
        bind(fd, &address.any, is_v4 ? sizeof address.v4 : sizeof address.v6) == 0 && listen(fd, SOMAXCONN) == 0)
        return fd;
    int reason = errno;
    close(fd);
    errno = reason;
    return -1;
}

int listener_open(const char *host, uint16_t port, bool may_move, Address *bound, Error *err) {
    SocketAddress address = {.v6 = {0}};
    if (!resolve(host, &address, err))
        return -1;
    int fd = listen_on(address, port);
    for (int tries = 1; fd < 0 && errno == EADDRINUSE && may_move && tries < LISTENER_PORT_TRIES; tries++)
        fd = listen_on(address, ++port);
    if (fd < 0 && errno == EADDRINUSE) {
        error_fill(err, ERROR_IO, -1, "port %u on %s is in use; choose another, or 0 for any", port, host);
    } else if (fd < 0) {
        error_fill_errno(err, ERROR_IO, "cannot listen on %s, port %u", host, port);
    } else if (!listener_local_address(fd, bound, err)) {
        close(fd);
        fd = -1;
    }
    return fd;
}
