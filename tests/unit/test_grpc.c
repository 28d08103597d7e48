/* The gRPC layer: its client against its server on loopback, and the framing alone. */
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "analyzer/base/parallel.h"
#include "analyzer/base/text.h"
#include "analyzer/base/unpack.h"
#include "http/grpc/client.h"
#include "http/grpc/framing.h"
#include "http/grpc/server.h"
#include "proto/profiler.pb-c.h"
#include "tests/unit/support.h"

typedef struct {
    GrpcServer *server;
    GrpcAddress address;
    atomic_int waiting, given_up;
} Fixture;

static void echo(void *context, const ProtobufCMessage *request, GrpcCall *call) {
    (void)context;
    grpc_answer(call, request);
}

static void refuse(void *context, const ProtobufCMessage *request, GrpcCall *call) {
    (void)context, (void)request;
    grpc_refuse(call, GRPC_ALREADY_EXISTS, " 100%% caf\xc3\xa9\n");
}

static void wait_until_unwanted(void *context, const ProtobufCMessage *request, GrpcCall *call) {
    Fixture *fixture = context;
    (void)request;
    fixture->waiting++;
    while (grpc_is_wanted(call))
        usleep(1000);
    fixture->given_up++;
}

/* Asks for a GiB for each byte of the request. */
static void hold(void *context, const ProtobufCMessage *request, GrpcCall *call) {
    (void)context;
    if (grpc_hold(call, ((const Contrail__MonitorResponse *)request)->data.len << 30))
        grpc_answer(call, request);
}

static int start_server(void **state) {
    static const GrpcMethod methods[] = {{"/t/Echo", &contrail__monitor_response__descriptor, echo},
                                         {"/t/Refuse", &contrail__monitor_response__descriptor, refuse},
                                         {"/t/Wait", &contrail__monitor_response__descriptor, wait_until_unwanted},
                                         {"/t/Hold", &contrail__monitor_response__descriptor, hold},
                                         {0}};
    Error err;
    char text[32];
    Fixture *fixture = *state = calloc(1, sizeof *fixture);
    assert_ok(fixture && (fixture->server = grpc_server_start("127.0.0.1", 0, methods, fixture, &err)));
    snprintf(text, sizeof text, "127.0.0.1:%u", grpc_server_address(fixture->server)->port);
    assert_ok(grpc_parse_address(text, 0, &fixture->address, &err));
    return 0;
}

static int stop_server(void **state) {
    grpc_server_stop(((Fixture *)*state)->server);
    free(*state);
    return 0;
}

/* Sends `size` bytes; if the call succeeds, they must come back. */
static GrpcStatus call_with(GrpcRequest request, size_t size) {
    Contrail__MonitorResponse message = CONTRAIL__MONITOR_RESPONSE__INIT;
    ByteArray reply;
    GrpcStatus status;
    Arena arena = {0};
    Error err;
    message.data = (ProtobufCBinaryData){size, arena_alloc(&arena, size + 1, 1)};
    for (size_t at = 0; at < size; at++)
        message.data.data[at] = (uint8_t)(at * 7 + at / 251);
    request.request = &message.base;
    if (grpc_call(&request, &reply, &status)) {
        const Contrail__MonitorResponse *back =
            unpack_message(&arena, message.base.descriptor, (Bytes){reply.items, reply.count}, 0, &err);
        if (!back || back->data.len != size || (size && memcmp(back->data.data, message.data.data, size) != 0))
            grpc_status_fill(&status, GRPC_DATA_LOSS, GRPC_BY_US, "another message came back");
    }
    array_free(&reply);
    arena_free(&arena);
    return status;
}

static void messages_of_any_size_come_back(void **state) {
    GrpcRequest request = {&((Fixture *)*state)->address, "/t/Echo", .timeout_ms = 60000};
    static const size_t sizes[] = {0, 1, 16384, 65535, 40 << 20 /* More than a window. */};
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        assert_int_equal(call_with(request, sizes[i]).code, GRPC_OK);
}

static void refusals_keep_their_code_and_words(void **state) {
    const GrpcAddress *address = &((Fixture *)*state)->address;
    GrpcStatus status = call_with((GrpcRequest){address, .method = "/t/Refuse"}, 3);
    assert_true(status.code == GRPC_ALREADY_EXISTS && status.origin == GRPC_BY_SERVER);
    assert_string_equal(status.message, " 100% caf\xc3\xa9\n");
    for (int round = 0; round < 20; round++) /* It comes while the request is still being sent. */
        assert_int_equal(call_with((GrpcRequest){address, .method = "/t/None"}, 1 << 20).code, GRPC_UNIMPLEMENTED);
}

static void calls_share_a_limit_on_what_they_hold(void **state) {
    GrpcRequest request = {&((Fixture *)*state)->address, .method = "/t/Hold"};
    assert_int_equal(call_with(request, 5).code, GRPC_RESOURCE_EXHAUSTED);
    assert_int_equal(call_with(request, 3).code, GRPC_OK);
    for (int tries = 0; call_with(request, 3).code; tries++) { /* The last call gives its share back as it ends. */
        assert_true(tries < 10000);
        usleep(1000);
    }
}

static bool until_waiting(void *context, uint64_t bytes) {
    (void)bytes;
    return !((Fixture *)context)->waiting;
}

static void a_handler_hears_of_a_cancellation_and_of_a_deadline(void **state) {
    Fixture *fixture = *state;
    GrpcRequest cancelled = {&fixture->address, "/t/Wait", .progress = {until_waiting, fixture}};
    assert_int_equal(call_with(cancelled, 0).code, GRPC_CANCELLED);
    assert_int_equal(call_with((GrpcRequest){&fixture->address, "/t/Wait", .timeout_ms = 150}, 0).code,
                     GRPC_DEADLINE_EXCEEDED);
    for (int tries = 0; tries < 10000 && fixture->given_up < fixture->waiting; tries++)
        usleep(1000);
    assert_int_equal(fixture->given_up, fixture->waiting);
}

static bool stop_once_waiting(void *context, uint64_t bytes) {
    Fixture *fixture = context;
    if (!until_waiting(fixture, bytes)) {
        grpc_server_stop(fixture->server);
        fixture->server = NULL;
    }
    return true;
}

static void a_server_that_stops_cuts_its_calls(void **state) {
    Fixture *fixture = *state;
    GrpcStatus status =
        call_with((GrpcRequest){&fixture->address, "/t/Wait", .progress = {stop_once_waiting, fixture}}, 0);
    assert_true(status.code == GRPC_UNAVAILABLE && status.origin == GRPC_CUT && fixture->given_up == 1);
}

static bool echo_task(void *context, size_t task, int worker, Error *err) {
    GrpcStatus status = call_with((GrpcRequest){&((Fixture *)context)->address, .method = "/t/Echo"}, task * 100);
    (void)worker;
    return !status.code || error_set(err, ERROR_IO, "%s", status.message);
}

static void more_connections_than_places_are_served_in_turn(void **state) {
    Error err;
    assert_ok(parallel_for(4 * GRPC_MOST_CONNECTIONS, echo_task, *state, &err));
}

static bool answer_as_http_1(void *context, uint64_t bytes) {
    static const char page[] = "HTTP/1.1 400 Bad Request\r\nContent-Length: 0\r\n\r\n";
    int *fds = context;
    (void)bytes;
    if (fds[1] < 0 && (fds[1] = accept(fds[0], NULL, NULL)) >= 0)
        return write(fds[1], page, sizeof page - 1) > 0;
    return true;
}

static void another_kind_of_server_is_told_from_none(void **state) {
    Error err;
    Address bound;
    int fds[] = {listener_open("127.0.0.1", 0, false, &bound, &err), -1};
    GrpcAddress address = ((Fixture *)*state)->address;
    address.port = bound.port;
    GrpcRequest request = {&address, "/t/Echo", .timeout_ms = 60000, .progress = {answer_as_http_1, fds}};
    assert_int_equal(call_with(request, 0).origin, GRPC_NOT_GRPC);
    shutdown(fds[0], SHUT_RDWR); /* The port stays ours, and nothing listens on it. */
    assert_int_equal(call_with(request, 0).origin, GRPC_NOT_CONNECTED);
    close(fds[0]);
    close(fds[1]);
}

static GrpcCode receive(const char *data, size_t size, bool *is_whole) {
    GrpcInbox inbox = {0};
    GrpcStatus status = {0};
    for (size_t at = 0; at < size && grpc_inbox_add(&inbox, (Bytes){(const uint8_t *)data + at, 1}, &status);)
        at++;
    *is_whole = grpc_inbox_is_whole(&inbox);
    array_free(&inbox.body);
    return status.code;
}

static void framing_refuses_what_a_unary_call_cannot_have(void **state) {
    bool is_whole;
    (void)state;
    assert_true(receive("\0\0\0\0\2ab", 7, &is_whole) == GRPC_OK && is_whole);
    assert_true(receive("\0\x40\0\0\0ab", 7, &is_whole) == GRPC_OK && !is_whole);
    assert_int_equal(receive("\0\x40\0\0\1", 5, &is_whole), GRPC_RESOURCE_EXHAUSTED);
    assert_int_equal(receive("\1\0\0\0\0", 5, &is_whole), GRPC_UNIMPLEMENTED);
    assert_int_equal(receive("\0\0\0\0\1ab", 7, &is_whole), GRPC_INTERNAL);
    assert_int_equal(grpc_parse_timeout(text_bytes("2M")), 120000);
    assert_int_equal(grpc_parse_timeout(text_bytes("1500u")), 2);
    assert_int_equal(grpc_parse_timeout(text_bytes("123456789S")), -1);
}

static void addresses_are_checked(void **state) {
    static const char *const wrong[] = {"",         "host",  ":1",    "host:", "host:0",    "host:65536",
                                        "host:1/x", "a b:1", "::1:9", "[::1",  "http://a:1"};
    GrpcAddress address;
    Error err;
    (void)state;
    for (size_t i = 0; i < COUNT_OF(wrong); i++)
        assert_false(grpc_parse_address(wrong[i], 0, &address, &err));
    assert_ok(grpc_parse_address("grpc://[::1]", 8466, &address, &err));
    assert_string_equal(address.host, "::1");
    assert_string_equal(address.text, "[::1]:8466");
}

#define WITH_SERVER(test) cmocka_unit_test_setup_teardown(test, start_server, stop_server)

int main(void) {
    const struct CMUnitTest tests[] = {
        WITH_SERVER(messages_of_any_size_come_back),
        WITH_SERVER(refusals_keep_their_code_and_words),
        WITH_SERVER(calls_share_a_limit_on_what_they_hold),
        WITH_SERVER(a_handler_hears_of_a_cancellation_and_of_a_deadline),
        WITH_SERVER(a_server_that_stops_cuts_its_calls),
        WITH_SERVER(more_connections_than_places_are_served_in_turn),
        WITH_SERVER(another_kind_of_server_is_told_from_none),
        cmocka_unit_test(framing_refuses_what_a_unary_call_cannot_have),
        cmocka_unit_test(addresses_are_checked),
    };
    parallel_set_threads(8);
    return cmocka_run_group_tests_name("grpc", tests, NULL, NULL);
}
