#include "http/plugin/service.h"

#include "http/plugin/tools.h"
#include "http/server/prebuild.h"

bool service_config(const Request *request, Reply *reply, Error *err) {
    const SiteSettings *settings = &request->site->settings;
    Buffer *out = reply_body(reply);
    buffer_printf(out, "{\"enableTabNameLabel\":%s,\"hideCaptureProfileButton\":%s,\"srcPathPrefix\":",
                  settings->enable_tab_name_label ? "true" : "false",
                  settings->hide_capture_profile_button ? "true" : "false");
    if (settings->src_prefix)
        buffer_json_string(out, settings->src_prefix);
    else
        buffer_puts(out, "null");
    buffer_putc(out, '}');
    return reply_flush(reply, err);
}

bool service_version(const Request *request, Reply *reply, Error *err) {
    reply_set_type(reply, "text/plain; charset=utf-8");
    buffer_puts(reply_body(reply), request->site->settings.version);
    return reply_flush(reply, err);
}

/* Every tool is prepared for, so the list needs only to name one that we have. */
static bool check_tools(const Request *request, Error *err) {
    char *tags = arena_copy(request->arena, request_text(request, "tools"));
    if (!tags)
        return error_memory(err);
    if (!*tags)
        return true;
    while (tags)
        if (tools_find(strsep(&tags, ", "), err))
            return true;
    err->kind = ERROR_USAGE;
    return false;
}

bool service_generate_cache(const Request *request, Reply *reply, Error *err) {
    if (!*request_text(request, "session_path"))
        return error_set(err, ERROR_USAGE, "generate_cache needs session_path, the folder that holds a run's traces");
    const RunInfo *run = check_tools(request, err) ? request_run(request, NULL, err) : NULL;
    if (run && !run->host_count)
        return error_set(err, ERROR_NOT_FOUND, "%s", run->why_empty);
    if (!run || !prebuild_add(request->site->prebuilder, run, err))
        return false;
    buffer_puts(reply_body(reply), "{\"message\":\"Cache generation started\",\"status\":\"ACCEPTED\"}");
    return true;
}
