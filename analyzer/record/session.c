#include "analyzer/record/session.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "analyzer/base/clock.h"
#include "analyzer/record/status.h"

enum { DEFAULT_THREAD_BYTES = 64 << 20, DEFAULT_TOTAL_BYTES = 512 << 20, MOST_CAP_BYTES = 1 << 30 };
enum { MOST_OPTIONS_BYTES = 4096, FLAG_WAIT_NS = 20000 };

int contrail_recording_;
_Thread_local Writer *session_writer;
static _Thread_local char chosen_name[LOG_THREAD_NAME_BYTES];

static struct {
    pthread_mutex_t lock;
    contrail_trace *trace; /* NULL between sessions. */
    SessionOwner owner;
    uint32_t last_serial;
    pthread_key_t exit_key;
    bool is_prepared;
} state = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void lock(void) { pthread_mutex_lock(&state.lock); }
static void unlock(void) { pthread_mutex_unlock(&state.lock); }
static void set_recording(int is_on) { __atomic_store_n(&contrail_recording_, is_on, __ATOMIC_RELAXED); }

/* ---- Threads ---- */

static void name_log(Log *log) {
    memcpy(log->thread_name, chosen_name, sizeof chosen_name);
    if (!*chosen_name)
        prctl(PR_GET_NAME, log->thread_name);
}

void contrail_set_thread_name(const char *name) {
    Bytes text = log_measure(name, sizeof chosen_name - 1);
    memcpy(chosen_name, text.data, text.size);
    chosen_name[text.size] = '\0';
    if (!session_writer)
        return;
    lock();
    if (session_writer->log)
        name_log(session_writer->log);
    unlock();
}

static Writer *own_writer(void) {
    Writer *writer = session_writer ? NULL : calloc(1, sizeof *writer);
    if (writer && pthread_setspecific(state.exit_key, writer) == 0)
        session_writer = writer;
    else
        free(writer);
    return session_writer;
}

static bool add_log(contrail_trace *trace) {
    /* With the budget spent, further threads must cost nothing, however many come. */
    Writer *writer = trace->budget ? own_writer() : NULL;
    Log *log = writer ? log_new(trace->options.thread_bytes, &trace->budget) : NULL;
    if (log && !log_grow(log, 1)) {
        log_free(log);
        log = NULL;
    }
    if (!log)
        return false;
    log->serial = ++state.last_serial ? state.last_serial : ++state.last_serial;
    log->thread_id = syscall(SYS_gettid);
    log->writer = writer;
    name_log(log);
    *(trace->last_log ? &trace->last_log->next : &trace->logs) = log;
    trace->last_log = writer->log = log;
    return true;
}

bool session_join(void) {
    int reason = errno;
    lock();
    bool has_joined = contrail_is_recording() && add_log(state.trace);
    if (!has_joined && contrail_is_recording())
        state.trace->unlogged_events++;
    unlock();
    errno = reason;
    return has_joined;
}

/* Sleeps rather than spins: the writer may have been preempted, and have a lower priority. */
static void end_log(Log *log) {
    Writer *writer = log->writer;
    while (atomic_exchange_explicit(&writer->is_taken, true, memory_order_acquire))
        nanosleep(&(struct timespec){.tv_nsec = FLAG_WAIT_NS}, NULL);
    writer->log = NULL;
    atomic_store_explicit(&writer->is_taken, false, memory_order_release);
    log->writer = NULL;
    log->end_ns = max_i64(clock_ns(CLOCK_MONOTONIC), log->last_ns + 1);
    log_shrink(log);
}

static void on_thread_exit(void *context) {
    Writer *writer = context;
    lock();
    if (writer->log)
        end_log(writer->log);
    unlock();
    session_writer = NULL;
    free(writer);
}

/* The session stays with the parent. The other threads are gone, perhaps from the middle of a record. */
static void on_fork_in_child(void) {
    set_recording(0);
    for (Log *log = state.trace ? state.trace->logs : NULL; log; log = log->next)
        if (log->writer != session_writer)
            free(log->writer);
    if (session_writer)
        session_writer->log = NULL;
    contrail_trace_free(state.trace);
    state.trace = NULL;
    unlock();
}

static void prepare_once(void) {
    state.is_prepared =
        pthread_key_create(&state.exit_key, on_thread_exit) == 0 && pthread_atfork(lock, unlock, on_fork_in_child) == 0;
}

contrail_status session_prepare(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, prepare_once);
    return state.is_prepared ? CONTRAIL_OK : status_fail(CONTRAIL_ERROR_MEMORY);
}

/* ---- Sessions ---- */

static bool read_cap(size_t given, size_t *cap) {
    *cap = given ? given / LOG_PAGE_BYTES * LOG_PAGE_BYTES : *cap;
    return *cap && given <= MOST_CAP_BYTES;
}

contrail_status session_read_options(const contrail_options *given, contrail_options *options) {
    *options = (contrail_options){sizeof *options, DEFAULT_THREAD_BYTES, DEFAULT_TOTAL_BYTES};
    if (!given)
        return CONTRAIL_OK;
    if (given->size < offsetof(contrail_options, total_bytes) + sizeof given->total_bytes ||
        given->size > MOST_OPTIONS_BYTES)
        return status_explain(CONTRAIL_ERROR_ARGUMENT, "the options must start as CONTRAIL_OPTIONS_INIT");
    for (size_t at = sizeof *given; at < given->size; at++)
        if (((const uint8_t *)given)[at])
            return status_explain(CONTRAIL_ERROR_ARGUMENT, "an option is set that needs a later libcontrail_record");
    if (!read_cap(given->thread_bytes, &options->thread_bytes) || !read_cap(given->total_bytes, &options->total_bytes))
        return status_explain(CONTRAIL_ERROR_ARGUMENT, "thread_bytes and total_bytes must be 0, or 4 KiB to 1 GiB");
    return CONTRAIL_OK;
}

static void set_start(contrail_trace *trace) {
    trace->start_unix_ns = clock_ns(CLOCK_REALTIME);
    trace->start_ns = clock_ns(CLOCK_MONOTONIC);
}

/* The program's own session records from within the same lock, or another thread's stop could come between. */
contrail_status session_claim(SessionOwner owner, const contrail_options *options) {
    contrail_status status = session_prepare();
    if (status)
        return status;
    lock();
    if (state.trace) {
        status = status_fail(CONTRAIL_ERROR_ALREADY_STARTED);
    } else if (!(state.trace = calloc(1, sizeof *state.trace))) {
        status = status_fail(CONTRAIL_ERROR_MEMORY);
    } else {
        state.owner = owner;
        state.trace->options = *options;
        state.trace->budget = options->total_bytes;
        set_start(state.trace);
        set_recording(owner == OWNER_PROGRAM);
    }
    unlock();
    return status;
}

void session_begin_recording(void) {
    lock();
    set_start(state.trace);
    set_recording(1);
    unlock();
}

static contrail_trace *take_trace(void) {
    contrail_trace *trace = state.trace;
    set_recording(0);
    for (Log *log = trace->logs; log; log = log->next)
        if (log->writer)
            end_log(log);
    trace->stop_ns = clock_ns(CLOCK_MONOTONIC);
    state.trace = NULL;
    return trace;
}

contrail_status session_finish(SessionOwner owner, contrail_trace **trace) {
    int cancel_state;
    *trace = NULL;
    contrail_status status = session_prepare(); /* No fork may find the mutex held, and no handler for it. */
    if (status)
        return status;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    lock();
    if (!state.trace)
        status = status_fail(CONTRAIL_ERROR_NOT_STARTED);
    else if (state.owner != owner)
        status = status_fail(CONTRAIL_ERROR_REMOTE_SESSION);
    else
        *trace = take_trace();
    unlock();
    pthread_setcancelstate(cancel_state, NULL);
    return status;
}

contrail_status contrail_start(const contrail_options *options) {
    contrail_options checked;
    contrail_status status = session_read_options(options, &checked);
    return status ? status : session_claim(OWNER_PROGRAM, &checked);
}

contrail_status contrail_stop(contrail_trace **trace) {
    contrail_trace *discarded = NULL;
    contrail_status status = session_finish(OWNER_PROGRAM, trace ? trace : &discarded);
    contrail_trace_free(discarded);
    return status;
}

/* ---- Traces ---- */

uint64_t contrail_trace_dropped(const contrail_trace *trace) {
    uint64_t count = trace ? trace->unlogged_events : 0;
    for (const Log *log = trace ? trace->logs : NULL; log; log = log->next)
        count += log->dropped_events + log->dropped_args;
    return count;
}

void contrail_trace_free(contrail_trace *trace) {
    if (!trace)
        return;
    for (Log *log = trace->logs, *next; log; log = next) {
        next = log->next;
        log_free(log);
    }
    free(trace->path);
    free(trace);
}
