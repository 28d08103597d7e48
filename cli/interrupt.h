/* interrupt.h: cleans up when Ctrl-C, SIGTERM or SIGHUP ends the process. The work is done on a thread of its own, so
 * it may take locks. The process then dies of the signal, as its parent expects. */
#pragma once

#include <pthread.h>
#include <signal.h>
#include <stdbool.h>

typedef struct {
    sigset_t signals;
    pthread_t watcher;
    bool is_watching;
    void (*clean_up)(void *context);
    void *context;
} Interrupt;

/* Delays the signals. Call it before starting any thread. */
void interrupt_hold(Interrupt *interrupt);
void interrupt_watch(Interrupt *interrupt, void (*clean_up)(void *context), void *context);
/* Gives the signals their usual effect again. */
void interrupt_stop(Interrupt *interrupt);
