/* log.h: what one thread recorded in one session: records in the order in which they began.
 * The whole cap is reserved as address space, so nothing ever moves, and memory is taken as it fills. */
#pragma once

#include <stdatomic.h>
#include <string.h>

#include "analyzer/base/util.h"

enum { LOG_PAGE_BYTES = 4096, LOG_MOST_TEXT_BYTES = 4096, LOG_THREAD_NAME_BYTES = 128 };

typedef enum {
    RECORD_SCOPE,
    RECORD_STEP,
    RECORD_INPUT,
    RECORD_COUNTER,
    RECORD_INT,
    RECORD_DOUBLE,
    RECORD_STRING,
} RecordKind;

typedef struct {
    int64_t start_ns; /* Arguments have none. */
    union {
        int64_t end_ns; /* 0 while the scope is open. */
        int64_t integer;
        double number;
        uint64_t string_size; /* The string follows the name. */
    };
    /* From a scope to its latest argument, and from there to the one before. See log_link. */
    uint32_t link;
    uint16_t name_size;
    uint8_t kind;
    uint8_t text[1]; /* Runs on past the struct, and has no NUL. */
} Record;

typedef struct Writer Writer;

typedef struct Log {
    uint8_t *data;
    size_t used, granted; /* Records fill the first; the session's budget has paid for the second. */
    int64_t last_ns;
    uint32_t serial; /* Tells this log's scopes from those of other threads and sessions. Never 0. */
    size_t mapped;   /* The cap. 0 if `data` is from malloc. */
    atomic_size_t *budget;
    uint64_t dropped_events, dropped_args;
    int64_t end_ns; /* When the thread or the session ended. */
    int64_t thread_id;
    char thread_name[LOG_THREAD_NAME_BYTES];
    Writer *writer; /* NULL once it has ended. */
    struct Log *next;
} Log;

/* NULL if memory runs out. Without room for a buffer, it is a log that drops everything. */
Log *log_new(size_t cap_bytes, atomic_size_t *budget);
void log_free(Log *log);
/* Makes room for `size` more bytes, or returns false at a cap. Keeps errno. */
bool log_grow(Log *log, size_t size);
/* Gives back what a finished log does not use. */
void log_shrink(Log *log);

/* A caller's text, which may be NULL. If it is too long, it is cut before a character. */
static inline Bytes log_measure(const char *text, size_t most_bytes) {
    Bytes bytes = {(const uint8_t *)(text ? text : ""), text ? strnlen(text, most_bytes) : 0};
    while (UNLIKELY(bytes.size > most_bytes - 3) && (bytes.data[bytes.size] & 0xc0) == 0x80)
        bytes.size--;
    return bytes;
}

static inline size_t record_size(size_t text_size) { return (offsetof(Record, text) + text_size + 7) & ~(size_t)7; }
static inline bool record_is_scope(const Record *record) { return record->kind <= RECORD_INPUT; }
static inline Bytes record_name(const Record *record) { return (Bytes){record->text, record->name_size}; }
static inline Bytes record_string(const Record *record) {
    return (Bytes){record_name(record).data + record->name_size,
                   record->kind == RECORD_STRING ? record->string_size : 0};
}

/* A link is a record's offset plus one, so that 0 is none. */
static inline uint32_t log_link(const Log *log, const Record *record) {
    return (uint32_t)((const uint8_t *)record - log->data) + 1;
}
static inline Record *log_follow(const Log *log, uint32_t link) {
    return link && link <= log->used ? (Record *)(log->data + link - 1) : NULL;
}
/* The first record if `record` is NULL, and NULL after the last. */
static inline const Record *log_next(const Log *log, const Record *record) {
    size_t size = record ? record_size(record->name_size + record_string(record).size) : 0;
    return log_follow(log, record ? log_link(log, record) + (uint32_t)size : 1);
}
