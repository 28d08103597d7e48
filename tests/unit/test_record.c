/* The recorder in one process: its events, its caps, its sessions, and races between them. */
#include <errno.h>
#include <math.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "analyzer/base/text.h"
#include "tests/unit/recording.h"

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

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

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
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
