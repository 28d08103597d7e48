/* The recorder's server, called by our own client. */
#include <netinet/in.h>
#include <stdio.h>

#include "analyzer/base/clock.h"
#include "analyzer/base/text.h"
#include "analyzer/base/unpack.h"
#include "http/grpc/client.h"
#include "proto/profiler.pb-c.h"
#include "tests/unit/recording.h"

enum { HOUR_MS = 3600000 };

typedef struct {
    Contrail__ProfileRequest request;
    Contrail__ProfileOptions options;
    int64_t timeout_ms;
    atomic_bool gives_up;
    pthread_t thread;
    GrpcStatus status;
    ByteArray reply;
} Capture;

static GrpcAddress address;

static bool exists(const char *name) { return access(in_folder(name), F_OK) == 0; }

static int set_up_server(void **state) {
    char text[32];
    Error err;
    if (contrail_start_server(0) != CONTRAIL_OK)
        return 1;
    snprintf(text, sizeof text, "127.0.0.1:%d", contrail_server_port());
    return !grpc_parse_address(text, 0, &address, &err) || set_up(state);
}

static Capture *capture_new(const char *session_id, uint64_t duration_ms) {
    Capture *capture = need(arena_new(&arena, Capture, 1));
    contrail__profile_request__init(&capture->request);
    contrail__profile_options__init(&capture->options);
    capture->options.version = capture->options.host_tracer_level = 1;
    capture->options.duration_ms = duration_ms;
    capture->request.opts = &capture->options;
    capture->request.repository_root = (char *)in_folder("root");
    capture->request.session_id = (char *)session_id;
    capture->request.host_name = "worker:1";
    capture->request.emit_xspace = true;
    return capture;
}

static bool goes_on(void *capture, uint64_t bytes) {
    (void)bytes;
    return !((Capture *)capture)->gives_up;
}

static void *call_profile(void *context) {
    Capture *capture = context;
    GrpcRequest request = {&address, "/tensorflow.ProfilerService/Profile", &capture->request.base, capture->timeout_ms,
                           .progress = {goes_on, capture}};
    grpc_call(&request, &capture->reply, &capture->status);
    return NULL;
}

static void capture_begin(Capture *capture) { capture->thread = spawn(call_profile, capture); }

static Contrail__ProfileResponse *capture_end(Capture *capture, GrpcCode code) {
    Error err;
    pthread_join(capture->thread, NULL);
    assert_int_equal(capture->status.code, code);
    Bytes bytes = {capture->reply.items, capture->reply.count};
    Contrail__ProfileResponse *reply = unpack_message(&arena, &contrail__profile_response__descriptor, bytes, 0, &err);
    array_free(&capture->reply);
    return need(reply);
}

static Contrail__ProfileResponse *capture_run(Capture *capture, GrpcCode code) {
    capture_begin(capture);
    return capture_end(capture, code);
}

static void terminate(const char *session_id) {
    Contrail__TerminateRequest message = CONTRAIL__TERMINATE_REQUEST__INIT;
    ByteArray reply;
    GrpcStatus status;
    message.session_id = (char *)session_id;
    assert_true(grpc_call(&(GrpcRequest){&address, "/tensorflow.ProfilerService/Terminate", .request = &message.base},
                          &reply, &status));
    array_free(&reply);
}

static Capture *capture_until_told(Capture *capture) {
    capture_begin(capture);
    WAIT_FOR(contrail_is_recording());
    mark("work");
    return capture;
}

static Contrail__XSpace *space_of(const Contrail__ProfileResponse *reply) { return parse(unpack_bytes(reply->xspace)); }

static void a_capture_comes_in_the_reply_or_goes_to_a_file(void **state) {
    (void)state;
    for (int emits = 1; emits >= 0; emits--) {
        Capture *capture = capture_new("run", UINT64_MAX);
        capture->request.emit_xspace = emits;
        capture_until_told(capture);
        terminate("run");
        Contrail__ProfileResponse *reply = capture_end(capture, GRPC_OK);
        assert_false(reply->empty_trace);
        assert_int_equal(exists("root"), !emits);
        assert_int_equal(reply->xspace.len > 0, emits);
        assert_string_equal(describe(emits ? space_of(reply) : parse_file(in_folder("root/run/worker_1.xplane.pb"))),
                            "main: work;");
    }
}

static void one_session_at_a_time_whoever_starts_it(void **state) {
    (void)state;
    Capture *first = capture_until_told(capture_new("first", HOUR_MS)), *second = capture_new("second", 1);
    capture_run(second, GRPC_INTERNAL);
    assert_string_equal(second->status.message, "Another profiling session active.");
    assert_status(contrail_start(NULL), ERROR_ALREADY_STARTED);
    assert_status(contrail_stop(NULL), ERROR_REMOTE_SESSION);
    terminate("another");
    usleep(30000);
    mark("more");
    terminate("first");
    assert_string_equal(describe(space_of(capture_end(first, GRPC_OK))), "main: work more;");

    assert_status(contrail_start(NULL), OK);
    capture_run(second, GRPC_INTERNAL);
    terminate("");
    assert_status(contrail_stop_server(), OK);
    mark("own");
    assert_string_equal(stop_and_describe(), "main: own;");
}

static void a_capture_waits_for_its_start_and_lasts_its_duration(void **state) {
    Capture *capture = capture_new("run", 30);
    (void)state;
    capture->options.start_timestamp_ns = (uint64_t)clock_ns(CLOCK_REALTIME) + 50000000;
    Contrail__ProfileResponse *reply = capture_run(capture, GRPC_OK);
    Contrail__XStat **times = space_of(reply)->planes[1]->stats;
    assert_true(reply->empty_trace);
    assert_true(times[0]->uint64_value >= capture->options.start_timestamp_ns);
    assert_true(times[1]->uint64_value >= times[0]->uint64_value + 30000000);
}

static void capture_nothing(void) {
    Capture *off = capture_new("run", 20), *outer = capture_new("run", 0), *overtaken = capture_new("late", HOUR_MS);
    off->options.host_tracer_level = 0;
    assert_true(capture_run(off, GRPC_OK)->empty_trace);
    outer->request.duration_ms = HOUR_MS;
    assert_true(capture_run(outer, GRPC_OK)->empty_trace);
    outer->request.opts = NULL;
    assert_true(capture_run(outer, GRPC_OK)->empty_trace);
    terminate("late");
    terminate("late");
    assert_true(capture_run(overtaken, GRPC_OK)->empty_trace);
    capture_until_told(overtaken); /* A Terminate ends only one. */
    terminate("late");
    assert_false(capture_end(overtaken, GRPC_OK)->empty_trace);
}

static void some_captures_of_a_busy_program_are_empty(void **state) {
    (void)state;
    with_writers(capture_nothing, 1);
}

static void without_a_version_the_level_and_the_start_are_ignored(void **state) {
    Capture *capture = capture_new("run", HOUR_MS);
    (void)state;
    capture->options.version = capture->options.host_tracer_level = 0;
    capture->options.start_timestamp_ns = UINT64_MAX;
    capture_until_told(capture);
    terminate("run");
    assert_false(capture_end(capture, GRPC_OK)->empty_trace);
}

static void a_capture_that_is_given_up_frees_the_server_and_writes_nothing(void **state) {
    Capture *late = capture_new("run", HOUR_MS), *left = capture_new("run", HOUR_MS);
    (void)state;
    late->request.emit_xspace = left->request.emit_xspace = false;
    capture_until_told(left)->gives_up = true;
    capture_end(left, GRPC_CANCELLED);
    WAIT_FOR(contrail_start(NULL) == CONTRAIL_OK);
    assert_string_equal(stop_and_describe(), "");
    late->timeout_ms = 50;
    capture_run(late, GRPC_DEADLINE_EXCEEDED);
    WAIT_FOR(contrail_start(NULL) == CONTRAIL_OK);
    assert_status(contrail_stop_server(), OK);
    assert_false(exists("root/run"));
}

static void stopping_the_server_cuts_its_capture(void **state) {
    Capture *capture = capture_until_told(capture_new("run", HOUR_MS));
    int port = contrail_server_port();
    (void)state;
    assert_status(contrail_start_server(0), ERROR_SERVER_RUNNING);
    assert_int_equal(contrail_server_port(), port);
    assert_status(contrail_stop_server(), OK);
    assert_int_equal(contrail_server_port(), 0);
    assert_status(contrail_start(NULL), OK);
    capture_end(capture, GRPC_UNAVAILABLE);
    assert_status(contrail_start_server(0), OK);
}

static void names_cannot_leave_the_root(void **state) {
    const char *const names[] = {
        "..", ".", "../out", "a/../../out", in_folder("out"), arena_printf(&arena, "%300d", 1)};
    (void)state;
    for (size_t i = 0; i < 2 * COUNT_OF(names); i++) {
        Capture *capture = capture_new("run", 1);
        capture->request.emit_xspace = false;
        *(i % 2 ? &capture->request.session_id : &capture->request.host_name) = (char *)names[i / 2];
        capture_run(capture, GRPC_INVALID_ARGUMENT);
    }
    assert_int_equal(count_entries(""), 0);
}

static void a_root_that_cannot_be_made_fails_before_the_capture(void **state) {
    Capture *capture = capture_new("run", HOUR_MS);
    (void)state;
    fclose(need(fopen(in_folder("file"), "w")));
    capture->request.emit_xspace = false;
    capture->request.repository_root = (char *)in_folder("file/root");
    capture_run(capture, GRPC_INTERNAL);
    assert_true(text_contains(capture->status.message, "file/root: Not a directory"));
    assert_status(contrail_start(NULL), OK);
}

/* The address of this process's socket that listens on `port`, or 0. */
static uint32_t listening_address(int port) {
    for (int fd = 0; fd < 256; fd++) {
        struct sockaddr_in local = {0};
        int listens = 0;
        if (getsockopt(fd, SOL_SOCKET, SO_ACCEPTCONN, &listens, &(socklen_t){sizeof listens}) == 0 && listens &&
            getsockname(fd, (struct sockaddr *)&local, &(socklen_t){sizeof local}) == 0 &&
            ntohs(local.sin_port) == port)
            return ntohl(local.sin_addr.s_addr);
    }
    return 0;
}

static void it_listens_on_loopback_or_says_why_not(void **state) {
    struct sockaddr_in taken = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    (void)state;
    assert_int_equal(listening_address(contrail_server_port()), INADDR_LOOPBACK);
    assert_status(contrail_stop_server(), OK);
    assert_int_equal(bind(fd, (struct sockaddr *)&taken, sizeof taken) | listen(fd, 1), 0);
    assert_int_equal(getsockname(fd, (struct sockaddr *)&taken, &(socklen_t){sizeof taken}), 0);
    assert_status(contrail_start_server(ntohs(taken.sin_port)), ERROR_LISTEN);
    assert_true(text_ends(contrail_last_error(), "on 127.0.0.1 is in use"));
    close(fd);
    assert_status(contrail_start_server(65536), ERROR_ARGUMENT);
    assert_status(contrail_start_server_on("127.0.0.2", 0, NULL), OK);
    assert_int_equal(listening_address(contrail_server_port()), INADDR_LOOPBACK + 1);
}

static bool has_no_server(void) {
    return !contrail_server_port() && contrail_stop_server() == CONTRAIL_ERROR_NO_SERVER &&
           !listening_address(address.port) && starts_afresh();
}

static void a_fork_leaves_the_server_with_the_parent(void **state) {
    Capture *capture = capture_until_told(capture_new("run", HOUR_MS));
    (void)state;
    assert_int_equal(in_child(has_no_server), 0);
    terminate("run");
    assert_string_equal(describe(space_of(capture_end(capture, GRPC_OK))), "main: work;");
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up_server, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(a_capture_comes_in_the_reply_or_goes_to_a_file),
        TEST(one_session_at_a_time_whoever_starts_it),
        TEST(a_capture_waits_for_its_start_and_lasts_its_duration),
        TEST(some_captures_of_a_busy_program_are_empty),
        TEST(without_a_version_the_level_and_the_start_are_ignored),
        TEST(a_capture_that_is_given_up_frees_the_server_and_writes_nothing),
        TEST(stopping_the_server_cuts_its_capture),
        TEST(names_cannot_leave_the_root),
        TEST(a_root_that_cannot_be_made_fails_before_the_capture),
        TEST(it_listens_on_loopback_or_says_why_not),
        TEST(a_fork_leaves_the_server_with_the_parent),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
