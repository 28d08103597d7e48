#include "http/server/exchange.h"

#include <contrail/record.h>
#include <pthread.h>
#include <stdlib.h>

#include "analyzer/base/text.h"
#include "http/server/gzip.h"

enum { SEND_BLOCK_BYTES = 64 << 10 };

typedef struct {
    const Site *site;
    Handler *handler;
    int socket;
    Arena arena;
    Request request;
    Reply *reply;
    Memo memo;
    pthread_t writer;
    bool writer_started;
    Gzip *gzip;  /* NULL if there is nothing to compress. */
    Bytes piece; /* What is left to send of the current one. */
    bool last;
} Exchange;

/* Only the parameters that say what was asked: another may be the token. */
static void describe_request(contrail_scope scope, const Request *request) {
    static const char *const shown[] = {"run", "tag", "host", "hosts", "view", NULL};
    contrail_arg_string(scope, "path", request->path);
    for (size_t i = 0; scope.id && i < request->parameter_count; i++)
        if (text_any(request->parameters[i].name, text_equal, shown))
            contrail_arg_string(scope, request->parameters[i].name, request->parameters[i].value);
}

static void *run_handler(void *context) {
    Exchange *exchange = context;
    contrail_set_thread_name("request");
    CONTRAIL_SCOPED timed = contrail_begin("answer request");
    describe_request(timed, &exchange->request);
    Error err = {0};
    bool ok = request_answer(&exchange->request, exchange->handler, exchange->reply, &err);
    reply_finish(exchange->reply, ok ? NULL : &err);
    return NULL;
}

static void exchange_free(void *context) {
    Exchange *exchange = context;
    if (exchange->writer_started) {
        reply_abandon(exchange->reply);
        pthread_join(exchange->writer, NULL);
    }
    gzip_free(exchange->gzip);
    memo_free(&exchange->memo);
    reply_free(exchange->reply);
    arena_free(&exchange->arena);
    free(exchange);
}

typedef struct {
    Arena *arena;
    Parameter *items;
    size_t count;
} ParameterList;

/* Copies them, because the handler may outlive the connection's memory. */
static enum MHD_Result copy_parameter(void *context, enum MHD_ValueKind kind, const char *name, const char *value) {
    (void)kind;
    ParameterList *list = context;
    Parameter copy = {arena_copy(list->arena, name), arena_copy(list->arena, value ? value : "")};
    if (!copy.name || !copy.value)
        return MHD_NO;
    list->items[list->count++] = copy;
    return MHD_YES;
}

static bool read_request(Exchange *exchange, struct MHD_Connection *connection, const char *path, Error *err) {
    size_t count = (size_t)MHD_get_connection_values(connection, MHD_GET_ARGUMENT_KIND, NULL, NULL);
    ParameterList list = {&exchange->arena, arena_new(&exchange->arena, Parameter, count + 1), 0};
    if (!list.items)
        return error_memory(err);
    MHD_get_connection_values(connection, MHD_GET_ARGUMENT_KIND, copy_parameter, &list);
    exchange->request = (Request){.site = exchange->site,
                                  .path = arena_copy(&exchange->arena, path),
                                  .cache = exchange->site->cache,
                                  .arena = &exchange->arena,
                                  .parameters = list.items,
                                  .parameter_count = count,
                                  .memo = &exchange->memo};
    return (exchange->request.path && list.count == count) || error_memory(err);
}

static bool start_writer(Exchange *exchange, Error *err) {
    exchange->reply = reply_new(&exchange->site->stopping, exchange->socket, err);
    if (!exchange->reply)
        return false;
    exchange->writer_started = pthread_create(&exchange->writer, NULL, run_handler, exchange) == 0;
    return exchange->writer_started || error_set(err, ERROR_MEMORY, "cannot start a thread for the request");
}

static bool start_gzip(Exchange *exchange, Error *err) {
    exchange->gzip = gzip_new(err);
    return exchange->gzip != NULL;
}

static bool all_sent(const Exchange *exchange) {
    return exchange->gzip ? gzip_done(exchange->gzip) : exchange->last && !exchange->piece.size;
}

/* `*size` is the room in `out`, and then how much was written, which may be nothing. */
static bool encode_some(Exchange *exchange, char *out, size_t *size, Error *err) {
    Bytes *piece = &exchange->piece;
    if (!piece->size && !exchange->last && !reply_take(exchange->reply, piece, &exchange->last, err))
        return false;
    if (exchange->gzip)
        return gzip_compress(exchange->gzip, piece, exchange->last, out, size, err);
    *size = min_size(*size, piece->size);
    if (*size) {
        memcpy(out, piece->data, *size);
        *piece = (Bytes){piece->data + *size, piece->size - *size};
    }
    return true;
}

/* A failure closes the connection without the final chunk, so no client takes the part for the whole. */
static ssize_t read_content(void *context, uint64_t position, char *out, size_t room) {
    (void)position;
    Exchange *exchange = context;
    while (!all_sent(exchange)) {
        size_t size = room;
        Error err;
        if (!encode_some(exchange, out, &size, &err)) {
            error_add_context(&err, "an answer was broken off");
            if (!atomic_load(&exchange->site->stopping))
                exchange->site->warn(err.message);
            return MHD_CONTENT_READER_END_WITH_ERROR;
        }
        memo_record(&exchange->memo, exchange->reply, (Bytes){(const uint8_t *)out, size}, all_sent(exchange));
        if (size)
            return (ssize_t)size;
    }
    return MHD_CONTENT_READER_END_OF_STREAM;
}

/* `response` owns the exchange; if it is NULL, the exchange is freed. */
static struct MHD_Response *add_headers(Exchange *exchange, struct MHD_Response *response, const char *content_type,
                                        const char *disposition, Error *err) {
    if (response && MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, content_type) &&
        MHD_add_response_header(response, MHD_HTTP_HEADER_VARY, MHD_HTTP_HEADER_ACCEPT_ENCODING) &&
        (!*disposition || MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_DISPOSITION, disposition)) &&
        (!exchange->memo.is_gzip || MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_ENCODING, "gzip")))
        return response;
    if (response)
        MHD_destroy_response(response);
    else
        exchange_free(exchange);
    (void)error_memory(err);
    return NULL;
}

/* Needs no further thread and no copy, and leaves with its headers in one write. */
static struct MHD_Response *kept_response(Exchange *exchange, Error *err) {
    const KeptAnswer *answer = exchange->memo.recalled;
    struct MHD_Response *response = MHD_create_response_from_buffer_with_free_callback_cls(
        answer->body.size, (void *)answer->body.data, exchange_free, exchange);
    return add_headers(exchange, response, answer->content_type, answer->disposition, err);
}

static struct MHD_Response *streamed_response(Exchange *exchange, Error *err) {
    if (!start_writer(exchange, err) || !reply_take(exchange->reply, &exchange->piece, &exchange->last, err) ||
        (exchange->memo.is_gzip && !start_gzip(exchange, err))) {
        exchange_free(exchange);
        return NULL;
    }
    struct MHD_Response *response =
        MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, SEND_BLOCK_BYTES, read_content, exchange, exchange_free);
    return add_headers(exchange, response, reply_type(exchange->reply), reply_disposition(exchange->reply), err);
}

struct MHD_Response *exchange_start(const Site *site, struct MHD_Connection *connection, const char *path,
                                    const Route *route, Error *err) {
    CONTRAIL_SCOPED timed = contrail_begin("request");
    contrail_arg_string(timed, "path", path);
    Exchange *exchange = malloc(sizeof *exchange);
    if (!exchange) {
        (void)error_memory(err);
        return NULL;
    }
    const char *encodings = MHD_lookup_connection_value(connection, MHD_HEADER_KIND, MHD_HTTP_HEADER_ACCEPT_ENCODING);
    const union MHD_ConnectionInfo *info = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD);
    *exchange = (Exchange){.site = site,
                           .socket = info ? info->connect_fd : -1,
                           .handler = route->handler,
                           .memo.is_gzip = gzip_accepted(encodings)};
    if (read_request(exchange, connection, path, err) && (!route->prepare || route->prepare(&exchange->request, err)))
        return exchange->memo.recalled ? kept_response(exchange, err) : streamed_response(exchange, err);
    exchange_free(exchange);
    return NULL;
}
