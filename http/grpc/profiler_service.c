/* The recorder's server: tensorflow.ProfilerService, as JAX and TensorFlow serve it. */
#include <pthread.h>
#include <stdlib.h>

#include "analyzer/base/clock.h"
#include "analyzer/base/hash.h"
#include "analyzer/base/text.h"
#include "analyzer/record/encode.h"
#include "analyzer/record/save.h"
#include "analyzer/record/status.h"
#include "http/grpc/server.h"
#include "proto/profiler.pb-c.h"

enum { MOST_TERMINATIONS = 64, TICK_NS = 10000000, NS_PER_MS = 1000000 };

typedef struct {
    contrail_options options;
    /* Hashes of the latest session ids that Terminate named and no capture has taken; 0 in a free place. A Terminate
     * can overtake its Profile, which comes on another connection. */
    _Atomic uint64_t terminated[MOST_TERMINATIONS];
    atomic_size_t termination_count;
} Service;

static struct {
    pthread_mutex_t lock;
    GrpcServer *server;
    Service service;
    atomic_int port;
    bool is_prepared;
} state = {.lock = PTHREAD_MUTEX_INITIALIZER};

/* ---- Terminate ---- */

static uint64_t hash_of(const char *session_id) { return hash_bytes(session_id, strlen(session_id)) | 1; }

static void terminate(void *context, const ProtobufCMessage *message, GrpcCall *call) {
    Service *service = context;
    Contrail__TerminateResponse reply = CONTRAIL__TERMINATE_RESPONSE__INIT;
    service->terminated[service->termination_count++ % MOST_TERMINATIONS] =
        hash_of(((const Contrail__TerminateRequest *)message)->session_id);
    grpc_answer(call, &reply.base);
}

static bool take_termination(Service *service, const char *session_id) {
    uint64_t hash = hash_of(session_id);
    bool is_found = false;
    for (size_t i = 0; i < MOST_TERMINATIONS; i++)
        is_found |= atomic_compare_exchange_strong(&service->terminated[i], &(uint64_t){hash}, 0);
    return is_found;
}

/* ---- Profile ---- */

/* False if the capture was terminated or given up first. */
static bool wait_until(Service *service, const char *session_id, const GrpcCall *call, clockid_t clock,
                       uint64_t end_ns) {
    while (!take_termination(service, session_id) && grpc_is_wanted(call)) {
        uint64_t now_ns = (uint64_t)clock_ns(clock);
        if (now_ns >= end_ns)
            return true;
        nanosleep(&(struct timespec){.tv_nsec = end_ns - now_ns < TICK_NS ? (long)(end_ns - now_ns) : TICK_NS}, NULL);
    }
    return false;
}

/* Only the options' duration counts, and without a version they give nothing else. */
static void record(Service *service, const Contrail__ProfileRequest *request, const GrpcCall *call) {
    const Contrail__ProfileOptions *options = request->opts;
    uint64_t start_ns = options && options->version ? options->start_timestamp_ns : 0;
    if (!wait_until(service, request->session_id, call, CLOCK_REALTIME, start_ns) || !options || !options->duration_ms)
        return;
    if (!options->version || options->host_tracer_level)
        session_begin_recording();
    uint64_t length_ns = options->duration_ms < INT64_MAX / NS_PER_MS ? options->duration_ms * NS_PER_MS : INT64_MAX;
    wait_until(service, request->session_id, call, CLOCK_MONOTONIC, (uint64_t)clock_ns(CLOCK_MONOTONIC) + length_ns);
}

static const char *root_of(const Contrail__ProfileRequest *request) {
    return *request->repository_root ? request->repository_root : ".";
}

static bool check_names(const Contrail__ProfileRequest *request, HostName *host, Error *err) {
    if (!request->emit_xspace && text_contains(request->repository_root, "://"))
        return error_set(err, ERROR_USAGE, "this job writes only to its own folders; ask for the trace in the reply");
    return save_check_session(request->session_id, err) && save_name_host(request->host_name, host, err);
}

static bool is_empty(const contrail_trace *trace) {
    const Log *log = trace->logs;
    while (log && !log->used)
        log = log->next;
    return !log;
}

/* Frees the trace, before the reply is packed: that is a further copy. */
static bool deliver(contrail_trace *trace, const Contrail__ProfileRequest *request, const HostName *host,
                    GrpcCall *call, Error *err) {
    Contrail__ProfileResponse reply = CONTRAIL__PROFILE_RESPONSE__INIT;
    Buffer space = {0};
    bool ok = request->emit_xspace ? record_encode(trace, host->text, &space, err)
                                   : save_trace(trace, root_of(request), request->session_id, host, err);
    reply.empty_trace = is_empty(trace);
    reply.xspace = (ProtobufCBinaryData){space.size, (uint8_t *)space.data};
    contrail_trace_free(trace);
    if (ok)
        grpc_answer(call, &reply.base);
    buffer_free(&space);
    return ok;
}

static void profile(void *context, const ProtobufCMessage *message, GrpcCall *call) {
    Service *service = context;
    const Contrail__ProfileRequest *request = (const Contrail__ProfileRequest *)message;
    contrail_trace *trace;
    HostName host;
    Error err;
    if (!check_names(request, &host, &err)) {
        grpc_refuse(call, GRPC_INVALID_ARGUMENT, "%.700s", err.message);
        return;
    }
    contrail_status status = session_claim(OWNER_CLIENT, &service->options);
    if (status) { /* Clients know a busy server by this code and text. */
        grpc_refuse(call, GRPC_INTERNAL, "%s",
                    status == CONTRAIL_ERROR_ALREADY_STARTED ? "Another profiling session active."
                                                             : contrail_status_text(status));
        return;
    }
    /* A folder that cannot be made is better found before the capture. */
    bool ok = request->emit_xspace || save_make_folder(root_of(request), &err);
    if (ok)
        record(service, request, call);
    session_finish(OWNER_CLIENT, &trace);
    if (ok && grpc_is_wanted(call))
        ok = deliver(trace, request, &host, call, &err);
    else
        contrail_trace_free(trace);
    if (!ok)
        grpc_refuse(call, GRPC_INTERNAL, "%.700s", err.message);
}

/* ---- The server ---- */

static void lock(void) { pthread_mutex_lock(&state.lock); }
static void unlock(void) { pthread_mutex_unlock(&state.lock); }

/* The server's threads stay with the parent, and so must its port. */
static void on_fork_in_child(void) {
    grpc_server_disown(state.server);
    state.server = NULL;
    state.port = 0;
    unlock();
}

/* A fork takes locks in the reverse of the order in which they were registered. Ours must be first, since a stop holds
 * it while it waits for a capture, which needs the others. */
static void prepare_once(void) {
    state.is_prepared = session_prepare() == CONTRAIL_OK && pthread_atfork(lock, unlock, on_fork_in_child) == 0;
}

static bool prepare(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, prepare_once);
    return state.is_prepared;
}

static contrail_status start_locked(const char *address, uint16_t port, const contrail_options *options) {
    static const GrpcMethod methods[] = {
        {"/tensorflow.ProfilerService/Profile", &contrail__profile_request__descriptor, profile},
        {"/tensorflow.ProfilerService/Terminate", &contrail__terminate_request__descriptor, terminate},
        {0}};
    Error err;
    if (state.server)
        return status_fail(CONTRAIL_ERROR_SERVER_RUNNING);
    state.service = (Service){.options = *options};
    state.server = grpc_server_start(address, port, methods, &state.service, &err);
    if (!state.server) {
        err.message[strcspn(err.message, ";")] = '\0'; /* What follows is advice on the command's flags. */
        return status_explain(err.kind == ERROR_MEMORY ? CONTRAIL_ERROR_MEMORY : CONTRAIL_ERROR_LISTEN, err.message);
    }
    state.port = grpc_server_address(state.server)->port;
    return CONTRAIL_OK;
}

contrail_status contrail_start_server_on(const char *address, int port, const contrail_options *options) {
    contrail_options checked;
    int cancel_state;
    if (port < 0 || port > UINT16_MAX)
        return status_explain(CONTRAIL_ERROR_ARGUMENT, "the port must be from 0 to 65535");
    contrail_status status = prepare() ? session_read_options(options, &checked) : status_fail(CONTRAIL_ERROR_MEMORY);
    if (status)
        return status;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    lock();
    status = start_locked(address && *address ? address : "127.0.0.1", (uint16_t)port, &checked);
    unlock();
    pthread_setcancelstate(cancel_state, NULL);
    return status;
}

contrail_status contrail_start_server(int port) { return contrail_start_server_on(NULL, port, NULL); }

int contrail_server_port(void) { return state.port; }

contrail_status contrail_stop_server(void) {
    int cancel_state;
    if (!prepare())
        return status_fail(CONTRAIL_ERROR_NO_SERVER);
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    lock();
    contrail_status status = state.server ? CONTRAIL_OK : status_fail(CONTRAIL_ERROR_NO_SERVER);
    grpc_server_stop(state.server);
    state.server = NULL;
    state.port = 0;
    unlock();
    pthread_setcancelstate(cancel_state, NULL);
    return status;
}
