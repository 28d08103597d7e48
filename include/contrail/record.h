/* contrail/record.h: records a C or C++ program's work as an XSpace trace, which Contrail, XProf and TensorBoard open.
 *
 *     contrail_start(NULL);
 *     {
 *         CONTRAIL_SCOPE("decode");
 *         ...
 *     }
 *     contrail_trace *trace;
 *     contrail_stop(&trace);
 *     contrail_save(trace, "logs", NULL, NULL);
 *     contrail_trace_free(trace);
 *
 * For C99 or C++11 and later, with GCC or Clang; build with `pkg-config --cflags --libs contrail-record`.
 * Any thread may call any function, but no signal handler may. All text is copied before the call returns.
 * Names that end with an underscore serve the inline functions. They stay in the ABI, but are not for you to use. */
#ifndef CONTRAIL_RECORD_H
#define CONTRAIL_RECORD_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Rises when a release adds to this header. Nothing is ever removed from it, or changed. */
#define CONTRAIL_RECORD_VERSION 1

#define CONTRAIL_API_ __attribute__((visibility("default")))
#ifdef __cplusplus
#define CONTRAIL_INLINE_ inline
#else
#define CONTRAIL_INLINE_ static inline
#endif

/* ---- Errors ---- */

/* Later releases may add codes. */
typedef int contrail_status;
enum {
    CONTRAIL_OK = 0,
    CONTRAIL_ERROR_ARGUMENT = 1,        /* An argument is missing or out of range. */
    CONTRAIL_ERROR_ALREADY_STARTED = 2, /* A start while a session is active, this program's or a client's. */
    CONTRAIL_ERROR_NOT_STARTED = 3,     /* A stop while none is. */
    CONTRAIL_ERROR_REMOTE_SESSION = 4,  /* A stop while the session is a client's. */
    CONTRAIL_ERROR_MEMORY = 5,
    CONTRAIL_ERROR_WRITE = 6,
    CONTRAIL_ERROR_SERVER_RUNNING = 7,
    CONTRAIL_ERROR_NO_SERVER = 8,
    CONTRAIL_ERROR_LISTEN = 9 /* The port is taken or forbidden, or the address is not this machine's. */
};

/* What a code means. Never NULL. */
CONTRAIL_API_ const char *contrail_status_text(contrail_status status);
/* This thread's latest failure in full, with the path or port and the system's reason; "" if it has had none. */
CONTRAIL_API_ const char *contrail_last_error(void);

/* ---- Sessions ---- */

/* Start from CONTRAIL_OPTIONS_INIT. Later releases add fields at the end, and 0 always means the default. */
typedef struct contrail_options {
    size_t size;         /* Of this struct. */
    size_t thread_bytes; /* The cap on one thread's buffer: 4 KiB to 1 GiB, by default 64 MiB. */
    size_t total_bytes;  /* The cap on all buffers together: 4 KiB to 1 GiB, by default 512 MiB. */
} contrail_options;
#define CONTRAIL_OPTIONS_INIT \
    { sizeof(contrail_options), 0, 0 }

/* What a session recorded. One thread at a time may use it. */
typedef struct contrail_trace contrail_trace;

/* Starts recording on all threads. `options` may be NULL. */
CONTRAIL_API_ contrail_status contrail_start(const contrail_options *options);
/* Ends the session. The caller frees `*trace`, which is NULL after a failure. With no `trace`, it is discarded. */
CONTRAIL_API_ contrail_status contrail_stop(contrail_trace **trace);
/* Writes LOGDIR/plugins/profile/SESSION/HOST.xplane.pb whole or not at all, and leaves the trace as it is.
 * With no `session` it makes a new folder, named after the start time. With no `host` it takes the machine's name. */
CONTRAIL_API_ contrail_status contrail_save(contrail_trace *trace, const char *logdir, const char *session,
                                            const char *host);
/* The file that was last saved, or NULL. It lives until the trace is saved again or freed. */
CONTRAIL_API_ const char *contrail_trace_path(const contrail_trace *trace);
/* How many events and arguments did not fit under the caps. */
CONTRAIL_API_ uint64_t contrail_trace_dropped(const contrail_trace *trace);
/* Takes NULL too. */
CONTRAIL_API_ void contrail_trace_free(contrail_trace *trace);

/* ---- The server ---- */

/* Lets `contrail capture`, XProf and TensorBoard record this program, through 127.0.0.1. Port 0 picks a free one. */
CONTRAIL_API_ contrail_status contrail_start_server(int port);
/* The same on `address`, with `options` for its sessions; either may be NULL. The protocol has no authentication:
 * whoever reaches the port can read traces, and have them written wherever this program may write. */
CONTRAIL_API_ contrail_status contrail_start_server_on(const char *address, int port, const contrail_options *options);
/* 0 if no server is running. */
CONTRAIL_API_ int contrail_server_port(void);
/* Closes the port, and discards a capture in progress. */
CONTRAIL_API_ contrail_status contrail_stop_server(void);

/* ---- Events ---- */

/* An event that has begun. It belongs to the thread that began it. If `id` is 0, nothing is being recorded for it. */
typedef struct contrail_scope {
    uint64_t id;
} contrail_scope;

CONTRAIL_API_ extern int contrail_recording_;
CONTRAIL_API_ uint64_t contrail_begin_(const char *name);
CONTRAIL_API_ uint64_t contrail_begin_step_(const char *name, int64_t number);
CONTRAIL_API_ uint64_t contrail_begin_input_(const char *name);
CONTRAIL_API_ void contrail_end_(uint64_t id);
CONTRAIL_API_ void contrail_arg_int_(uint64_t id, const char *key, int64_t value);
CONTRAIL_API_ void contrail_arg_double_(uint64_t id, const char *key, double value);
CONTRAIL_API_ void contrail_arg_string_(uint64_t id, const char *key, const char *value);
CONTRAIL_API_ void contrail_counter_(const char *name, double value);

#define CONTRAIL_RARELY_(condition) (__builtin_expect((condition), 0) != 0)

/* For skipping work that only the trace needs, such as formatting a name. */
CONTRAIL_INLINE_ int contrail_is_recording(void) {
    return CONTRAIL_RARELY_(__atomic_load_n(&contrail_recording_, __ATOMIC_RELAXED) != 0);
}

CONTRAIL_INLINE_ contrail_scope contrail_begin(const char *name) {
    contrail_scope scope = {contrail_is_recording() ? contrail_begin_(name) : 0};
    return scope;
}

/* One turn of the main loop, shown as "NAME NUMBER". The scopes inside it, on its thread, make up its breakdown. */
CONTRAIL_INLINE_ contrail_scope contrail_begin_step(const char *name, int64_t number) {
    contrail_scope scope = {contrail_is_recording() ? contrail_begin_step_(name, number) : 0};
    return scope;
}

/* A scope that a step's breakdown counts as waiting for input. */
CONTRAIL_INLINE_ contrail_scope contrail_begin_input(const char *name) {
    contrail_scope scope = {contrail_is_recording() ? contrail_begin_input_(name) : 0};
    return scope;
}

/* Does nothing the second time, after the scope's session, or on another thread. */
CONTRAIL_INLINE_ void contrail_end(contrail_scope scope) {
    if (CONTRAIL_RARELY_(scope.id != 0))
        contrail_end_(scope.id);
}

/* These add an argument to a scope. */
CONTRAIL_INLINE_ void contrail_arg_int(contrail_scope scope, const char *key, int64_t value) {
    if (CONTRAIL_RARELY_(scope.id != 0))
        contrail_arg_int_(scope.id, key, value);
}

CONTRAIL_INLINE_ void contrail_arg_double(contrail_scope scope, const char *key, double value) {
    if (CONTRAIL_RARELY_(scope.id != 0))
        contrail_arg_double_(scope.id, key, value);
}

CONTRAIL_INLINE_ void contrail_arg_string(contrail_scope scope, const char *key, const char *value) {
    if (CONTRAIL_RARELY_(scope.id != 0))
        contrail_arg_string_(scope.id, key, value);
}

/* A sample of a counter, which all threads share. A value that is not finite is ignored. */
CONTRAIL_INLINE_ void contrail_counter(const char *name, double value) {
    if (contrail_is_recording())
        contrail_counter_(name, value);
}

/* Names the calling thread in this session and all later ones. NULL or "" goes back to the system's name for it. */
CONTRAIL_API_ void contrail_set_thread_name(const char *name);

CONTRAIL_INLINE_ void contrail_leave_(const contrail_scope *scope) { contrail_end(*scope); }
#define CONTRAIL_PASTE_(a, b) a##b
#define CONTRAIL_JOIN_(a, b) CONTRAIL_PASTE_(a, b)

/* Declares a scope that ends with its block:  CONTRAIL_SCOPED step = contrail_begin_step("train", 7); */
#define CONTRAIL_SCOPED __attribute__((cleanup(contrail_leave_), unused)) const contrail_scope
/* Records the rest of the block. */
#define CONTRAIL_SCOPE(name) CONTRAIL_SCOPED CONTRAIL_JOIN_(contrail_scope_, __COUNTER__) = contrail_begin(name)

#ifdef __cplusplus
}

namespace contrail {

/* Ends its scope when it is destroyed. */
class Scope {
  public:
    explicit Scope(const char *name) noexcept : scope_(contrail_begin(name)) {}
    /* contrail::Scope step(contrail_begin_step("train", 7)); */
    explicit Scope(contrail_scope begun) noexcept : scope_(begun) {}
    Scope(Scope &&other) noexcept : scope_(other.scope_) { other.scope_.id = 0; }
    Scope(const Scope &) = delete;
    Scope &operator=(const Scope &) = delete;
    ~Scope() { contrail_end(scope_); }

    void arg_int(const char *key, int64_t value) const noexcept { contrail_arg_int(scope_, key, value); }
    void arg_double(const char *key, double value) const noexcept { contrail_arg_double(scope_, key, value); }
    void arg_string(const char *key, const char *value) const noexcept { contrail_arg_string(scope_, key, value); }

  private:
    contrail_scope scope_;
};

} // namespace contrail
#endif

#endif
