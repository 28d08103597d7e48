/* The calls that record. A scope's id is its log's serial and its link, so an id that outlives its session, or goes
 * to another thread, matches nothing. */
#include <math.h>
#include <string.h>

#include "analyzer/base/clock.h"
#include "analyzer/base/text.h"
#include "analyzer/record/session.h"

static ALWAYS_INLINE void leave(Writer *writer) {
    atomic_store_explicit(&writer->is_taken, false, memory_order_release);
}

/* The calling thread's writer, with its flag taken; NULL if it has no log. */
static ALWAYS_INLINE Writer *enter(void) {
    Writer *writer = session_writer;
    if (UNLIKELY(!writer || atomic_exchange_explicit(&writer->is_taken, true, memory_order_acquire)))
        return NULL;
    if (LIKELY(writer->log))
        return writer;
    leave(writer);
    return NULL;
}

static ALWAYS_INLINE Writer *enter_or_join(void) {
    Writer *writer = enter();
    return LIKELY(writer) ? writer : contrail_is_recording() && session_join() ? enter() : NULL;
}

/* Readers nest events by their times, so on a coarse clock no two of a thread's may be equal. */
static ALWAYS_INLINE int64_t tick(Log *log) {
    return log->last_ns = max_i64(clock_ns(CLOCK_MONOTONIC), log->last_ns + 1);
}

static ALWAYS_INLINE Bytes measure(const char *text) { return log_measure(text, LOG_MOST_TEXT_BYTES); }

static ALWAYS_INLINE bool has_room(Log *log, size_t size) {
    return LIKELY(size <= log->granted - log->used) || log_grow(log, size);
}

/* Appends a record, if there is room for it and for `spare` bytes after it. The memory is fresh, and so is zero. */
static ALWAYS_INLINE Record *append(Log *log, RecordKind kind, Bytes name, size_t string_size, size_t spare) {
    size_t size = record_size(name.size + string_size);
    if (!has_room(log, size + spare)) {
        *(kind <= RECORD_COUNTER ? &log->dropped_events : &log->dropped_args) += 1;
        return NULL;
    }
    Record *record = (Record *)(log->data + log->used);
    record->name_size = (uint16_t)name.size;
    record->kind = (uint8_t)kind;
    memcpy(log->data + log->used + offsetof(Record, text), name.data, name.size);
    log->used += size;
    return record;
}

static ALWAYS_INLINE Record *find_scope(const Log *log, uint64_t id) {
    return id >> 32 == log->serial ? log_follow(log, (uint32_t)id) : NULL;
}

static void add_arg(Log *log, Record *scope, Record value, Bytes key, Bytes string) {
    Record *arg = append(log, value.kind, key, string.size, 0);
    if (!arg)
        return;
    arg->integer = value.integer;
    if (string.size)
        memcpy((uint8_t *)arg + offsetof(Record, text) + key.size, string.data, string.size);
    arg->link = scope->link;
    scope->link = log_link(log, arg);
}

static ALWAYS_INLINE uint64_t begin(RecordKind kind, const char *name, int64_t step_number) {
    Writer *writer = enter_or_join();
    if (!writer)
        return 0;
    Log *log = writer->log;
    Bytes key = text_bytes("step_num");
    Record *scope = append(log, kind, measure(name), 0, kind == RECORD_STEP ? record_size(key.size) : 0);
    uint64_t id = scope ? (uint64_t)log->serial << 32 | log_link(log, scope) : 0;
    if (scope && kind == RECORD_STEP)
        add_arg(log, scope, (Record){.kind = RECORD_INT, .integer = step_number}, key, (Bytes){0});
    if (scope)
        scope->start_ns = tick(log);
    leave(writer);
    return id;
}

uint64_t contrail_begin_(const char *name) { return begin(RECORD_SCOPE, name, 0); }
uint64_t contrail_begin_step_(const char *name, int64_t number) { return begin(RECORD_STEP, name, number); }
uint64_t contrail_begin_input_(const char *name) { return begin(RECORD_INPUT, name, 0); }

void contrail_end_(uint64_t id) {
    Writer *writer = enter();
    if (!writer)
        return;
    Record *scope = find_scope(writer->log, id);
    if (scope && !scope->end_ns)
        scope->end_ns = tick(writer->log);
    leave(writer);
}

static void record_arg(uint64_t id, const char *key, Record value, Bytes string) {
    Writer *writer = enter();
    if (!writer)
        return;
    Record *scope = find_scope(writer->log, id);
    if (scope)
        add_arg(writer->log, scope, value, measure(key), string);
    leave(writer);
}

void contrail_arg_int_(uint64_t id, const char *key, int64_t value) {
    record_arg(id, key, (Record){.kind = RECORD_INT, .integer = value}, (Bytes){0});
}

void contrail_arg_double_(uint64_t id, const char *key, double value) {
    record_arg(id, key, (Record){.kind = RECORD_DOUBLE, .number = value}, (Bytes){0});
}

void contrail_arg_string_(uint64_t id, const char *key, const char *value) {
    Bytes string = measure(value);
    record_arg(id, key, (Record){.kind = RECORD_STRING, .string_size = string.size}, string);
}

void contrail_counter_(const char *name, double value) {
    Writer *writer = isfinite(value) ? enter_or_join() : NULL;
    if (!writer)
        return;
    Record *sample = append(writer->log, RECORD_COUNTER, measure(name), 0, 0);
    if (sample) {
        sample->number = value;
        sample->start_ns = tick(writer->log);
    }
    leave(writer);
}
