#include "http/server/server.h"

#include <stdlib.h>
#include <unistd.h>

#include "analyzer/base/text.h"
#include "analyzer/report/escape.h"
#include "http/grpc/analysis.h"
#include "http/server/captures.h"
#include "http/server/exchange.h"
#include "http/server/guard.h"
#include "http/server/prebuild.h"
#include "http/server/routes.h"
#include "http/server/xprof_ui.h"

enum {
    /* Well above the guard's limits, so that the refusal is usually ours and names them. */
    CONNECTION_BYTES = 512 << 10,
    MOST_CONNECTIONS = 512,
    IDLE_SECONDS = 600,
};

struct Server {
    Arena arena;
    const char *prefix; /* "" or "/a/b". */
    Site site;
    Guard guard;
    struct MHD_Daemon *daemon;
    GrpcServer *analysis; /* Or NULL. */
};

/* One request, from its first line to its last byte. */
typedef struct {
    Arena arena;
    const char *url;    /* As sent. */
    const char *path;   /* Decoded and clean. */
    const Route *route; /* Or NULL, and then `failure` says so. */
    Error failure;
    bool admitted;
} Visit;

static const char own_policy[] = "default-src 'self'; img-src 'self' data:; object-src 'none'; base-uri 'none'; "
                                 "form-action 'none'; frame-ancestors 'self'";

/* A worker has the policy of its own script, so the pages' need not be loosened for it. */
static const char wasm_policy[] = "default-src 'none'; script-src 'wasm-unsafe-eval'";

static const struct {
    const char *name, *value;
} common_headers[] = {
    {"X-Content-Type-Options", "nosniff"},
    {"Cache-Control", "no-store"},
};

static unsigned error_status(ErrorKind kind) {
    switch (kind) {
    case ERROR_USAGE:
        return MHD_HTTP_BAD_REQUEST;
    case ERROR_FORBIDDEN:
        return MHD_HTTP_FORBIDDEN;
    case ERROR_NOT_FOUND:
        return MHD_HTTP_NOT_FOUND;
    case ERROR_CHANGED:
        return MHD_HTTP_CONFLICT;
    case ERROR_TRUNCATED:
    case ERROR_MALFORMED:
    case ERROR_UNSUPPORTED:
    case ERROR_LIMIT:
        return MHD_HTTP_UNPROCESSABLE_CONTENT;
    case ERROR_REMOTE:
        return MHD_HTTP_BAD_GATEWAY;
    default:
        return MHD_HTTP_INTERNAL_SERVER_ERROR;
    }
}

/* Takes `response`, which may be NULL after a failure; the connection is then closed. */
static enum MHD_Result send_response(const Server *server, struct MHD_Connection *connection, unsigned status,
                                     struct MHD_Response *response, const char *policy) {
    if (!response)
        return MHD_NO;
    /* The URL may hold the token. XProf's page has only its Referer to show the guard whose it is. */
    const char *referrers = policy == xprof_ui_policy ? "same-origin" : "no-referrer";
    bool ok = guard_set_cookie(&server->guard, connection, response) &&
              MHD_add_response_header(response, "Referrer-Policy", referrers) == MHD_YES &&
              MHD_add_response_header(response, "Content-Security-Policy", policy) == MHD_YES;
    for (size_t i = 0; ok && i < COUNT_OF(common_headers); i++)
        ok = MHD_add_response_header(response, common_headers[i].name, common_headers[i].value) == MHD_YES;
    enum MHD_Result result = ok ? MHD_queue_response(connection, status, response) : MHD_NO;
    MHD_destroy_response(response);
    return result;
}

/* Passes NULL through, and gives NULL on failure. */
static struct MHD_Response *with_header(struct MHD_Response *response, const char *name, const char *value) {
    if (!response || (value && MHD_add_response_header(response, name, value) == MHD_YES))
        return response;
    MHD_destroy_response(response);
    return NULL;
}

/* A message may quote a trace, and curl puts it on a terminal. */
static struct MHD_Response *text_response(const char *message) {
    Buffer text = {0};
    escape_terminal(&text, message);
    struct MHD_Response *response =
        text.failed ? NULL : MHD_create_response_from_buffer(text.size, text.data, MHD_RESPMEM_MUST_COPY);
    buffer_free(&text);
    return with_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, "text/plain; charset=utf-8");
}

static bool has_flag(const Visit *visit, unsigned flag) { return visit->route && visit->route->flags & flag; }

static GuardedRoute guarded_as(const Visit *visit) {
    return has_flag(visit, ROUTE_ACTION)    ? GUARD_ACTS_ON_POST
           : has_flag(visit, ROUTE_CAPTURE) ? GUARD_ACTS_ON_GET
                                            : GUARD_READS;
}

static struct MHD_Response *json_failure(const Error *err) {
    Buffer json = {0};
    buffer_puts(&json, "{\"error\":");
    buffer_json_string(&json, err->message);
    buffer_putc(&json, '}');
    struct MHD_Response *response =
        json.failed ? NULL : MHD_create_response_from_buffer(json.size, json.data, MHD_RESPMEM_MUST_COPY);
    buffer_free(&json);
    return with_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, "application/json");
}

static struct MHD_Response *refusal(Visit *visit, unsigned status, const Error *err) {
    struct MHD_Response *response = text_response(err->message);
    if (status == MHD_HTTP_UNAUTHORIZED)
        return with_header(response, MHD_HTTP_HEADER_WWW_AUTHENTICATE, "Bearer");
    if (status == MHD_HTTP_METHOD_NOT_ALLOWED)
        return with_header(response, MHD_HTTP_HEADER_ALLOW, guard_methods(guarded_as(visit)));
    return response;
}

static const Route *find_route(const Server *server, const char *path, Error *err) {
    size_t prefix_size = strlen(server->prefix);
    if (text_starts(path, server->prefix) && path[prefix_size] == '/')
        return routes_find(path + prefix_size, server->site.settings.xprof_ui != NULL, err);
    error_fill(err, ERROR_NOT_FOUND, -1, "there is nothing at '%.200s'; everything is under %s/", path, server->prefix);
    return NULL;
}

/* Where, past the prefix, a page must be opened instead; or NULL. Our page's links are relative, so its URL must end
 * with a slash. XProf's takes what precedes the plugin's path in its URL for the prefix. */
static const char *better_place(const Server *server, const Visit *visit) {
    if (text_equal(visit->path, server->prefix))
        return "/";
    bool is_lost = *server->prefix && visit->route && visit->route->handler == xprof_ui_page &&
                   !text_starts(visit->path + strlen(server->prefix), ROUTES_PLUGIN_PREFIX);
    return is_lost ? ROUTES_PLUGIN_PREFIX "/" : NULL;
}

static struct MHD_Response *redirect(const Server *server, Visit *visit, const char *place) {
    const char *location = arena_printf(&visit->arena, "%s%s%s", server->prefix, place, strchrnul(visit->url, '?'));
    return with_header(text_response(""), MHD_HTTP_HEADER_LOCATION, location);
}

static enum MHD_Result answer(const Server *server, struct MHD_Connection *connection, Visit *visit) {
    const char *place = better_place(server, visit);
    if (place)
        return send_response(server, connection, MHD_HTTP_FOUND, redirect(server, visit, place), own_policy);
    Error *err = &visit->failure;
    struct MHD_Response *response =
        visit->route ? exchange_start(&server->site, connection, visit->path, visit->route, err) : NULL;
    if (!response && has_flag(visit, ROUTE_CAPTURE))
        return send_response(server, connection,
                             err->kind == ERROR_FORBIDDEN ? MHD_HTTP_FORBIDDEN : MHD_HTTP_INTERNAL_SERVER_ERROR,
                             json_failure(err), own_policy);
    if (!response)
        return send_response(server, connection, error_status(err->kind), text_response(err->message), own_policy);
    return send_response(server, connection, has_flag(visit, ROUTE_ACTION) ? MHD_HTTP_ACCEPTED : MHD_HTTP_OK, response,
                         has_flag(visit, ROUTE_XPROF)  ? xprof_ui_policy
                         : has_flag(visit, ROUTE_WASM) ? wasm_policy
                                                       : own_policy);
}

static enum MHD_Result admit(const Server *server, struct MHD_Connection *connection, Visit *visit, const char *method,
                             const char *sent_path) {
    visit->path = routes_clean_path(&visit->arena, sent_path);
    if (!visit->path)
        return MHD_NO;
    visit->route = find_route(server, visit->path, &visit->failure);
    Error err;
    unsigned status = guard_check(&server->guard, connection, method, visit->url, guarded_as(visit), &err);
    visit->admitted = status == MHD_HTTP_OK;
    return visit->admitted ? MHD_YES
                           : send_response(server, connection, status, refusal(visit, status, &err), own_policy);
}

/* Called once with the headers, and again when the request is whole. An answer to the first call would close the
 * connection, which suits only a refusal. */
// NOLINTBEGIN(readability-non-const-parameter): libmicrohttpd sets the signature.
static enum MHD_Result on_request(void *context, struct MHD_Connection *connection, const char *path,
                                  const char *method, const char *version, const char *body, size_t *body_size,
                                  void **state) {
    (void)version, (void)body, (void)body_size;
    const Server *server = context;
    Visit *visit = *state;
    if (!visit)
        return MHD_NO;
    return visit->admitted ? answer(server, connection, visit) : admit(server, connection, visit, method, path);
}
// NOLINTEND(readability-non-const-parameter)

static void visit_free(Visit *visit) {
    if (visit)
        arena_free(&visit->arena);
    free(visit);
}

static void *on_url(void *context, const char *url, struct MHD_Connection *connection) {
    (void)context, (void)connection;
    Visit *visit = calloc(1, sizeof *visit);
    if (visit)
        visit->url = arena_copy(&visit->arena, url ? url : "");
    if (visit && visit->url)
        return visit;
    visit_free(visit);
    return NULL;
}

static void on_request_end(void *context, struct MHD_Connection *connection, void **state,
                           enum MHD_RequestTerminationCode reason) {
    (void)context, (void)connection, (void)reason;
    visit_free(*state);
    *state = NULL;
}

static bool set_prefix(Server *server, const char *path_prefix, Error *err) {
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789/-._~@:+=,";
    if (path_prefix[strspn(path_prefix, plain)])
        return error_set(err, ERROR_USAGE, "--path_prefix may hold only letters, digits and %s", strchr(plain, '/'));
    char *prefix = routes_clean_path(&server->arena, path_prefix);
    if (!prefix)
        return error_memory(err);
    if (text_ends(prefix, "/"))
        prefix[strlen(prefix) - 1] = '\0';
    server->prefix = prefix;
    return true;
}

static bool start_daemon(Server *server, const ServerOptions *options, Error *err) {
    Address bound;
    int fd = listener_open(options->host, options->port, options->port_may_move, &bound, err);
    if (fd < 0)
        return false;
    if (!guard_init(&server->guard, options->host, &bound, options->allowed_hosts, options->token, options->no_auth,
                    err)) {
        close(fd);
        return false;
    }
    server->daemon = MHD_start_daemon(
        MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC, 0, NULL, NULL, on_request, server,
        MHD_OPTION_LISTEN_SOCKET, fd, MHD_OPTION_URI_LOG_CALLBACK, on_url, NULL, MHD_OPTION_NOTIFY_COMPLETED,
        on_request_end, NULL, MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)CONNECTION_BYTES, MHD_OPTION_CONNECTION_LIMIT,
        (unsigned)MOST_CONNECTIONS, MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_SECONDS, MHD_OPTION_END);
    return server->daemon || error_errno(err, ERROR_IO, "cannot start the HTTP server");
}

/* Even on loopback it would hand the traces to the machine's other users, whom a token keeps out. */
static bool start_analysis(Server *server, const ServerOptions *options, Error *err) {
    if (options->analysis_port < 0)
        return true;
    if (server_has_token(server) && !options->no_auth)
        return error_set(err, ERROR_USAGE,
                         "--analysis_port cannot demand a token, and this server has one, as %s; add --no_auth to let "
                         "anyone who can reach that port read the traces",
                         options->token ? "CONTRAIL_TOKEN is set" : "--host is not loopback");
    server->analysis =
        grpc_server_start(options->host, (uint16_t)options->analysis_port, analysis_methods, &server->site, err);
    return server->analysis || error_context(err, "--analysis_port");
}

Server *server_start(const ServerOptions *options, Error *err) {
    Server *server = malloc(sizeof *server);
    if (!server) {
        (void)error_memory(err);
        return NULL;
    }
    *server = (Server){.site = {.settings = options->settings, .cache = options->cache, .warn = options->warn}};
    server->site.captures = captures_new(err);
    server->site.prebuilder = server->site.captures ? prebuild_start(&server->site, err) : NULL;
    if (server->site.prebuilder && set_prefix(server, options->path_prefix, err) &&
        start_daemon(server, options, err) && start_analysis(server, options, err))
        return server;
    server_stop(server);
    return NULL;
}

void server_stop(Server *server) {
    atomic_store(&server->site.stopping, true);
    grpc_server_stop(server->analysis);
    if (server->daemon)
        MHD_stop_daemon(server->daemon);
    prebuild_stop(server->site.prebuilder);
    captures_free(server->site.captures);
    arena_free(&server->arena);
    free(server);
}

const Address *server_address(const Server *server) { return &server->guard.bound; }
const Address *server_analysis_address(const Server *server) {
    return server->analysis ? grpc_server_address(server->analysis) : NULL;
}
const char *server_machine_name(const Server *server) { return server->guard.machine_name; }
bool server_has_token(const Server *server) { return *server->guard.token; }

void server_url(const Server *server, const char *host, Buffer *out) {
    bool is_v6 = strchr(host, ':');
    buffer_printf(out, "http://%s%s%s:%u%s/", is_v6 ? "[" : "", host, is_v6 ? "]" : "", server->guard.bound.port,
                  server->prefix);
    if (server->guard.made_token)
        buffer_printf(out, "?token=%s", server->guard.token);
}
