#include "analyzer/base/parallel.h"

#include <contrail/record.h>
#include <pthread.h>
#include <sched.h>

#include "analyzer/base/util.h"

static atomic_int thread_limit;
static atomic_int busy_helpers;

typedef struct {
    const char *name;
    ParallelTask *run;
    void *context;
    size_t task_count;
    atomic_size_t next_task;
    atomic_int next_worker;
    atomic_bool failed;
    pthread_mutex_t lock;
    size_t failed_task;
    Error *err;
} Loop;

void parallel_set_threads(int threads) { thread_limit = threads; }

int parallel_threads(void) {
    if (thread_limit <= 0) {
        cpu_set_t cores;
        thread_limit = sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
    }
    return (int)min_i64(thread_limit, PARALLEL_MAX_THREADS);
}

/* Returns false when there is nothing left to start. */
static bool run_next_task(Loop *loop, int worker) {
    if (loop->failed)
        return false;
    size_t task = loop->next_task++;
    if (task >= loop->task_count)
        return false;
    CONTRAIL_SCOPED timed = contrail_begin(loop->name);
    contrail_arg_int(timed, "task", (int64_t)task);
    Error err;
    if (loop->run(loop->context, task, worker, &err))
        return true;
    pthread_mutex_lock(&loop->lock);
    if (!loop->failed || task < loop->failed_task) {
        loop->failed_task = task;
        *loop->err = err;
    }
    loop->failed = true;
    pthread_mutex_unlock(&loop->lock);
    return false;
}

static void *help(void *argument) {
    Loop *loop = argument;
    int worker = loop->next_worker++;
    contrail_set_thread_name("worker");
    while (run_next_task(loop, worker)) {
    }
    busy_helpers--;
    return NULL;
}

static bool start_helper(Loop *loop, pthread_t *thread) {
    int busy = busy_helpers;
    if (busy >= parallel_threads() - 1 || !atomic_compare_exchange_strong(&busy_helpers, &busy, busy + 1))
        return false;
    if (pthread_create(thread, NULL, help, loop) == 0)
        return true;
    busy_helpers--;
    return false;
}

bool parallel_for_named(const char *name, size_t task_count, ParallelTask *run, void *context, Error *err) {
    Loop loop = {.name = name,
                 .run = run,
                 .context = context,
                 .task_count = task_count,
                 .next_worker = 1,
                 .lock = PTHREAD_MUTEX_INITIALIZER,
                 .err = err};
    pthread_t helpers[PARALLEL_MAX_THREADS];
    size_t helper_count = 0, most_helpers = (size_t)parallel_threads() - 1;
    do {
        /* Asked before every task, because another loop may have released a thread meanwhile. */
        while (helper_count < most_helpers && helper_count + 1 < task_count && loop.next_task + 1 < task_count &&
               start_helper(&loop, &helpers[helper_count]))
            helper_count++;
    } while (run_next_task(&loop, 0));
    busy_helpers--; /* This thread only waits from here on, so another may take its core. */
    for (size_t i = 0; i < helper_count; i++)
        pthread_join(helpers[i], NULL);
    busy_helpers++;
    pthread_mutex_destroy(&loop.lock);
    return !loop.failed;
}

static struct {
    pthread_mutex_t lock;
    pthread_cond_t passed;
    atomic_int sleepers;
} turns = {.lock = PTHREAD_MUTEX_INITIALIZER, .passed = PTHREAD_COND_INITIALIZER};

/* The turn before is already in another thread's hands, and is usually over within microseconds. */
void parallel_wait_turn(const atomic_size_t *turn, size_t number) {
    for (int spins = 0; spins < 100000; spins++)
        if (*turn == number)
            return;
    pthread_mutex_lock(&turns.lock);
    turns.sleepers++;
    while (*turn != number)
        pthread_cond_wait(&turns.passed, &turns.lock);
    turns.sleepers--;
    pthread_mutex_unlock(&turns.lock);
}

void parallel_pass_turn(atomic_size_t *turn) {
    ++*turn;
    if (turns.sleepers) {
        pthread_mutex_lock(&turns.lock);
        pthread_cond_broadcast(&turns.passed);
        pthread_mutex_unlock(&turns.lock);
    }
}
