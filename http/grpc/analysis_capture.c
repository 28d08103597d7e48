/* NewSession: a capture of the hosts that the caller names, into the logdir. */
#include <time.h>

#include "analyzer/base/clock.h"
#include "analyzer/base/text.h"
#include "http/grpc/analysis_methods.h"
#include "http/server/captures.h"

static bool is_wanted(void *call, uint64_t bytes) {
    (void)bytes;
    return grpc_is_wanted(call);
}

static bool read_hosts(Arena *arena, const Contrail__NewSessionRequest *asked, CaptureOptions *options, Error *err) {
    if (!asked->n_hosts || asked->n_hosts > CAPTURE_MOST_WORKERS)
        return error_set(err, ERROR_USAGE, "hosts must name 1 to %d workers", CAPTURE_MOST_WORKERS);
    GrpcAddress *workers = arena_new(arena, GrpcAddress, asked->n_hosts);
    if (!workers)
        return error_memory(err);
    options->workers = workers;
    for (size_t i = 0; i < asked->n_hosts; i++) {
        GrpcAddress *worker = &workers[options->worker_count];
        if (!grpc_parse_address(asked->hosts[i], ANALYSIS_USUAL_PORT, worker, err))
            return false;
        const GrpcAddress *first = workers;
        while (strcasecmp(first->text, worker->text) != 0)
            first++;
        options->worker_count += first == worker;
    }
    return true;
}

/* Whatever is past the limit stays past it, for capture_run to refuse. */
static int64_t bounded_ms(uint64_t ms) { return ms > CAPTURE_MOST_MS ? CAPTURE_MOST_MS + 1 : (int64_t)ms; }

static int64_t ms_until(uint64_t unix_ns) {
    uint64_t now_ns = (uint64_t)clock_ns(CLOCK_REALTIME);
    return unix_ns > now_ns ? bounded_ms((unix_ns - now_ns) / 1000000) : 0;
}

/* As a job reads them: options without a version keep the default levels. */
static void read_levels_and_times(const Contrail__ProfileRequest *profile, CaptureOptions *options) {
    const Contrail__ProfileOptions *opts = profile->opts;
    options->duration_ms = bounded_ms(opts && opts->duration_ms ? opts->duration_ms : profile->duration_ms);
    options->include_dataset_ops = !opts || opts->include_dataset_ops;
    options->host_level = 2;
    options->device_level = 1;
    if (!opts || !opts->version)
        return;
    options->host_level = opts->host_tracer_level;
    options->device_level = opts->device_tracer_level;
    options->python_level = opts->python_tracer_level;
    options->delay_ms = ms_until(opts->start_timestamp_ns);
}

static bool read_options(const SiteSettings *settings, Arena *arena, const Contrail__NewSessionRequest *asked,
                         CaptureOptions *options, Error *err) {
    const Contrail__ProfileRequest *profile = asked->request;
    AnalysisRoot root;
    if (settings->hide_capture_profile_button)
        return error_set(err, ERROR_FORBIDDEN,
                         "this server captures nothing, as it was started with --hide_capture_profile_button");
    if (!profile)
        return error_set(err, ERROR_USAGE, "the field `request` is missing, and with it the duration");
    const char *id = *asked->session_id ? asked->session_id : profile->session_id;
    options->session_id = *id ? id : NULL;
    read_levels_and_times(profile, options);
    return read_hosts(arena, asked, options, err) &&
           analysis_root_read(settings, arena,
                              *asked->repository_root ? asked->repository_root : profile->repository_root, &root,
                              err) &&
           (options->repository_root = analysis_root_for_capture(settings, arena, &root, err)) != NULL;
}

static bool answer(GrpcCall *call, Arena *arena, const CaptureResult *result, Error *err) {
    Contrail__NewSessionResponse response = CONTRAIL__NEW_SESSION_RESPONSE__INIT;
    Buffer lines = {0};
    for (size_t i = 0; i < result->warnings.texts.count; i++)
        buffer_printf(&lines, "%s%s", i ? "\n" : "", result->warnings.texts.items[i]);
    response.error_message = text_clean_copy(arena, text_bytes(buffer_text(&lines)));
    response.empty_trace = result->is_idle;
    bool ok = (response.error_message && !lines.failed) || error_memory(err);
    if (ok)
        grpc_answer(call, &response.base);
    buffer_free(&lines);
    return ok;
}

/* One attempt: it is the caller who retries, after an empty trace or UNAVAILABLE. */
static bool capture(const Site *site, const CaptureOptions *options, Arena *arena, GrpcCall *call, Error *err) {
    CaptureResult result = {0};
    bool ok = (captures_run(site->captures, "", *options, &result, err) || result.is_idle) &&
              answer(call, arena, &result, err);
    if (!ok && err->kind == ERROR_IO)
        err->kind = ERROR_REMOTE;
    text_list_free(&result.warnings);
    return ok;
}

void analysis_new_session(void *site, const ProtobufCMessage *message, GrpcCall *call) {
    Arena arena = {0};
    CaptureOptions options = {.attempts = 1, .progress = {is_wanted, call}};
    Error err;
    if (!read_options(&((const Site *)site)->settings, &arena, (const Contrail__NewSessionRequest *)message, &options,
                      &err) ||
        !capture(site, &options, &arena, call, &err))
        analysis_refuse(call, &arena, &err);
    arena_free(&arena);
}
