/* The recorder, and our client against its server. `make test` also runs this under ThreadSanitizer, and so it links
 * nothing of support.c. What was recorded is read back with protobuf-c. */
#include <contrail/record.h>
#include <dirent.h>
#include <errno.h>
#include <ftw.h>
#include <math.h>
#include <netinet/in.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "analyzer/base/clock.h"
#include "analyzer/base/text.h"
#include "analyzer/base/unpack.h"
#include "analyzer/record/encode.h"
#include "http/grpc/client.h"
#include "proto/profiler.pb-c.h"
#include "proto/xplane.pb-c.h"
#include "tests/unit/support.h"

enum { HOUR_MS = 3600000, PATIENCE_S = 300 };

#define assert_status(call, status) assert_int_equal(call, CONTRAIL_##status)
#define WAIT_FOR(condition) \
    while (!(condition))    \
    usleep(200)

static Arena arena;
static char folder[PATH_MAX];

/* As the assertions do, but static analysis sees that it does not return. */
static void *need(const void *pointer) {
    assert_non_null(pointer);
    if (!pointer)
        abort();
    return (void *)pointer;
}

static const char *in_folder(const char *name) { return need(arena_printf(&arena, "%s/%s", folder, name)); }
static bool exists(const char *name) { return access(in_folder(name), F_OK) == 0; }

static int set_up(void **state) {
    (void)state;
    alarm(PATIENCE_S);
    contrail_set_thread_name("main");
    snprintf(folder, sizeof folder, "%s/contrail-record-XXXXXX", file_temp_folder());
    return !mkdtemp(folder);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk) {
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

static int tear_down(void **state) {
    (void)state;
    contrail_stop_server();
    contrail_stop(NULL);
    arena_free(&arena);
    return nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

static pthread_t spawn(void *(*run)(void *), void *context) {
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, run, context), 0);
    return thread;
}

/* ---- Reading traces back ---- */

static Contrail__XSpace *parse(Bytes bytes) {
    Error err;
    Contrail__XSpace *space = need(unpack_message(&arena, &contrail__xspace__descriptor, bytes, 0, &err));
    assert_int_equal(space->n_planes, 2);
    return space;
}

static Contrail__XSpace *parse_file(const char *path) {
    File file;
    Error err;
    assert_ok(file_open(need(path), &file, &err));
    uint8_t *data = need(arena_alloc(&arena, file.size, 1));
    assert_ok(file_read(&file, 0, data, file.size, &err));
    file_close(&file);
    return parse((Bytes){data, file.size});
}

static contrail_trace *stop(void) {
    contrail_trace *trace;
    assert_status(contrail_stop(&trace), OK);
    return need(trace);
}

static Contrail__XSpace *read_and_free(contrail_trace *trace) {
    Buffer bytes = {0};
    Error err;
    assert_ok(record_encode(trace, "host", &bytes, &err));
    contrail_trace_free(trace);
    Contrail__XSpace *space = parse(buffer_bytes(&bytes));
    buffer_free(&bytes);
    return space;
}

static const char *text_of(ProtobufCBinaryData text) { return need(arena_copy_n(&arena, text.data, text.len)); }

static void describe_event(const Contrail__XPlane *plane, const Contrail__XEvent *event, Buffer *out) {
    buffer_printf(out, " %s", text_of(plane->event_metadata[event->metadata_id - 1]->value->name));
    for (size_t i = 0; i < event->n_stats; i++) {
        const Contrail__XStat *stat = event->stats[i];
        buffer_printf(out, ",%s=", text_of(plane->stat_metadata[stat->metadata_id - 1]->value->name));
        if (stat->value_case == CONTRAIL__XSTAT__VALUE_INT64_VALUE)
            buffer_int(out, stat->int64_value);
        else if (stat->value_case == CONTRAIL__XSTAT__VALUE_DOUBLE_VALUE)
            buffer_printf(out, "%.2f", stat->double_value);
        else
            buffer_printf(out, "'%s'", text_of(stat->str_value));
    }
}

static int64_t end_ps(const Contrail__XEvent *event) { return event->offset_ps + event->duration_ps; }

/* "THREAD: EVENT,KEY=VALUE > EVENT;" for each line. A `>` means that an event is inside the one before it. */
static const char *describe(const Contrail__XSpace *space) {
    const Contrail__XPlane *plane = space->planes[0];
    Buffer out = {0};
    for (size_t i = 0; i < plane->n_lines; i++) {
        Contrail__XEvent **events = plane->lines[i]->events;
        buffer_printf(&out, "%s:", text_of(plane->lines[i]->name));
        for (size_t at = 0; at < plane->lines[i]->n_events; at++) {
            buffer_puts(&out, at && end_ps(events[at]) <= end_ps(events[at - 1]) ? " >" : "");
            describe_event(plane, events[at], &out);
        }
        buffer_putc(&out, ';');
    }
    const char *text = need(arena_copy(&arena, buffer_text(&out)));
    buffer_free(&out);
    return text;
}

static const char *stop_and_describe(void) { return describe(read_and_free(stop())); }

/* Also checks that each line is in order, and within the session. */
static size_t count_events(const Contrail__XSpace *space) {
    Contrail__XStat **times = space->planes[1]->stats;
    int64_t length_ps = (int64_t)(times[1]->uint64_value - times[0]->uint64_value) * 1000;
    size_t count = 0;
    for (size_t i = 0; i < space->planes[0]->n_lines; i++) {
        const Contrail__XLine *line = space->planes[0]->lines[i];
        for (size_t at = 0; at < line->n_events; at++, count++) {
            assert_in_range(line->events[at]->offset_ps, at ? line->events[at - 1]->offset_ps : 0, length_ps);
            assert_in_range(end_ps(line->events[at]), line->events[at]->offset_ps, length_ps);
        }
    }
    return count;
}

static void mark(const char *name) { contrail_end(contrail_begin(name)); }

/* ---- Events ---- */

static void scopes_nest_and_keep_copies_of_their_text(void **state) {
    char name[] = "first";
    (void)state;
    assert_status(contrail_start(NULL), OK);
    {
        CONTRAIL_SCOPED step = contrail_begin_step("train", -7);
        contrail_scope inner = contrail_begin_input(name);
        contrail_arg_string(inner, name, name);
        strcpy(name, "other");
        contrail_arg_double(inner, "rate", 0.25);
        contrail_end(inner);
        contrail_arg_int(step, "group_id", INT64_MIN);
    }
    contrail_counter(name, 1.5);
    contrail_counter(name, NAN);
    mark(name);
    assert_string_equal(stop_and_describe(),
                        "main: train,step_num=-7,group_id_=-9223372036854775808,_r=1 > step_body > "
                        "first,first='first',rate=0.25,_ipl_stage_name='input' other;_counters_: other,value=1.50;");
}

static void a_step_that_readers_would_find_empty_gets_a_body(void **state) {
    (void)state;
    assert_status(contrail_start(NULL), OK);
    contrail_end(contrail_begin_step("bare", 0));
    for (int number = 1; number <= 2; number++) {
        CONTRAIL_SCOPED step = contrail_begin_step("turn", number);
        contrail_scope input = contrail_begin_input("wait");
        mark("decode");
        contrail_end(input);
        mark(number == 1 ? "train_step" : "work");
    }
    assert_string_equal(stop_and_describe(),
                        "main: bare,step_num=0,_r=1 > step_body "
                        "turn,step_num=1,_r=1 > step_body > wait,_ipl_stage_name='input' > decode train_step "
                        "turn,step_num=2,_r=1 > wait,_ipl_stage_name='input' > decode work;");
}

static void odd_text_is_repaired_and_long_text_is_cut(void **state) {
    char *name = need(arena_alloc(&arena, 3 * 2000 + 1, 1));
    (void)state;
    for (size_t at = 0; at < 3 * 2000; at++)
        name[at] = "\xe2\x82\xac"[at % 3];
    assert_status(contrail_start(NULL), OK);
    contrail_set_thread_name("_counters_");
    contrail_scope scope = contrail_begin(NULL);
    contrail_arg_string(scope, NULL, NULL);
    contrail_arg_string(scope, "\xff", "a\xc3");
    contrail_end(scope);
    mark(name);
    assert_string_equal(stop_and_describe(),
                        arena_printf(&arena, "thread _counters_: ,='',\xef\xbf\xbd='a\xef\xbf\xbd' %.4095s;", name));
}

static void scopes_may_be_open_across_a_start_or_a_stop(void **state) {
    (void)state;
    contrail_scope early = contrail_begin("early");
    assert_status(contrail_start(NULL), OK);
    contrail_end(early);
    contrail_scope late = contrail_begin_step("late", 1);
    mark("inner");
    assert_string_equal(stop_and_describe(), "main: late,step_num=1,unfinished=1 > inner;");
    contrail_arg_int(late, "between", 1);
    assert_status(contrail_start(NULL), OK);
    contrail_begin("in_its_place");
    contrail_arg_int(late, "stale", 1);
    contrail_end(late);
    assert_string_equal(stop_and_describe(), "main: in_its_place,unfinished=1;");
}

static void *end_anothers_scope(void *scope) {
    pthread_setname_np(pthread_self(), "unnamed");
    contrail_begin("left_open");
    contrail_end(*(contrail_scope *)scope);
    contrail_counter("count", 1);
    return NULL;
}

static void a_scope_ends_once_and_on_its_own_thread(void **state) {
    (void)state;
    assert_status(contrail_start(NULL), OK);
    contrail_scope lent = contrail_begin("lent"), twice = contrail_begin("twice");
    contrail_end(twice);
    contrail_counter("count", 0);
    pthread_join(spawn(end_anothers_scope, &lent), NULL);
    contrail_counter("count", 2);
    mark("after");
    contrail_end(twice);
    Contrail__XSpace *space = read_and_free(stop());
    assert_string_equal(describe(space), "main: lent,unfinished=1 > twice after;unnamed: left_open,unfinished=1;"
                                         "_counters_: count,value=0.00 count,value=1.00 count,value=2.00;");
    Contrail__XLine **lines = space->planes[0]->lines;
    assert_true(end_ps(lines[1]->events[0]) < lines[0]->events[2]->offset_ps); /* It ended with its thread. */
}

static void mark_at_exit(void *name) { mark(name); }

static void *work_and_exit(void *key) {
    contrail_set_thread_name("brief");
    pthread_setspecific(*(pthread_key_t *)key, "last_words");
    mark("work");
    return NULL;
}

static void a_thread_may_record_while_it_exits(void **state) {
    pthread_key_t key;
    (void)state;
    assert_status(contrail_start(NULL), OK);
    assert_int_equal(pthread_key_create(&key, mark_at_exit), 0);
    pthread_join(spawn(work_and_exit, &key), NULL);
    pthread_key_delete(key);
    assert_string_equal(stop_and_describe(), "brief: work;brief: last_words;");
}

/* ---- Caps and memory ---- */

static void *mark_many(void *count) {
    for (size_t i = 0; i < *(size_t *)count; i++)
        mark("12345678");
    return NULL;
}

static void what_passes_a_threads_cap_is_counted(void **state) {
    contrail_options options = CONTRAIL_OPTIONS_INIT;
    (void)state;
    options.thread_bytes = 8192;
    assert_status(contrail_start(&options), OK);
    contrail_scope outer = contrail_begin("outer");
    errno = EDOM;
    mark_many(&(size_t){1000});
    assert_int_equal(errno, EDOM);
    contrail_arg_int(outer, "lost", 1);
    contrail_end(outer);
    pthread_join(spawn(mark_many, &(size_t){10}), NULL);
    contrail_trace *trace = stop();
    assert_int_equal(contrail_trace_dropped(trace), 746);
    Contrail__XSpace *space = read_and_free(trace);
    assert_int_equal(count_events(space), 8192 / 32 + 10);
    assert_true(text_starts(describe(space), "main: outer > 12345678"));
    assert_int_equal(space->n_warnings, 1);
    assert_true(text_contains(text_of(space->warnings[0]), "on main, and dropped 745 events and 1 arguments"));
}

static void a_large_buffer_fills_to_its_cap(void **state) {
    enum { CAP_BYTES = (9 << 20) + 4096, EVENT_BYTES = 4000 };
    const char *name = arena_printf(&arena, "%*d", EVENT_BYTES - 24, 0);
    (void)state;
    assert_status(contrail_start(&(contrail_options){sizeof(contrail_options), CAP_BYTES, 0}), OK);
    for (int i = 0; i < CAP_BYTES / EVENT_BYTES + 1; i++)
        mark(name);
    assert_int_equal(count_events(read_and_free(stop())), CAP_BYTES / EVENT_BYTES);
}

static void threads_that_come_and_go_share_the_total_cap(void **state) {
    contrail_options options = CONTRAIL_OPTIONS_INIT;
    (void)state;
    options.total_bytes = 32768;
    assert_status(contrail_start(&options), OK);
    for (int i = 0; i < 100; i++)
        pthread_join(spawn(mark_many, &(size_t){10}), NULL);
    contrail_trace *trace = stop();
    uint64_t dropped = contrail_trace_dropped(trace);
    size_t count = count_events(read_and_free(trace));
    assert_int_equal(count + dropped, 1000);
    assert_in_range(count, 400, 32768 / 32 * 2 / 3); /* A thread that has left does not keep its whole page. */
}

static bool is_mapped(void *page) { return mincore(page, 1, (unsigned char[1]){0}) == 0; }

static void memory_goes_back_while_the_thread_lives_on(void **state) {
    (void)state;
    assert_status(contrail_start(NULL), OK);
    mark_many(&(size_t){20000});
    contrail_trace *trace = stop();
    uint8_t *data = trace->logs->data;
    assert_true(is_mapped(data));
    assert_false(is_mapped(data + (1 << 20)));
    contrail_trace_free(trace);
    assert_false(is_mapped(data));
}

/* ---- Sessions ---- */

static void misuse_has_its_own_error_and_harms_nothing(void **state) {
    contrail_trace *trace = (contrail_trace *)state;
    assert_status(contrail_stop(&trace), ERROR_NOT_STARTED);
    assert_null(trace);
    assert_status(contrail_stop_server(), ERROR_NO_SERVER);
    assert_status(contrail_start(NULL), OK);
    mark("before");
    assert_status(contrail_start(NULL), ERROR_ALREADY_STARTED);
    assert_string_equal(contrail_last_error(), contrail_status_text(CONTRAIL_ERROR_ALREADY_STARTED));
    mark("after");
    assert_string_equal(stop_and_describe(), "main: before after;");
    assert_status(contrail_stop(NULL), ERROR_NOT_STARTED);
    for (int a = -1; a <= CONTRAIL_ERROR_LISTEN; a++)
        for (int b = -1; b < a; b++)
            assert_string_not_equal(contrail_status_text(a), contrail_status_text(b));
}

static void options_may_come_from_a_later_release(void **state) {
    struct {
        contrail_options known;
        uint64_t added;
    } later = {{sizeof later, 0, 0}, 1};
    (void)state;
    assert_status(contrail_start(&later.known), ERROR_ARGUMENT);
    assert_status(contrail_start(&(contrail_options){0}), ERROR_ARGUMENT);
    assert_status(contrail_start(&(contrail_options){sizeof later.known, 4095, 0}), ERROR_ARGUMENT);
    assert_status(contrail_start(&(contrail_options){sizeof later.known, 0, (1 << 30) + 1}), ERROR_ARGUMENT);
    later.added = 0;
    assert_status(contrail_start(&later.known), OK);
}

static size_t count_entries(const char *name) {
    DIR *entries = need(opendir(in_folder(name)));
    size_t count = 0;
    while (readdir(entries))
        count++;
    closedir(entries);
    return count - 2;
}

static void a_failed_save_leaves_the_trace_and_the_older_file(void **state) {
    struct rlimit limit;
    (void)state;
    assert_status(contrail_start(NULL), OK);
    mark("kept");
    contrail_trace *trace = stop();
    assert_status(contrail_save(trace, folder, "..", NULL), ERROR_ARGUMENT);
    assert_status(contrail_save(trace, folder, NULL, "a/b"), ERROR_ARGUMENT);
    assert_status(contrail_save(trace, "", NULL, NULL), ERROR_ARGUMENT);
    assert_status(contrail_save(NULL, folder, NULL, NULL), ERROR_ARGUMENT);
    assert_null(contrail_trace_path(trace));
    assert_status(contrail_save(trace, in_folder("a/b"), "run", "host:1"), OK);
    const char *path = in_folder("a/b/plugins/profile/run/host_1.xplane.pb");
    assert_status(contrail_save(trace, path, NULL, NULL), ERROR_WRITE);
    assert_true(text_contains(contrail_last_error(), "host_1.xplane.pb/plugins: Not a directory"));

    signal(SIGXFSZ, SIG_IGN);
    getrlimit(RLIMIT_FSIZE, &limit);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){50, limit.rlim_max});
    contrail_status replaced = contrail_save(trace, in_folder("a/b"), "run", "host:1");
    contrail_status added = contrail_save(trace, in_folder("a/b"), NULL, NULL);
    setrlimit(RLIMIT_FSIZE, &limit);
    assert_status(replaced, ERROR_WRITE);
    assert_status(added, ERROR_WRITE);
    assert_int_equal(count_entries("a/b/plugins/profile") + count_entries("a/b/plugins/profile/run"), 2);
    assert_string_equal(contrail_trace_path(trace), path);
    assert_string_equal(describe(parse_file(path)), "main: kept;");

    for (int i = 0; i < 2; i++)
        assert_status(contrail_save(trace, folder, NULL, NULL), OK);
    assert_int_equal(count_entries("plugins/profile"), 2);
    assert_string_equal(describe(parse_file(contrail_trace_path(trace))), "main: kept;");
    contrail_trace_free(trace);
}

/* ---- Races ---- */

static atomic_bool is_over;
static atomic_size_t recorded_turns;

static void *write_a_while(void *unused) {
    for (int turn = 0; turn < 50; turn++) {
        CONTRAIL_SCOPED step = contrail_begin_step("train", turn);
        contrail_set_thread_name(turn % 2 ? "odd" : "even");
        contrail_arg_string(step, "key", "value");
        contrail_counter("turn", turn);
        mark("inner");
        /* Relaxed, so that it orders nothing that the recorder should. */
        atomic_fetch_add_explicit(&recorded_turns, step.id != 0, memory_order_relaxed);
    }
    return unused;
}

static void *write_until_over(void *in_new_threads) {
    for (pthread_t thread; !is_over; sched_yield())
        if (!in_new_threads)
            write_a_while(NULL);
        else if (pthread_create(&thread, NULL, write_a_while, NULL) == 0)
            pthread_join(thread, NULL);
    return NULL;
}

static void with_writers(void (*run)(void), int times) {
    is_over = false;
    pthread_t writers[] = {spawn(write_until_over, NULL), spawn(write_until_over, NULL),
                           spawn(write_until_over, &is_over)};
    for (int i = 0; i < times; i++)
        run();
    is_over = true;
    for (size_t i = 0; i < COUNT_OF(writers); i++)
        pthread_join(writers[i], NULL);
}

static void start_and_let_them_write(void) {
    size_t before = atomic_load_explicit(&recorded_turns, memory_order_relaxed);
    assert_status(contrail_start(&(contrail_options){sizeof(contrail_options), 16 << 10, 0}), OK);
    WAIT_FOR(atomic_load_explicit(&recorded_turns, memory_order_relaxed) > before + 3);
}

static void record_briefly(void) {
    start_and_let_them_write();
    assert_true(count_events(read_and_free(stop())) >= 3);
}

static void stops_race_with_writers_and_their_exits(void **state) {
    (void)state;
    with_writers(record_briefly, 60);
}

static void *start_and_stop(void *balance) {
    for (int i = 0; i < 500; i++) {
        *(atomic_int *)balance += contrail_start(NULL) == CONTRAIL_OK;
        mark("work");
        *(atomic_int *)balance -= contrail_stop(NULL) == CONTRAIL_OK;
    }
    return NULL;
}

static void each_start_that_wins_is_stopped_once(void **state) {
    atomic_int balance = 0;
    (void)state;
    pthread_t rival = spawn(start_and_stop, &balance);
    start_and_stop(&balance);
    pthread_join(rival, NULL);
    assert_int_equal(balance, 0);
    assert_false(contrail_is_recording());
}

/* Returns 0 if `check` holds in a child. */
static int in_child(bool (*check)(void)) {
    int status = -1;
    pid_t child = fork();
    if (!child) {
        alarm(PATIENCE_S);
        _exit(!check());
    }
    waitpid(child, &status, 0);
    return status;
}

static contrail_scope across_fork;

static bool starts_afresh(void) {
    if (contrail_is_recording() || contrail_stop(NULL) != CONTRAIL_ERROR_NOT_STARTED || contrail_start(NULL))
        return false;
    contrail_begin("child");
    contrail_end(across_fork);
    contrail_trace *trace;
    return !contrail_stop(&trace) && trace->logs && !trace->logs->next && trace->logs->thread_id == getpid() &&
           !log_next(trace->logs, NULL)->end_ns;
}

static void fork_while_recording(void) {
    start_and_let_them_write();
    across_fork = contrail_begin("parent");
    assert_int_equal(in_child(starts_afresh), 0);
    contrail_end(across_fork);
    assert_true(text_contains(stop_and_describe(), "main: parent;"));
}

static void a_fork_leaves_the_session_with_the_parent(void **state) {
    (void)state;
#ifdef __SANITIZE_ADDRESS__ /* Its allocator, unlike libc's, can be left locked by a fork. */
    assert_status(contrail_start(NULL), OK);
    across_fork = contrail_begin("parent");
    assert_int_equal(in_child(starts_afresh), 0);
    (void)fork_while_recording;
#else
    with_writers(fork_while_recording, 10);
#endif
}

/* ---- The server ---- */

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

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)
#define SERVER_TEST(name) cmocka_unit_test_setup_teardown(name, set_up_server, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(scopes_nest_and_keep_copies_of_their_text),
        TEST(a_step_that_readers_would_find_empty_gets_a_body),
        TEST(odd_text_is_repaired_and_long_text_is_cut),
        TEST(scopes_may_be_open_across_a_start_or_a_stop),
        TEST(a_scope_ends_once_and_on_its_own_thread),
        TEST(a_thread_may_record_while_it_exits),
        TEST(what_passes_a_threads_cap_is_counted),
        TEST(a_large_buffer_fills_to_its_cap),
        TEST(threads_that_come_and_go_share_the_total_cap),
        TEST(memory_goes_back_while_the_thread_lives_on),
        TEST(misuse_has_its_own_error_and_harms_nothing),
        TEST(options_may_come_from_a_later_release),
        TEST(a_failed_save_leaves_the_trace_and_the_older_file),
        TEST(stops_race_with_writers_and_their_exits),
        TEST(each_start_that_wins_is_stopped_once),
        TEST(a_fork_leaves_the_session_with_the_parent),
        SERVER_TEST(a_capture_comes_in_the_reply_or_goes_to_a_file),
        SERVER_TEST(one_session_at_a_time_whoever_starts_it),
        SERVER_TEST(a_capture_waits_for_its_start_and_lasts_its_duration),
        SERVER_TEST(some_captures_of_a_busy_program_are_empty),
        SERVER_TEST(without_a_version_the_level_and_the_start_are_ignored),
        SERVER_TEST(a_capture_that_is_given_up_frees_the_server_and_writes_nothing),
        SERVER_TEST(stopping_the_server_cuts_its_capture),
        SERVER_TEST(names_cannot_leave_the_root),
        SERVER_TEST(a_root_that_cannot_be_made_fails_before_the_capture),
        SERVER_TEST(it_listens_on_loopback_or_says_why_not),
        SERVER_TEST(a_fork_leaves_the_server_with_the_parent),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
