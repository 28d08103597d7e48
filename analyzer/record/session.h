/* session.h: the process's one profiling session, and the threads that write to it.
 *
 * One mutex guards the session, and a thread takes it only for its first event and when it exits. For each event it
 * takes a flag of its own, which only a stop ever contends for. A stop waits for the flag; a writer never does, since
 * a flag that is taken means that its session is over. */
#pragma once

#include <contrail/record.h>

#include "analyzer/record/log.h"

typedef enum { OWNER_PROGRAM, OWNER_CLIENT } SessionOwner;

struct contrail_trace {
    Log *logs, *last_log; /* In the order of their first events. */
    contrail_options options;
    atomic_size_t budget;
    uint64_t unlogged_events; /* Dropped by threads that have no log. */
    int64_t start_ns, stop_ns, start_unix_ns;
    char *path;
};

struct Writer {
    atomic_bool is_taken;
    Log *log; /* Read with the flag or the mutex. Only its own thread changes it without the flag. */
};

extern _Thread_local Writer *session_writer;

/* Checks a caller's options, which may be NULL, and fills in the defaults. */
contrail_status session_read_options(const contrail_options *given, contrail_options *options);
/* Installs the handlers for fork and for a thread's exit, once. */
contrail_status session_prepare(void);

/* Takes the session, but records nothing yet. */
contrail_status session_claim(SessionOwner owner, const contrail_options *options);
/* For a client that has claimed it. */
void session_begin_recording(void);
contrail_status session_finish(SessionOwner owner, contrail_trace **trace);

/* Gives the calling thread a log. False, having counted an event as dropped if need be, if it cannot. Keeps errno. */
bool session_join(void);
