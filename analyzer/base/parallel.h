/* parallel.h: runs numbered tasks on the cores that the process may use.
 * All loops share one allowance of threads, so a loop inside another, or beside it, never oversubscribes. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "analyzer/base/error.h"

enum { PARALLEL_MAX_THREADS = 64 };

/* 0, the default, means every core available to the process. Call it before any loop runs. */
void parallel_set_threads(int threads);
int parallel_threads(void);

/* `worker` is below parallel_threads(), and no two tasks of a loop run with the same one at a time. */
typedef bool ParallelTask(void *context, size_t task, int worker, Error *err);

/* Tasks start in order, so one may wait for an earlier one. After a failure no more start, and `err` is that of the
 * lowest failed task. The calling thread works too. */
#define parallel_for(task_count, run, context, err) parallel_for_named(#run, task_count, run, context, err)
/* `name` is what --self_profile calls each task. */
bool parallel_for_named(const char *name, size_t task_count, ParallelTask *run, void *context, Error *err);

/* For a part of each task that must run in order. `turn` starts at 0. Every number must take its turn and pass it on,
 * whatever fails, or those after it wait for ever. */
void parallel_wait_turn(const atomic_size_t *turn, size_t number);
void parallel_pass_turn(atomic_size_t *turn);

/* For handing results over to a shared array, whose growth can keep the lock held for milliseconds. Takes the lock if
 * it is free or if the results `are_due`; otherwise the caller keeps them and works on. */
static inline bool parallel_try_hand_over(pthread_mutex_t *lock, bool are_due) {
    return (are_due ? pthread_mutex_lock(lock) : pthread_mutex_trylock(lock)) == 0;
}
