#include "http/plugin/capture_profile.h"

#include "http/server/captures.h"

const char *capture_profile_root(const Request *request, Error *err) {
    const SiteSettings *settings = &request->site->settings;
    if (settings->hide_capture_profile_button)
        error_fill(err, ERROR_FORBIDDEN, -1, "capturing is turned off here, by --hide_capture_profile_button");
    else if (!settings->logdir)
        error_fill(err, ERROR_USAGE, -1, "the server was started without a logdir to capture into");
    else
        return capture_root(request->arena, settings->logdir, err);
    return NULL;
}

static bool read_level(const Request *request, const char *name, int64_t level, int64_t most, uint32_t *out,
                       Error *err) {
    bool ok = request_integer(request, name, 0, most, &level, err);
    *out = (uint32_t)level;
    return ok;
}

static bool read_options(const Request *request, CaptureOptions *options, Error *err) {
    int64_t retries = 0;
    *options = (CaptureOptions){
        .repository_root = capture_profile_root(request, err), .duration_ms = 1000, .include_dataset_ops = true};
    bool ok = options->repository_root &&
              (!request_switch(request, "is_tpu_name") ||
               error_set(err, ERROR_USAGE, "Contrail looks up no TPU by name; give its address, as IP:8466")) &&
              capture_set_workers(options, request->arena, request_text(request, "service_addr"),
                                  request_text(request, "worker_list"), err) &&
              request_integer(request, "duration", 1, CAPTURE_MOST_MS, &options->duration_ms, err) &&
              request_integer(request, "delay", 0, CAPTURE_MOST_MS, &options->delay_ms, err) &&
              request_integer(request, "num_retry", 0, CAPTURE_MOST_ATTEMPTS - 1, &retries, err) &&
              read_level(request, "host_tracer_level", 2, 3, &options->host_level, err) &&
              read_level(request, "device_tracer_level", 1, 1, &options->device_level, err) &&
              read_level(request, "python_tracer_level", 0, 1, &options->python_level, err);
    options->attempts = retries + 1;
    return ok;
}

/* XProf's frontend shows `result` alone, so that has the warnings too. */
static void write_result(Buffer *out, const CaptureResult *result) {
    const TextList *warnings = &result->warnings;
    Buffer text = {0};
    buffer_printf(&text, "Captured the run %s.", result->session_id);
    for (size_t i = 0; i < warnings->texts.count; i++)
        buffer_printf(&text, " %s.", warnings->texts.items[i]);
    buffer_puts(out, "{\"result\":");
    buffer_json_string(out, buffer_text(&text));
    buffer_puts(out, ",\"run\":");
    buffer_json_string(out, result->session_id);
    buffer_puts(out, ",\"warnings\":");
    text_list_put_json(warnings, out);
    buffer_putc(out, '}');
    out->failed |= text.failed || warnings->failed;
    buffer_free(&text);
}

bool capture_profile(const Request *request, Reply *reply, Error *err) {
    CaptureOptions options;
    CaptureResult result = {0};
    bool ok = read_options(request, &options, err);
    options.progress = reply_while_wanted(reply);
    ok = ok && captures_run(request->site->captures, request_text(request, "id"), options, &result, err);
    if (ok)
        write_result(reply_body(reply), &result);
    text_list_free(&result.warnings);
    /* XProf 2.24's dialog, which always sends is_tpu_name, shows the error of a 500 as "[object Object]". */
    if (ok || err->kind == ERROR_FORBIDDEN || !request->site->settings.xprof_ui ||
        !request_find(request, "is_tpu_name"))
        return ok;
    buffer_puts(reply_body(reply), "{\"error\":");
    buffer_json_string(reply_body(reply), err->message);
    buffer_putc(reply_body(reply), '}');
    return true;
}
