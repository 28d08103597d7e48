/* C99, against the installed library: records one of everything.  usage: program LOGDIR
 * It wrote tests/fixtures/recorded_v1, and tests/support/recorded.py says what its trace must hold. */
#include <contrail/record.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>

/* Programs built against an earlier release depend on these. */
typedef char codes_are_fixed[CONTRAIL_OK == 0 && CONTRAIL_ERROR_ARGUMENT == 1 && CONTRAIL_ERROR_ALREADY_STARTED == 2 &&
                                     CONTRAIL_ERROR_NOT_STARTED == 3 && CONTRAIL_ERROR_REMOTE_SESSION == 4 &&
                                     CONTRAIL_ERROR_MEMORY == 5 && CONTRAIL_ERROR_WRITE == 6 &&
                                     CONTRAIL_ERROR_SERVER_RUNNING == 7 && CONTRAIL_ERROR_NO_SERVER == 8 &&
                                     CONTRAIL_ERROR_LISTEN == 9
                                 ? 1
                                 : -1];

/* The library has functions of these names too, and must keep to its own. */
int arena_free, hash_bytes, grpc_server_start, contrail__xevent__descriptor;

static void *overflow(void *unused) {
    contrail_set_thread_name("loader");
    for (int i = 0; i < 200; i++) {
        CONTRAIL_SCOPE("read");
    }
    return unused;
}

static void run_step(int number) {
    char name[32];
    CONTRAIL_SCOPED step = contrail_begin_step("update", number);
    contrail_arg_int(step, "group_id", 99);
    contrail_scope input = contrail_begin_input("next_batch");
    poll(NULL, 0, 2);
    contrail_end(input);
    snprintf(name, sizeof name, "layer_%d", number % 2);
    CONTRAIL_SCOPED layer = contrail_begin(name);
    contrail_arg_int(layer, "rows", -number);
    contrail_arg_double(layer, "rate", 0.5);
    contrail_arg_string(layer, "label", "caf\xc3\xa9 \xff");
    contrail_counter("queue", number + 0.5);
    poll(NULL, 0, 1);
}

static void run_steps_without_work(void) {
    contrail_scope bare = contrail_begin_step("update", 13);
    poll(NULL, 0, 1);
    contrail_end(bare);
    CONTRAIL_SCOPED step = contrail_begin_step("update", 14);
    CONTRAIL_SCOPED input = contrail_begin_input("next_batch");
    poll(NULL, 0, 2);
}

int main(int argc, char **argv) {
    contrail_options options = CONTRAIL_OPTIONS_INIT;
    contrail_trace *trace = NULL;
    pthread_t loader;
    options.thread_bytes = 4096;
    contrail_set_thread_name("trainer");
    if (argc != 2 || contrail_start_server(0) || contrail_start(&options) ||
        pthread_create(&loader, NULL, overflow, NULL) || pthread_join(loader, NULL))
        return 1;
    for (int number = 10; number < 13; number++)
        run_step(number);
    run_steps_without_work();
    contrail_begin_step("update", 15);
    int has_failed =
        contrail_stop(&trace) || contrail_save(trace, argv[1], "recorded", "host0") || contrail_stop_server();
    fputs(contrail_last_error(), stderr);
    contrail_trace_free(trace);
    return has_failed;
}
