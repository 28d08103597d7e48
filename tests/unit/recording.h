/* recording.h: what the recorder's tests share. `make test` also runs those under ThreadSanitizer, and so they link
 * nothing of support.c. What was recorded is read back with protobuf-c. */
#pragma once

#include <contrail/record.h>
#include <stdlib.h>
#include <unistd.h>

#include "analyzer/record/encode.h"
#include "proto/xplane.pb-c.h"
#include "tests/unit/support.h"

#define assert_status(call, status) assert_int_equal(call, CONTRAIL_##status)
#define WAIT_FOR(condition) \
    while (!(condition))    \
    usleep(200)

/* As the assertions do, but static analysis sees that it does not return. */
static inline void *need(const void *pointer) {
    assert_non_null(pointer);
    if (!pointer)
        abort();
    return (void *)pointer;
}

/* Each test has its own, from set_up to tear_down. What the functions below return lives in the arena. */
extern Arena arena;
extern char folder[PATH_MAX];

int set_up(void **state);
int tear_down(void **state);
const char *in_folder(const char *name);
size_t count_entries(const char *name);
pthread_t spawn(void *(*run)(void *), void *context);
/* Records a scope with nothing in it. */
void mark(const char *name);

/* ---- Reading traces back ---- */

Contrail__XSpace *parse(Bytes bytes);
Contrail__XSpace *parse_file(const char *path);
/* The caller frees the trace, or read_and_free does. */
contrail_trace *stop(void);
Contrail__XSpace *read_and_free(contrail_trace *trace);
const char *text_of(ProtobufCBinaryData text);
int64_t end_ps(const Contrail__XEvent *event);
/* "THREAD: EVENT,KEY=VALUE > EVENT;" for each line. A `>` means that an event is inside the one before it. */
const char *describe(const Contrail__XSpace *space);
const char *stop_and_describe(void);

/* ---- Other threads and processes ---- */

/* Calls `run` while three threads record, one of them through threads that come and go. */
void with_writers(void (*run)(void), int times);
/* Starts a session, and waits until those threads have written into it. */
void start_and_let_them_write(void);

/* Returns 0 if `check` holds in a child. */
int in_child(bool (*check)(void));
/* Whether a child can start a session of its own, in which ending the parent's scope `across_fork` ends nothing. */
bool starts_afresh(void);
extern contrail_scope across_fork;
