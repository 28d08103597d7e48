#include "tests/unit/recording.h"

#include <dirent.h>
#include <ftw.h>
#include <sched.h>
#include <stdio.h>
#include <sys/wait.h>

#include "analyzer/base/unpack.h"

enum { PATIENCE_S = 300 };

Arena arena;
char folder[PATH_MAX];

const char *in_folder(const char *name) { return need(arena_printf(&arena, "%s/%s", folder, name)); }

size_t count_entries(const char *name) {
    DIR *entries = need(opendir(in_folder(name)));
    size_t count = 0;
    while (readdir(entries))
        count++;
    closedir(entries);
    return count - 2;
}

int set_up(void **state) {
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

int tear_down(void **state) {
    (void)state;
    contrail_stop_server();
    contrail_stop(NULL);
    arena_free(&arena);
    return nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

pthread_t spawn(void *(*run)(void *), void *context) {
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, run, context), 0);
    return thread;
}

void mark(const char *name) { contrail_end(contrail_begin(name)); }

/* ---- Reading traces back ---- */

Contrail__XSpace *parse(Bytes bytes) {
    Error err;
    Contrail__XSpace *space = need(unpack_message(&arena, &contrail__xspace__descriptor, bytes, 0, &err));
    assert_int_equal(space->n_planes, 2);
    return space;
}

Contrail__XSpace *parse_file(const char *path) {
    File file;
    Error err;
    assert_ok(file_open(need(path), &file, &err));
    uint8_t *data = need(arena_alloc(&arena, file.size, 1));
    assert_ok(file_read(&file, 0, data, file.size, &err));
    file_close(&file);
    return parse((Bytes){data, file.size});
}

contrail_trace *stop(void) {
    contrail_trace *trace;
    assert_status(contrail_stop(&trace), OK);
    return need(trace);
}

Contrail__XSpace *read_and_free(contrail_trace *trace) {
    Buffer bytes = {0};
    Error err;
    assert_ok(record_encode(trace, "host", &bytes, &err));
    contrail_trace_free(trace);
    Contrail__XSpace *space = parse(buffer_bytes(&bytes));
    buffer_free(&bytes);
    return space;
}

const char *text_of(ProtobufCBinaryData text) { return need(arena_copy_n(&arena, text.data, text.len)); }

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

int64_t end_ps(const Contrail__XEvent *event) { return event->offset_ps + event->duration_ps; }

const char *describe(const Contrail__XSpace *space) {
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

const char *stop_and_describe(void) { return describe(read_and_free(stop())); }

/* ---- Other threads and processes ---- */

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

void with_writers(void (*run)(void), int times) {
    is_over = false;
    pthread_t writers[] = {spawn(write_until_over, NULL), spawn(write_until_over, NULL),
                           spawn(write_until_over, &is_over)};
    for (int i = 0; i < times; i++)
        run();
    is_over = true;
    for (size_t i = 0; i < COUNT_OF(writers); i++)
        pthread_join(writers[i], NULL);
}

void start_and_let_them_write(void) {
    size_t before = atomic_load_explicit(&recorded_turns, memory_order_relaxed);
    assert_status(contrail_start(&(contrail_options){sizeof(contrail_options), 16 << 10, 0}), OK);
    WAIT_FOR(atomic_load_explicit(&recorded_turns, memory_order_relaxed) > before + 3);
}

int in_child(bool (*check)(void)) {
    int status = -1;
    pid_t child = fork();
    if (!child) {
        alarm(PATIENCE_S);
        _exit(!check());
    }
    waitpid(child, &status, 0);
    return status;
}

contrail_scope across_fork;

bool starts_afresh(void) {
    if (contrail_is_recording() || contrail_stop(NULL) != CONTRAIL_ERROR_NOT_STARTED || contrail_start(NULL))
        return false;
    contrail_begin("child");
    contrail_end(across_fork);
    contrail_trace *trace;
    return !contrail_stop(&trace) && trace->logs && !trace->logs->next && trace->logs->thread_id == getpid() &&
           !log_next(trace->logs, NULL)->end_ns;
}
