/* GetSessionToolData: the route `data`, with its answer gathered into one message. */
#include "analyzer/base/text.h"
#include "http/grpc/analysis_methods.h"
#include "http/plugin/plugin.h"
#include "http/server/guard.h"

/* The rest of a message is for the other fields. */
enum { MOST_OUTPUT_BYTES = GRPC_MOST_MESSAGE_BYTES - 64 };

typedef struct {
    GrpcCall *call;
    ByteArray bytes;
} Output;

/* As much as a URL may have. */
static bool check_size(const Contrail__ToolDataRequest *asked, Error *err) {
    size_t size = protobuf_c_message_get_packed_size(&asked->base);
    return size <= GUARD_URL_BYTES ||
           error_set(err, ERROR_LIMIT, "the limit for a request is %d bytes, and this one has %zu", GUARD_URL_BYTES,
                     size);
}

/* The plugin drops the '@' of the windowed tool, and always sends a resolution. */
static bool wants_window(const Contrail__ToolDataRequest *asked) {
    static const char *const names[] = {"resolution", "start_time_ms", "end_time_ms", NULL};
    for (size_t i = 0; i < asked->n_parameters; i++)
        if (text_any(asked->parameters[i]->key, text_equal, names))
            return text_equal(asked->tool_name, "trace_viewer");
    return false;
}

/* Of two parameters of one name the first counts, so the caller's cannot replace those that its fields give. */
static bool read_request(const Contrail__ToolDataRequest *asked, Request *request, Error *err) {
    Arena *arena = request->arena;
    AnalysisRoot root;
    if (!check_size(asked, err) ||
        !analysis_root_read(&request->site->settings, arena, asked->repository_root, &root, err))
        return false;
    const char *id = asked->session_id;
    if (!*id)
        return error_set(err, ERROR_USAGE, "session_id is empty; EnumSessions lists the sessions");
    const char *run = arena_printf(arena, "%s%s", root.prefix, id);
    const char *folder = *root.folder ? arena_printf(arena, "%s/%.*s", root.folder, (int)strcspn(id, "/"), id) : "";
    bool is_window = wants_window(asked);
    const Parameter own[] = {{"run", run},
                             {"session_path", folder},
                             {"run_path", ""},
                             {"host", asked->host_name},
                             {"tag", is_window ? "trace_viewer@" : asked->tool_name}};
    Parameter *parameters = arena_new(arena, Parameter, COUNT_OF(own) + asked->n_parameters + 1);
    if (!run || !folder || !parameters)
        return error_memory(err);
    request->parameters = memcpy(parameters, own, sizeof own);
    request->parameter_count = COUNT_OF(own);
    for (size_t i = 0; i < asked->n_parameters; i++)
        parameters[request->parameter_count++] = (Parameter){asked->parameters[i]->key, asked->parameters[i]->value};
    if (is_window)
        parameters[request->parameter_count++] = (Parameter){"plain", "true"};
    return true;
}

static bool is_wanted(void *output) { return grpc_is_wanted(((const Output *)output)->call); }

static bool take(void *context, Bytes piece, Error *err) {
    Output *output = context;
    if (piece.size > MOST_OUTPUT_BYTES - output->bytes.count)
        return error_set(err, ERROR_LIMIT,
                         "the answer is past the 1 GiB that a message may have; ask for one host, a narrower window or "
                         "a lower resolution, or ask over HTTP");
    if (!grpc_hold(output->call, piece.size))
        return error_set(err, ERROR_LIMIT, "%s", grpc_call_status(output->call)->message);
    return array_append(&output->bytes, piece.data, piece.size, err);
}

static void send_output(GrpcCall *call, const char *content_type, Bytes output) {
    Contrail__ToolDataResponse response = CONTRAIL__TOOL_DATA_RESPONSE__INIT;
    response.output_format = (char *)(text_equal(content_type, "application/json") ? "json" : "proto");
    response.output = (ProtobufCBinaryData){output.size, (uint8_t *)output.data};
    grpc_answer(call, &response.base);
}

static bool answer(const Request *request, GrpcCall *call, Error *err) {
    Output output = {.call = call};
    Reply *reply = reply_new_into(&request->site->stopping, (ReplySink){take, is_wanted, &output}, err);
    if (!reply)
        return false;
    const Buffer *rest = reply_body(reply);
    bool ok = request_answer(request, plugin_data, reply, err) && (!rest->failed || error_memory(err)) &&
              take(&output, buffer_bytes(rest), err);
    if (ok) {
        Bytes whole = {output.bytes.items, output.bytes.count};
        memo_record(request->memo, reply, whole, true);
        send_output(call, reply_type(reply), whole);
    }
    array_free(&output.bytes);
    reply_free(reply);
    return ok;
}

void analysis_tool_data(void *site, const ProtobufCMessage *message, GrpcCall *call) {
    Arena arena = {0};
    Memo memo = {0};
    Error err = {0};
    Request request = {.site = site,
                       .path = "/data",
                       .cache = ((const Site *)site)->cache,
                       .arena = &arena,
                       .memo = &memo,
                       .is_relayed = true};
    bool ok =
        read_request((const Contrail__ToolDataRequest *)message, &request, &err) && plugin_prepare_data(&request, &err);
    if (ok && memo.recalled)
        send_output(call, memo.recalled->content_type, memo.recalled->body);
    else if (!ok || !answer(&request, call, &err))
        analysis_refuse(call, &arena, &err);
    memo_free(&memo);
    arena_free(&arena);
}
