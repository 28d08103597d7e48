#include "http/grpc/server.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <unistd.h>

#include "analyzer/base/util.h"
#include "http/grpc/connection.h"

enum { RETRY_MS = 100 };

typedef struct {
    GrpcService *service;
    pthread_t thread;
    int fd;
    bool is_taken;
    atomic_bool is_over;
} Slot;

struct GrpcServer {
    GrpcService service;
    Address address;
    int listener;
    pthread_t acceptor;
    Slot slots[GRPC_MOST_CONNECTIONS];
};

static void *serve_slot(void *context) {
    Slot *slot = context;
    grpc_serve_connection(slot->service, slot->fd);
    close(slot->fd);
    slot->is_over = true;
    return NULL;
}

/* Joins the threads that have ended. NULL if every slot is in use. */
static Slot *find_slot(GrpcServer *server) {
    Slot *free_slot = NULL;
    for (Slot *slot = server->slots; slot < server->slots + GRPC_MOST_CONNECTIONS; slot++) {
        if (slot->is_taken && slot->is_over)
            slot->is_taken = pthread_join(slot->thread, NULL) != 0;
        free_slot = slot->is_taken ? free_slot : slot;
    }
    return free_slot;
}

/* False if it should not be tried again at once: the slots or the descriptors have run out, and the client waits. */
static bool accept_one(GrpcServer *server) {
    Slot *slot = find_slot(server);
    server->service.is_crowded = !slot;
    if (!slot)
        return false;
    slot->fd = accept4(server->listener, NULL, NULL, SOCK_CLOEXEC);
    if (slot->fd < 0)
        return errno == EAGAIN || errno == ECONNABORTED;
    slot->service = &server->service;
    slot->is_over = false;
    slot->is_taken = pthread_create(&slot->thread, NULL, serve_slot, slot) == 0;
    if (!slot->is_taken)
        close(slot->fd);
    return slot->is_taken;
}

static void *accept_all(void *context) {
    GrpcServer *server = context;
    struct pollfd sources[] = {{server->service.stop_fd, POLLIN, 0}, {server->listener, POLLIN, 0}};
    while (!sources[0].revents)
        if (poll(sources, COUNT_OF(sources), -1) < 0 || (!sources[0].revents && !accept_one(server)))
            poll(sources, 1, RETRY_MS);
    for (Slot *slot = server->slots; slot < server->slots + GRPC_MOST_CONNECTIONS; slot++)
        if (slot->is_taken)
            pthread_join(slot->thread, NULL);
    return NULL;
}

/* The recorder's server runs inside other people's programs, whose signals are their own. */
static bool start_acceptor(GrpcServer *server, Error *err) {
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    errno = pthread_create(&server->acceptor, NULL, accept_all, server);
    bool ok = !errno || error_errno(err, ERROR_MEMORY, "cannot start a thread for the gRPC server");
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return ok;
}

static void server_free(GrpcServer *server) {
    if (server->listener >= 0)
        close(server->listener);
    if (server->service.stop_fd >= 0)
        close(server->service.stop_fd);
    free(server);
}

GrpcServer *grpc_server_start(const char *host, uint16_t port, const GrpcMethod *methods, void *context, Error *err) {
    GrpcServer *server = calloc(1, sizeof *server);
    if (!server) {
        error_memory(err);
        return NULL;
    }
    server->service = (GrpcService){methods, context, .stop_fd = eventfd(0, EFD_CLOEXEC)};
    server->listener = listener_open(host, port, false, &server->address, err);
    if (server->listener >= 0 &&
        ((server->service.stop_fd >= 0 && fcntl(server->listener, F_SETFL, O_NONBLOCK) == 0) ||
         error_errno(err, ERROR_IO, "cannot start the gRPC server")) &&
        start_acceptor(server, err))
        return server;
    server_free(server);
    return NULL;
}

void grpc_server_stop(GrpcServer *server) {
    if (!server)
        return;
    eventfd_write(server->service.stop_fd, 1);
    pthread_join(server->acceptor, NULL);
    server_free(server);
}

void grpc_server_disown(GrpcServer *server) {
    if (server)
        server_free(server);
}

const Address *grpc_server_address(const GrpcServer *server) { return &server->address; }
