/* A small training loop that can be profiled while it runs.
 *
 *     cc job.c -o job $(pkg-config --cflags --libs contrail-record)
 *     ./job 9999
 *     contrail capture --service_addr localhost:9999 --logdir logs
 *
 * It prints its port, which for 0 is any free one, and runs steps until its standard input closes (Ctrl-D).
 * `job PORT LOGDIR` records all of its own run instead, and saves it there. */
#include <contrail/record.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static void check(contrail_status status) {
    if (status != CONTRAIL_OK) {
        fprintf(stderr, "job: %s\n", contrail_last_error());
        exit(1);
    }
}

static void work_for(int milliseconds) { poll(NULL, 0, milliseconds); }

static void load_batch(int64_t step) {
    CONTRAIL_SCOPED scope = contrail_begin_input("load_batch");
    contrail_arg_int(scope, "first_example", step * 32);
    contrail_arg_string(scope, "split", "train");
    work_for(2);
}

static void forward(void) {
    CONTRAIL_SCOPE("forward");
    work_for(1);
}

static void backward(void) {
    CONTRAIL_SCOPED scope = contrail_begin("backward");
    contrail_arg_double(scope, "learning_rate", 0.125);
    work_for(2);
}

static void run_step(int64_t step) {
    CONTRAIL_SCOPED scope = contrail_begin_step("train", step);
    load_batch(step);
    forward();
    backward();
    contrail_counter("loss", 1.0 / (double)(step + 1));
}

static int input_is_open(void) {
    char ignored[256];
    struct pollfd input = {STDIN_FILENO, POLLIN, 0};
    return poll(&input, 1, 0) <= 0 || read(STDIN_FILENO, ignored, sizeof ignored) > 0;
}

int main(int argc, char **argv) {
    if (argc < 2 || argc > 3) {
        fputs("usage: job PORT [LOGDIR]\n", stderr);
        return 2;
    }
    const char *logdir = argv[2];
    contrail_set_thread_name("trainer");
    check(contrail_start_server((int)strtol(argv[1], NULL, 10)));
    if (logdir)
        check(contrail_start(NULL));
    printf("%d\n", contrail_server_port());
    fflush(stdout);

    for (int64_t step = 0; step < 5 || input_is_open(); step++)
        run_step(step);

    if (logdir) {
        contrail_trace *trace;
        check(contrail_stop(&trace));
        check(contrail_save(trace, logdir, NULL, NULL));
        puts(contrail_trace_path(trace));
        contrail_trace_free(trace);
    }
    check(contrail_stop_server());
    return 0;
}
