#include "http/grpc/capture.h"

#include <inttypes.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <time.h>

#include "analyzer/base/clock.h"
#include "http/grpc/capture_reply.h"
#include "http/grpc/framing.h"
#include "proto/profiler.pb-c.h"

enum {
    TICK_MS = 100,
    PAUSE_MS = 500, /* The least time from one attempt to the next, so that a busy or starting job has a chance. */
    DEFAULT_TIMEOUT_MS = 120000,
    TERMINATE_TIMEOUT_MS = 10000,
    /* Several workers are given one start time, far enough ahead for all to hear of it. */
    LEAD_MS = 200,
    LEAD_MS_PER_WORKER = 2,
    /* JAX and TensorFlow heed neither Terminate nor a hang-up until that time, so the rest of a delay passes here. */
    MOST_DELAY_AT_WORKER_MS = 1000,
    STACK_BYTES = 1 << 20,
    NAMES_IN_AN_ERROR = 3,
};

typedef struct Capture Capture;

typedef struct {
    Capture *capture;
    Outcome *outcome;
    pthread_t thread;
    bool has_thread, is_sent, is_past_ending;
} Worker;

struct Capture {
    const CaptureOptions *options;
    CaptureFolder folder;
    Worker *workers;
    Outcome *outcomes;
    CaptureState state;
    int64_t start_ms;       /* Of this attempt's recording, by clock_steady_ms. */
    uint64_t start_unix_ns; /* The same for the workers, or 0 for at once. */
    atomic_bool is_cancelled;
    atomic_uint_fast64_t received_bytes;
};

static bool is_ended_early(const Capture *capture) {
    return capture->options->end_early && atomic_load(capture->options->end_early);
}

/* ---- One worker, on its thread ---- */

static bool is_wanted(void *context, uint64_t bytes) {
    (void)bytes;
    return !atomic_load(&((Capture *)context)->is_cancelled);
}

/* False if it did not arrive, and may yet. */
static bool terminate(const Worker *worker) {
    Contrail__TerminateRequest request = CONTRAIL__TERMINATE_REQUEST__INIT;
    request.session_id = worker->capture->folder.name;
    ByteArray reply;
    GrpcStatus status;
    bool ok = grpc_call(&(GrpcRequest){.address = worker->outcome->address,
                                       .method = "/tensorflow.ProfilerService/Terminate",
                                       .request = &request.base,
                                       .timeout_ms = TERMINATE_TIMEOUT_MS,
                                       .progress = {is_wanted, worker->capture}},
                        &reply, &status);
    array_free(&reply);
    return ok || status.origin != GRPC_NOT_CONNECTED;
}

/* A job remembers a Terminate that matches nothing, and ends the next capture of that name with it. So one goes only to
 * a worker that has the request and has not begun to answer, and only once. */
static bool follow_call(void *context, uint64_t bytes) {
    Worker *worker = context;
    Capture *capture = worker->capture;
    atomic_fetch_add(&capture->received_bytes, bytes);
    worker->is_past_ending |= bytes > 0;
    if (is_ended_early(capture) && !worker->is_sent)
        return false;
    if (is_ended_early(capture) && !worker->is_past_ending)
        worker->is_past_ending = terminate(worker);
    return is_wanted(capture, 0);
}

static bool call_profile(Worker *worker, ByteArray *reply, GrpcStatus *status) {
    /* Only servers older than XSpace files read these, and send nothing without them. */
    static const char *const tools[] = {"trace_viewer",  "op_profile", "input_pipeline", "memory_viewer",
                                        "overview_page", "pod_viewer", "xplane.pb"};
    Capture *capture = worker->capture;
    const CaptureOptions *options = capture->options;
    Contrail__ProfileOptions opts = CONTRAIL__PROFILE_OPTIONS__INIT;
    opts.version = 1;
    opts.include_dataset_ops = options->include_dataset_ops;
    opts.host_tracer_level = options->host_level;
    opts.device_tracer_level = options->device_level;
    opts.python_tracer_level = options->python_level;
    opts.enable_hlo_proto = true;
    opts.start_timestamp_ns = capture->start_unix_ns;
    Contrail__ProfileRequest request = CONTRAIL__PROFILE_REQUEST__INIT;
    request.duration_ms = opts.duration_ms = (uint64_t)options->duration_ms;
    request.opts = &opts;
    request.tools = (char **)tools;
    request.n_tools = COUNT_OF(tools);
    request.repository_root = capture->folder.root;
    request.session_id = capture->folder.name;
    request.host_name = (char *)worker->outcome->address->text;
    request.emit_xspace = true;
    int64_t timeout_ms = options->timeout_ms ? options->timeout_ms : max_i64(DEFAULT_TIMEOUT_MS, options->duration_ms);
    timeout_ms += max_i64(capture->start_ms - clock_steady_ms(), 0) + options->duration_ms;
    return grpc_call(&(GrpcRequest){.address = worker->outcome->address,
                                    .method = "/tensorflow.ProfilerService/Profile",
                                    .request = &request.base,
                                    .timeout_ms = (timeout_ms + TICK_MS - 1) / TICK_MS * TICK_MS,
                                    .progress = {follow_call, worker},
                                    .is_sent = &worker->is_sent},
                     reply, status);
}

static void *run_worker(void *context) {
    Worker *worker = context;
    Capture *capture = worker->capture;
    Outcome *outcome = worker->outcome;
    ByteArray reply;
    GrpcStatus status;
    if (call_profile(worker, &reply, &status))
        capture_reply_save((Bytes){reply.items, reply.count}, &capture->folder, &capture->is_cancelled, outcome);
    else
        outcome_set_status(outcome, &status);
    array_free(&reply);
    if (is_ended_early(capture) &&
        (outcome->kind == OUTCOME_IDLE || (status.code == GRPC_CANCELLED && !worker->is_sent)))
        outcome_set(outcome, OUTCOME_TOO_SOON, "%s", "");
    /* An idle job writes a file too, and one that died may leave half of one. But a shared disk may show a good one
     * late. */
    if (outcome->kind != OUTCOME_SAVED && outcome->kind != OUTCOME_ELSEWHERE)
        capture_folder_remove(&capture->folder, outcome_xspace_file(outcome).text);
    return NULL;
}

/* ---- One attempt ---- */

static void report(Capture *capture) {
    const CaptureOptions *options = capture->options;
    CaptureState *state = &capture->state;
    int64_t to_start_ms = capture->start_ms - clock_steady_ms(), to_end_ms = to_start_ms + options->duration_ms;
    Error ignored;
    if (to_end_ms <= 0 || is_ended_early(capture))
        state->phase = CAPTURE_COLLECTING;
    else
        state->phase = to_start_ms > 0 ? CAPTURE_WAITING : CAPTURE_RECORDING;
    state->left_ms = state->phase == CAPTURE_COLLECTING ? 0 : to_start_ms > 0 ? to_start_ms : to_end_ms;
    state->received_bytes = atomic_load(&capture->received_bytes);
    if (!progress_check(options->progress, &ignored))
        atomic_store(&capture->is_cancelled, true);
    if (options->watch)
        options->watch(options->progress.context, state);
}

static bool may_go_on(Capture *capture) { return is_wanted(capture, 0) && !is_ended_early(capture); }

static bool wait_until(Capture *capture, int64_t until_ms) {
    for (int64_t left_ms; report(capture), may_go_on(capture) && (left_ms = until_ms - clock_steady_ms()) > 0;)
        nanosleep(&(struct timespec){.tv_nsec = min_i64(left_ms, TICK_MS) * 1000000}, NULL);
    return may_go_on(capture);
}

static int64_t unix_ns_in(int64_t ms) { return clock_ns(CLOCK_REALTIME) + ms * 1000000; }

/* The threads take no signals, which stay the caller's. */
static void start_workers(Capture *capture) {
    pthread_attr_t attributes;
    sigset_t all, before;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    for (size_t i = 0; i < capture->options->worker_count; i++) {
        Worker *worker = &capture->workers[i];
        *worker = (Worker){.capture = capture, .outcome = &capture->outcomes[i]};
        worker->has_thread = pthread_create(&worker->thread, &attributes, run_worker, worker) == 0;
        if (!worker->has_thread)
            outcome_set(worker->outcome, OUTCOME_FAILED, "this machine cannot start a thread for it");
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
}

static void join_workers(Capture *capture) {
    for (size_t i = 0; i < capture->options->worker_count;) {
        int64_t until_ns = unix_ns_in(TICK_MS);
        struct timespec until = {until_ns / 1000000000, until_ns % 1000000000};
        while (i < capture->options->worker_count &&
               (!capture->workers[i].has_thread || pthread_timedjoin_np(capture->workers[i].thread, NULL, &until) == 0))
            i++;
        if (i < capture->options->worker_count)
            report(capture);
    }
}

/* False if it was ended before any worker was called. */
static bool attempt(Capture *capture, int64_t delay_ms, int64_t pause_ms) {
    int64_t count = (int64_t)capture->options->worker_count;
    int64_t lead_ms =
        max_i64(min_i64(delay_ms, MOST_DELAY_AT_WORKER_MS), count > 1 ? LEAD_MS + LEAD_MS_PER_WORKER * count : 0);
    atomic_store(&capture->received_bytes, 0);
    capture->start_ms = clock_steady_ms() + max_i64(delay_ms, pause_ms + lead_ms);
    if (!wait_until(capture, capture->start_ms - lead_ms))
        return false;
    capture->start_ms = clock_steady_ms() + lead_ms;
    capture->start_unix_ns = lead_ms ? (uint64_t)unix_ns_in(lead_ms) : 0;
    start_workers(capture);
    join_workers(capture);
    return true;
}

/* ---- The capture ---- */

static size_t count_outcomes(const Capture *capture, OutcomeKind kind) {
    size_t count = 0;
    for (size_t i = 0; i < capture->options->worker_count; i++)
        count += capture->outcomes[i].kind == kind;
    return count;
}

/* NULL once a trace exists anywhere, since another attempt would overwrite it. */
static const char *why_again(const Capture *capture) {
    const char *why = NULL;
    if (count_outcomes(capture, OUTCOME_SAVED) || count_outcomes(capture, OUTCOME_ELSEWHERE))
        return NULL;
    for (size_t i = 0; !why && i < capture->options->worker_count; i++)
        why = outcome_why_again(&capture->outcomes[i]);
    return why;
}

/* Returns how many were made. */
static int64_t make_attempts(Capture *capture) {
    CaptureState *state = &capture->state;
    int64_t made = 0;
    *state = (CaptureState){.attempt = 1, .why_again = ""};
    for (int64_t pause_ms = 0; attempt(capture, made ? 0 : capture->options->delay_ms, pause_ms); state->attempt++) {
        state->why_again = why_again(capture);
        if (++made >= capture->options->attempts || !state->why_again)
            break;
        pause_ms = max_i64(capture->start_ms + PAUSE_MS - clock_steady_ms(), 0);
    }
    return made;
}

static bool fail(const Capture *capture, int64_t attempts, Error *err) {
    TextList causes = {0};
    Buffer text = {0};
    outcome_describe(capture->outcomes, capture->options->worker_count, capture->folder.path, NAMES_IN_AN_ERROR,
                     &causes);
    if (attempts > 1)
        buffer_printf(&text, "after %" PRId64 " attempts: ", attempts);
    for (size_t i = 0; i < causes.texts.count; i++)
        buffer_printf(&text, "%s%s", i ? ". " : "", causes.texts.items[i]);
    error_fill(err, ERROR_IO, -1, "%s", buffer_text(&text));
    if (causes.failed || text.failed)
        (void)error_memory(err);
    buffer_free(&text);
    text_list_free(&causes);
    return false;
}

static bool conclude(const Capture *capture, int64_t attempts, CaptureResult *result, Error *err) {
    size_t count = capture->options->worker_count;
    if (!attempts)
        return error_set(err, ERROR_IO, "the capture was ended before it began");
    result->saved_count = count_outcomes(capture, OUTCOME_SAVED);
    if (atomic_load(&capture->is_cancelled))
        return result->saved_count
                   ? error_set(err, ERROR_IO, "the capture was given up; %zu of %zu traces are in %.800s",
                               result->saved_count, count, capture->folder.path)
                   : error_set(err, ERROR_IO, "the capture was given up, and nothing is kept");
    result->is_idle = count_outcomes(capture, OUTCOME_IDLE) == count;
    outcome_describe(capture->outcomes, count, capture->folder.path, SIZE_MAX, &result->warnings);
    return result->saved_count || fail(capture, attempts, err);
}

/* A worker has a connection, and one more to end it, or else a file. The usual soft limit is 1,024. */
static void allow_open_files(size_t worker_count) {
    struct rlimit limit;
    rlim_t needed = 2 * worker_count + 512;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0 && limit.rlim_cur < needed) {
        limit.rlim_cur = min_size(needed, limit.rlim_max);
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}

static bool check_options(const CaptureOptions *options, Error *err) {
    if (!options->worker_count || options->worker_count > CAPTURE_MOST_WORKERS)
        return error_set(err, ERROR_USAGE, "a capture takes 1 to %d workers", CAPTURE_MOST_WORKERS);
    return (options->duration_ms > 0 && options->duration_ms <= CAPTURE_MOST_MS && options->delay_ms >= 0 &&
            options->delay_ms <= CAPTURE_MOST_MS) ||
           error_set(err, ERROR_USAGE, "a capture needs a duration, and neither that nor its delay may pass 24 hours");
}

bool capture_run(const CaptureOptions *options, CaptureResult *result, Error *err) {
    *result = (CaptureResult){0};
    Capture capture = {.options = options};
    if (!check_options(options, err) ||
        !capture_folder_open(&capture.folder, options->repository_root, options->session_id, options->delay_ms, err))
        return false;
    snprintf(result->session_id, sizeof result->session_id, "%s", capture.folder.name);
    allow_open_files(options->worker_count);
    capture.workers = calloc(options->worker_count, sizeof *capture.workers);
    capture.outcomes = calloc(options->worker_count, sizeof *capture.outcomes);
    bool ok = (capture.workers && capture.outcomes) || error_memory(err);
    for (size_t i = 0; ok && i < options->worker_count; i++)
        capture.outcomes[i].address = &options->workers[i];
    ok = ok && conclude(&capture, make_attempts(&capture), result, err);
    capture_folder_close(&capture.folder);
    free(capture.workers);
    free(capture.outcomes);
    return ok;
}
