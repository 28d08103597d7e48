#include "cli/interrupt.h"

#include "analyzer/base/util.h"
#include "cli/self_profile.h"

/* Tells the watcher to stop. Nothing else sends it: it is about data on sockets that we do not ask for. */
#define STOP_SIGNAL SIGURG

void interrupt_hold(Interrupt *interrupt) {
    static const int fatal[] = {SIGINT, SIGTERM, SIGHUP};
    *interrupt = (Interrupt){0};
    sigemptyset(&interrupt->signals);
    sigaddset(&interrupt->signals, STOP_SIGNAL);
    for (size_t i = 0; i < COUNT_OF(fatal); i++) {
        struct sigaction action;
        if (sigaction(fatal[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN) /* As under nohup. */
            sigaddset(&interrupt->signals, fatal[i]);
    }
    pthread_sigmask(SIG_BLOCK, &interrupt->signals, NULL);
}

static void *watch(void *argument) {
    const Interrupt *interrupt = argument;
    int number;
    if (sigwait(&interrupt->signals, &number) == 0 && number != STOP_SIGNAL) {
        interrupt->clean_up(interrupt->context);
        self_profile_finish();
        pthread_sigmask(SIG_UNBLOCK, &interrupt->signals, NULL);
        raise(number);
    }
    return NULL;
}

void interrupt_watch(Interrupt *interrupt, void (*clean_up)(void *context), void *context) {
    interrupt->clean_up = clean_up;
    interrupt->context = context;
    interrupt->is_watching = pthread_create(&interrupt->watcher, NULL, watch, interrupt) == 0;
    if (!interrupt->is_watching)
        interrupt_stop(interrupt);
}

void interrupt_stop(Interrupt *interrupt) {
    if (interrupt->is_watching) {
        pthread_kill(interrupt->watcher, STOP_SIGNAL);
        pthread_join(interrupt->watcher, NULL);
    }
    pthread_sigmask(SIG_UNBLOCK, &interrupt->signals, NULL);
}
