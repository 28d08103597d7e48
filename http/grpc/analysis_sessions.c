/* EnumSessions: the routes `runs` and `run_tools` in one. */
#include "analyzer/base/text.h"
#include "http/grpc/analysis_methods.h"
#include "http/plugin/plugin.h"

static bool keep_building(void *site, uint64_t bytes) {
    (void)bytes;
    return !((const Site *)site)->stopping;
}

/* The protocol's own name for the windowed timeline has no '@'. */
static bool copy_tools(Arena *arena, const TextList *tags, Contrail__SessionInfo *session, Error *err) {
    char **names = session->available_tools = arena_new(arena, char *, tags->texts.count + 2);
    if (!names)
        return error_memory(err);
    for (size_t i = 0; i < tags->texts.count; i++) {
        if (text_equal(tags->texts.items[i], "trace_viewer@"))
            names[session->n_available_tools++] = (char *)"trace_viewer";
        char *name = names[session->n_available_tools++] = arena_copy(arena, tags->texts.items[i]);
        if (!name)
            return error_memory(err);
    }
    return true;
}

static bool add_session(const Request *request, const RunInfo *run, const char *id,
                        Contrail__EnumSessionsResponse *response, Error *err) {
    Contrail__SessionInfo *session = arena_new(request->arena, Contrail__SessionInfo, 1);
    if (!session)
        return error_memory(err);
    contrail__session_info__init(session);
    session->session_id = (char *)id;
    response->sessions[response->n_sessions++] = session;
    TextList tags = {0};
    bool ok = plugin_list_tools(request, run, (Progress){keep_building, (void *)request->site}, &tags, err) &&
              copy_tools(request->arena, &tags, session, err);
    text_list_free(&tags);
    return ok;
}

static bool list_sessions(const Site *site, Arena *arena, const AnalysisRoot *root, GrpcCall *call, Error *err) {
    Request request = {.site = site,
                       .cache = site->cache,
                       .arena = arena,
                       .parameters = &(Parameter){"run_path", root->folder},
                       .parameter_count = 1,
                       .is_relayed = true};
    RunList list;
    if (!request_runs(&request, &list, err))
        return false;
    Contrail__EnumSessionsResponse response = CONTRAIL__ENUM_SESSIONS_RESPONSE__INIT;
    response.sessions = arena_new(arena, Contrail__SessionInfo *, list.count + 1);
    if (!response.sessions)
        return error_memory(err);
    for (size_t i = 0; i < list.count; i++) {
        const char *id = analysis_root_session(root, list.runs[i].name);
        if (!grpc_is_wanted(call))
            return true;
        if (id && !add_session(&request, &list.runs[i], id, &response, err))
            return false;
    }
    grpc_answer(call, &response.base);
    return true;
}

void analysis_enum_sessions(void *site, const ProtobufCMessage *message, GrpcCall *call) {
    const char *root_text = ((const Contrail__EnumSessionsRequest *)message)->repository_root;
    Arena arena = {0};
    AnalysisRoot root;
    Error err;
    if (!analysis_root_read(&((const Site *)site)->settings, &arena, root_text, &root, &err) ||
        !list_sessions(site, &arena, &root, call, &err))
        analysis_refuse(call, &arena, &err);
    arena_free(&arena);
}
