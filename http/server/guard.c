#include "http/server/guard.h"

#include <stdio.h>
#include <sys/random.h>
#include <unistd.h>

#include "analyzer/base/text.h"

enum { MADE_TOKEN_DIGITS = 32 };

static bool make_token(char *token, Error *err) {
    uint8_t random[MADE_TOKEN_DIGITS];
    if (getentropy(random, sizeof random) != 0)
        return error_errno(err, ERROR_IO, "cannot make a token");
    for (size_t i = 0; i < sizeof random; i++)
        token[i] = "0123456789abcdef"[random[i] & 15];
    return true;
}

/* Only what passes unchanged through a header and a cookie. */
static bool take_token(Guard *guard, const char *token, Error *err) {
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-._~+/=";
    size_t size = strspn(token, plain);
    if (!size || token[size] || size > GUARD_TOKEN_BYTES)
        return error_set(err, ERROR_USAGE, "CONTRAIL_TOKEN must be 1 to %d letters, digits or characters of %s",
                         GUARD_TOKEN_BYTES, strchr(plain, '-'));
    memcpy(guard->token, token, size + 1);
    return true;
}

bool guard_init(Guard *guard, const char *bound_name, const Address *bound, const char *const *allowed_hosts,
                const char *token, bool no_auth, Error *err) {
    *guard = (Guard){.allowed_hosts = allowed_hosts, .bound_name = bound_name, .bound = *bound};
    if (!bound->is_loopback && gethostname(guard->machine_name, sizeof guard->machine_name - 1) != 0)
        guard->machine_name[0] = '\0';
    /* Browsers share cookies between the ports of a host, so each server needs a name of its own. */
    snprintf(guard->cookie_name, sizeof guard->cookie_name, "contrail_token_%u", bound->port);
    if (token)
        return take_token(guard, token, err);
    guard->made_token = !bound->is_loopback && !no_auth;
    return !guard->made_token || make_token(guard->token, err);
}

static const char *header(struct MHD_Connection *connection, const char *name) {
    const char *value = MHD_lookup_connection_value(connection, MHD_HEADER_KIND, name);
    return value ? value : "";
}

/* The name in NAME, NAME:PORT, [ADDRESS] or [ADDRESS]:PORT, less a final dot; or a bare IPv6 address. */
static Bytes host_name(const char *host) {
    const char *colon = strchr(host, ':');
    size_t size = strlen(host);
    if (*host == '[')
        size = strcspn(++host, "]");
    else if (colon && !strchr(colon + 1, ':'))
        size = (size_t)(colon - host);
    return (Bytes){(const uint8_t *)host, size && host[size - 1] == '.' ? size - 1 : size};
}

static bool is_same_host(const char *a, const char *b) {
    Bytes first = host_name(a), second = host_name(b);
    return first.size && first.size == second.size &&
           strncasecmp((const char *)first.data, (const char *)second.data, first.size) == 0;
}

static bool is_loopback_host(const char *host) {
    Bytes name = host_name(host);
    char address[INET6_ADDRSTRLEN] = "";
    if (name.size < sizeof address)
        memcpy(address, name.data, name.size);
    return is_same_host(host, "localhost") || listener_is_loopback(address);
}

static bool is_address_called(struct MHD_Connection *connection, const char *host) {
    const union MHD_ConnectionInfo *info = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD);
    Address local;
    Error ignored;
    return info && listener_local_address(info->connect_fd, &local, &ignored) && is_same_host(host, local.text);
}

/* Ports are not compared, since tunnels and containers change them. */
static bool check_host(const Guard *guard, struct MHD_Connection *connection, Error *err) {
    const char *host = header(connection, MHD_HTTP_HEADER_HOST);
    if (is_loopback_host(host) || is_same_host(host, guard->bound_name) || is_same_host(host, guard->machine_name) ||
        text_any(host, is_same_host, guard->allowed_hosts) || is_address_called(connection, host))
        return true;
    Bytes name = host_name(host);
    if (!name.size)
        return error_set(err, ERROR_USAGE, "the request has no Host header");
    int size = (int)min_size(name.size, 255);
    return error_set(err, ERROR_USAGE,
                     "this server does not answer to the name '%.*s'; if it should, start it with --allowed_host %.*s",
                     size, (const char *)name.data, size, (const char *)name.data);
}

/* Takes the same time wherever the two differ. */
static bool is_token(const Guard *guard, const char *given) {
    size_t size = strlen(guard->token);
    if (!given || strlen(given) != size)
        return false;
    volatile int difference = 0;
    for (size_t i = 0; i < size; i++)
        difference |= given[i] ^ guard->token[i];
    return difference == 0;
}

static bool url_has_token(const Guard *guard, struct MHD_Connection *connection) {
    return is_token(guard, MHD_lookup_connection_value(connection, MHD_GET_ARGUMENT_KIND, "token"));
}

static bool check_token(const Guard *guard, struct MHD_Connection *connection, Error *err) {
    static const char scheme[] = "Bearer ";
    const char *authorization = header(connection, MHD_HTTP_HEADER_AUTHORIZATION);
    if (!*guard->token || url_has_token(guard, connection) ||
        is_token(guard, MHD_lookup_connection_value(connection, MHD_COOKIE_KIND, guard->cookie_name)) ||
        (text_starts_any_case(authorization, scheme) && is_token(guard, authorization + strlen(scheme))))
        return true;
    return error_set(err, ERROR_USAGE, "this server needs %s send the header 'Authorization: Bearer TOKEN'",
                     guard->made_token ? "its token: open the URL that it printed when it started, or"
                                       : "the token that it was given in CONTRAIL_TOKEN:");
}

static enum MHD_Result add_header_size(void *context, enum MHD_ValueKind kind, const char *name, const char *value) {
    (void)kind;
    *(size_t *)context += strlen(name) + (value ? strlen(value) : 0);
    return MHD_YES;
}

static bool check_size(const char *what, size_t size, size_t limit, Error *err) {
    return size <= limit ||
           error_set(err, ERROR_LIMIT, "the limit for %s is %zu bytes, and this request has %zu", what, limit, size);
}

static bool check_header_size(struct MHD_Connection *connection, Error *err) {
    size_t size = 0;
    MHD_get_connection_values(connection, MHD_HEADER_KIND, add_header_size, &size);
    return check_size("headers", size, GUARD_HEADER_BYTES, err);
}

static bool is_own_url(struct MHD_Connection *connection, const char *url) {
    const char *scheme_end = strstr(url, "://"), *host = header(connection, MHD_HTTP_HEADER_HOST);
    const char *authority = scheme_end ? scheme_end + strlen("://") : "";
    return strcspn(authority, "/") == strlen(host) && text_starts_any_case(authority, host);
}

/* Any page can make a browser POST here. A browser says where a request comes from, and other clients say nothing.
 * Sec-Fetch-Site goes first because it holds behind a proxy, but browsers send it only over TLS and loopback. */
static bool check_same_origin(struct MHD_Connection *connection, Error *err) {
    const char *site = header(connection, "Sec-Fetch-Site"), *origin = header(connection, MHD_HTTP_HEADER_ORIGIN);
    return (*site ? text_equal(site, "same-origin") : !*origin || is_own_url(connection, origin)) ||
           error_set(err, ERROR_USAGE, "a page of another site may not start work on this server");
}

/* A page cannot take these away without asking the server first. Node.js sends the language "*". */
static bool is_browser(struct MHD_Connection *connection) {
    const char *language = header(connection, MHD_HTTP_HEADER_ACCEPT_LANGUAGE);
    return text_starts(header(connection, MHD_HTTP_HEADER_USER_AGENT), "Mozilla/") ||
           (*language && !text_equal(language, "*")) || *header(connection, MHD_HTTP_HEADER_REFERER);
}

/* A GET has no Origin, so over plain HTTP an image or a link of another site says nothing of where it is. A browser
 * must then prove that a script of ours asks: our pages send a header that no other site may, and XProf's a Referer.
 * Even on our own origin, an image, a link or a prefetch starts nothing: TensorBoard shows those that a log holds. */
static bool check_own_script(struct MHD_Connection *connection, Error *err) {
    const char *destination = header(connection, "Sec-Fetch-Dest");
    if (*header(connection, "Sec-Purpose") || *header(connection, "Purpose") || *header(connection, "X-Moz"))
        return error_set(err, ERROR_USAGE, "a prefetch may not start work on this server");
    /* Past check_same_origin, either of these headers has vouched for the request. */
    bool is_vouched_for = *header(connection, "Sec-Fetch-Site") || *header(connection, MHD_HTTP_HEADER_ORIGIN);
    bool is_script = *destination
                         ? text_equal(destination, "empty")
                         : is_vouched_for || !is_browser(connection) || *header(connection, "X-Contrail-Capture") ||
                               (is_own_url(connection, header(connection, MHD_HTTP_HEADER_REFERER)) &&
                                text_starts(header(connection, MHD_HTTP_HEADER_ACCEPT), "application/json"));
    return is_script || error_set(err, ERROR_USAGE,
                                  "a browser may start a capture only from this server's Capture dialog; a program "
                                  "that calls itself a browser must send the header 'X-Contrail-Capture: 1'");
}

const char *guard_methods(GuardedRoute route) {
    return route == GUARD_READS ? "GET, HEAD" : route == GUARD_ACTS_ON_POST ? "POST" : "GET";
}

static bool check_method(const char *method, GuardedRoute route, Error *err) {
    if (route != GUARD_READS)
        return text_equal(method, guard_methods(route)) ||
               error_set(err, ERROR_USAGE, "this route takes %s, not %.20s", guard_methods(route), method);
    return text_equal(method, MHD_HTTP_METHOD_GET) || text_equal(method, MHD_HTTP_METHOD_HEAD) ||
           error_set(err, ERROR_USAGE, "this route takes GET and HEAD, not %.20s", method);
}

static bool check_no_body(struct MHD_Connection *connection, Error *err) {
    const char *length = header(connection, MHD_HTTP_HEADER_CONTENT_LENGTH);
    return (!length[strspn(length, "0")] && !*header(connection, MHD_HTTP_HEADER_TRANSFER_ENCODING)) ||
           error_set(err, ERROR_LIMIT, "the limit for a request's body is 0 bytes");
}

unsigned guard_check(const Guard *guard, struct MHD_Connection *connection, const char *method, const char *url,
                     GuardedRoute route, Error *err) {
    if (!check_size("a URL", strlen(url), GUARD_URL_BYTES, err))
        return MHD_HTTP_URI_TOO_LONG;
    if (!check_header_size(connection, err))
        return MHD_HTTP_REQUEST_HEADER_FIELDS_TOO_LARGE;
    if (!check_host(guard, connection, err))
        return MHD_HTTP_FORBIDDEN;
    if (!check_token(guard, connection, err))
        return MHD_HTTP_UNAUTHORIZED;
    if (!check_method(method, route, err))
        return MHD_HTTP_METHOD_NOT_ALLOWED;
    if ((route != GUARD_READS && !check_same_origin(connection, err)) ||
        (route == GUARD_ACTS_ON_GET && !check_own_script(connection, err)))
        return MHD_HTTP_FORBIDDEN;
    return check_no_body(connection, err) ? MHD_HTTP_OK : MHD_HTTP_CONTENT_TOO_LARGE;
}

bool guard_set_cookie(const Guard *guard, struct MHD_Connection *connection, struct MHD_Response *response) {
    if (!*guard->token || !url_has_token(guard, connection))
        return true;
    char cookie[GUARD_TOKEN_BYTES + 128];
    snprintf(cookie, sizeof cookie, "%s=%s; Path=/; HttpOnly; SameSite=Strict", guard->cookie_name, guard->token);
    return MHD_add_response_header(response, MHD_HTTP_HEADER_SET_COOKIE, cookie) == MHD_YES;
}
