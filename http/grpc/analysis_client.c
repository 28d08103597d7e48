#include "http/grpc/analysis_client.h"

#include "analyzer/base/text.h"
#include "analyzer/base/wire.h"
#include "http/grpc/analysis.h"
#include "proto/profile_analysis.pb-c.h"

enum {
    TAG_ERROR = WIRE_TAG(1, WIRE_BYTES),
    TAG_FORMAT = WIRE_TAG(2, WIRE_BYTES),
    TAG_OUTPUT = WIRE_TAG(3, WIRE_BYTES)
};

static bool write_request(Arena *arena, const ToolQuestion *question, Contrail__ToolDataRequest *request, Error *err) {
    size_t count = question->parameter_count;
    Contrail__ToolParameter *entries = arena_new(arena, Contrail__ToolParameter, count + 1);
    contrail__tool_data_request__init(request);
    request->repository_root = (char *)question->repository_root;
    request->session_id = (char *)question->session_id;
    request->tool_name = (char *)question->tool;
    request->host_name = (char *)question->host;
    request->parameters = arena_new(arena, Contrail__ToolParameter *, count + 1);
    request->n_parameters = count;
    if (!entries || !request->parameters)
        return error_memory(err);
    for (size_t i = 0; i < count; i++) {
        contrail__tool_parameter__init(&entries[i]);
        entries[i].key = (char *)question->parameters[i].name;
        entries[i].value = (char *)question->parameters[i].value;
        request->parameters[i] = &entries[i];
    }
    return true;
}

static bool explain(const GrpcStatus *status, Error *err) {
    if (status->origin != GRPC_BY_SERVER)
        return error_set(err, ERROR_REMOTE, "%s%s", status->origin == GRPC_NOT_CONNECTED ? "cannot connect: " : "",
                         status->message);
    ErrorKind kind = status->code == GRPC_INVALID_ARGUMENT    ? ERROR_USAGE
                     : status->code == GRPC_NOT_FOUND         ? ERROR_NOT_FOUND
                     : status->code == GRPC_PERMISSION_DENIED ? ERROR_FORBIDDEN
                                                              : ERROR_REMOTE;
    return error_set(err, kind, "%s%s%s", grpc_code_name(status->code), *status->message ? ": " : "", status->message);
}

/* In place: protobuf-c would copy an output of up to 1 GiB into memory that cannot spill. */
static bool read_reply(ToolData *data, Error *err) {
    Bytes complaint = text_bytes("it answered with nothing");
    for (Bytes rest = {data->message.items, data->message.count}; rest.size;) {
        WireField field;
        if (!wire_next(&rest, &field))
            return error_set(err, ERROR_REMOTE, "its reply cannot be read");
        if (field.tag == TAG_ERROR && field.value)
            complaint = wire_bytes(&field);
        if (field.tag == TAG_FORMAT)
            data->is_proto = text_is(wire_bytes(&field), "proto");
        if (field.tag == TAG_OUTPUT)
            data->output = wire_bytes(&field);
    }
    return data->output.size ||
           error_set(err, ERROR_REMOTE, "%.*s", (int)min_size(complaint.size, 700), (const char *)complaint.data);
}

bool analysis_fetch(const GrpcAddress *service, const ToolQuestion *question, Progress progress, ToolData *data,
                    Error *err) {
    Arena arena = {0};
    Contrail__ToolDataRequest message;
    GrpcRequest request = {service, ANALYSIS_SERVICE "GetSessionToolData", &message.base, .progress = progress};
    GrpcStatus status;
    *data = (ToolData){0};
    bool ok = write_request(&arena, question, &message, err) &&
              (grpc_call(&request, &data->message, &status) || explain(&status, err)) && read_reply(data, err);
    arena_free(&arena);
    return ok || error_context(err, "the ProfileAnalysis service at %s", service->text);
}
