/* This searches the two ends of a file for keys, and parses nothing: real traces are often not valid JSON. A key that
 * is quoted inside a string has a backslash before its second quote, so it does not match. */
#include <stdlib.h>

#include "analyzer/base/buffer.h"
#include "analyzer/base/text.h"
#include "analyzer/ingest/inflow.h"
#include "analyzer/ingest/peek.h"

enum {
    FIRST_BYTES = 16 << 10,
    PLAIN_SEARCH_BYTES = 256 << 10, /* For `traceEvents`, where nothing suggests a trace; and from there for a time. */
    MOST_BYTES = 16 << 20,
    TAIL_BYTES = 128 << 10,
    /* The end of a gzip file is reached only by inflating all of it. */
    SMALL_GZIP_BYTES = 64 << 10,
    SMALL_KINETO_GZIP_BYTES = 512 << 10,
};

/* What stands before the events in traces, perhaps at length. */
static const char *const header_keys[] = {"\"metadata\"",          "\"otherData\"",
                                          "\"stackFrames\"",       "\"displayTimeUnit\"",
                                          "\"systemTraceEvents\"", "\"deviceProperties\"",
                                          "\"distributedInfo\"",   "\"baseTimeNanoseconds\"",
                                          "\"schemaVersion\"",     NULL};
/* The signs that kineto.c goes by. */
static const char *const kineto_categories[] = {"\"cpu_op\"",       "\"user_annotation\"",   "\"python_function\"",
                                                "\"cuda_runtime\"", "\"cuda_driver\"",       "\"cuda_sync\"",
                                                "\"gpu_",           "\"cpu_instant_event\"", "\"kernel\"",
                                                "\"Kernel\"",       "\"Operator\"",          NULL};

typedef struct {
    Inflow *inflow;
    Buffer text; /* Without NULs, which makes ASCII of UTF-16. */
    size_t read_bytes;
    bool has_ended, is_damaged;
} Source;

static bool make_room(Buffer *text, size_t size) {
    return text->capacity - text->size > size || buffer_grow(text, size + 1);
}

static void read_more(Source *source, size_t size) {
    Buffer *text = &source->text;
    Error ignored; /* The reader meets it again, and reports it. */
    if (!make_room(text, size)) {
        source->has_ended = source->is_damaged = true;
        return;
    }
    /* Damaged gzip data does not say how much came before the fault. That part is kept, and the zeros are dropped. */
    char *fresh = text->data + text->size;
    size_t got;
    if (inflow_is_gzip(source->inflow))
        memset(fresh, 0, size);
    source->is_damaged = !inflow_read(source->inflow, (uint8_t *)fresh, size, &got, &ignored);
    if (source->is_damaged)
        got = inflow_is_gzip(source->inflow) ? size : 0;
    char *kept = memchr(fresh, 0, got);
    for (const char *at = kept; at && at < fresh + got; at++)
        if (*at)
            *kept++ = *at;
    text->size += kept ? (size_t)(kept - fresh) : got;
    source->read_bytes += got;
    source->has_ended = got < size || source->is_damaged;
}

static const char *skip_space(const char *at) { return at + strspn(at, " \t\r\n"); }

/* The value of the first `key`, which has its quotes; or NULL. */
static const char *find_value(const char *text, const char *key) {
    while ((text = strstr(text, key))) {
        text = skip_space(text + strlen(key));
        if (*text == ':')
            return skip_space(text + 1);
    }
    return NULL;
}

static bool has_key(const char *text, const char *key) { return find_value(text, key) != NULL; }

/* -1 unless there is a number that is not negative, perhaps in quotes, and the text goes on after it. */
static long double number_at(const char *value) {
    char *end = NULL;
    if (value && *value == '"')
        value++;
    long double number = value && *value >= '0' && *value <= '9' ? strtold(value, &end) : -1;
    return end && *end ? number : -1;
}

/* The bracket that opens it, past any byte order mark. */
static const char *find_top(const char *text) {
    text = skip_space(text + strspn(text, "\xef\xbb\xbf\xfe\xff"));
    return *text == '{' || *text == '[' ? text : NULL;
}

static const char *find_events(const char *top) {
    if (*top == '{') {
        const char *events = find_value(top, "\"traceEvents\"");
        return events && *events == '[' ? events : NULL;
    }
    const char *phase = *skip_space(top + 1) == '{' ? find_value(top, "\"ph\"") : NULL;
    bool is_phase = phase && phase[0] == '"' && phase[1] && phase[2] == '"';
    return is_phase && (has_key(top, "\"ts\"") || has_key(top, "\"pid\"")) ? top : NULL;
}

static bool has_work(const char *events) {
    while ((events = find_value(events, "\"ph\"")))
        if (events[0] == '"' && events[1] && events[1] != 'M')
            return true;
    return false;
}

static bool wants_more(const Source *source, const char *text, PeekHints hints) {
    const char *top = find_top(text);
    if (!top)
        return !*skip_space(text) && source->read_bytes < PLAIN_SEARCH_BYTES;
    const char *events = find_events(top);
    if (events)
        return !has_work(events) && strlen(events) < PLAIN_SEARCH_BYTES;
    if (*top == '[')
        return hints.is_likely && source->read_bytes < PLAIN_SEARCH_BYTES;
    return source->read_bytes < PLAIN_SEARCH_BYTES || hints.is_likely || text_any(top, has_key, header_keys);
}

static void read_head(Source *source, PeekHints hints) {
    do
        read_more(source, source->read_bytes ? 3 * source->read_bytes : FIRST_BYTES);
    while (!source->has_ended && source->read_bytes < MOST_BYTES &&
           wants_more(source, buffer_text(&source->text), hints));
}

/* What Kineto writes before its events in some versions, and after them in others. */
typedef struct {
    bool is_kineto;
    int64_t rank;
    long double base_ns;
} Header;

static int64_t find_rank(const char *text) {
    const char *info = find_value(text, "\"distributedInfo\"");
    if (!info || *info != '{')
        return NO_RANK;
    const char *value = find_value(info, "\"rank\"");
    for (int depth = 0; value && info < value; info++) {
        depth += (*info == '{') - (*info == '}');
        if (!depth)
            return NO_RANK;
    }
    long double rank = number_at(value);
    return rank >= 0 && rank < INT32_MAX ? (int64_t)rank : NO_RANK;
}

static bool shows_kineto(const char *text) {
    if (has_key(text, "\"schemaVersion\"") || text_contains(text, "\"ProfilerStep#"))
        return true;
    while ((text = find_value(text, "\"cat\"")))
        if (text_any(text, text_starts, kineto_categories))
            return true;
    return false;
}

static void read_header(const char *text, Header *header) {
    header->is_kineto = header->is_kineto || shows_kineto(text);
    if (header->rank == NO_RANK)
        header->rank = find_rank(text);
    if (header->base_ns < 0)
        header->base_ns = number_at(find_value(text, "\"baseTimeNanoseconds\""));
}

/* Leaves the end of the file in the source's text. */
static bool read_tail(const File *file, Source *source, uint64_t most_gzip_bytes) {
    Buffer *text = &source->text;
    if (!inflow_is_gzip(source->inflow)) {
        Error ignored;
        size_t size = min_size(file->size, TAIL_BYTES);
        text->size = 0;
        if (!make_room(text, size) || !file_read(file, file->size - size, text->data, size, &ignored))
            return false;
        text->size = size;
        return true;
    }
    while (file->size <= most_gzip_bytes && !source->has_ended && source->read_bytes < MOST_BYTES) {
        size_t kept = min_size(text->size, TAIL_BYTES);
        memmove(text->data, text->data + text->size - kept, kept);
        text->size = kept;
        read_more(source, 2 * TAIL_BYTES);
    }
    return source->has_ended;
}

/* Metadata often has the time 0. -1 if no event has another. */
static long double earliest_us(const char *events) {
    long double earliest = -1;
    for (int i = 0; i < 256 && (events = find_value(events, "\"ts\"")); i += earliest > 0) {
        long double time = number_at(events);
        if (time > 0 && (earliest < 0 || time < earliest))
            earliest = time;
    }
    return earliest;
}

/* 0 unless it lies between the years 2001 and 2128. */
static int64_t to_unix_ns(long double time_us, long double base_ns) {
    long double time_ns = 1000 * time_us + (base_ns > 0 ? base_ns : 0);
    return time_us > 0 && time_ns >= 1e18L && time_ns < 5e18L ? (int64_t)time_ns : 0;
}

static Peek describe(const File *file, Source *source, PeekHints hints) {
    const char *top = find_top(buffer_text(&source->text)), *events = top ? find_events(top) : NULL;
    if (!events)
        return (Peek){.is_json = top && !source->is_damaged, .rank = NO_RANK};
    bool is_blank = source->has_ended && !source->is_damaged && !has_work(events);
    long double first_us = earliest_us(events);
    Header header = {.rank = NO_RANK, .base_ns = -1};
    read_header(top, &header);
    if (!source->has_ended && (header.rank == NO_RANK || !to_unix_ns(first_us, header.base_ns)) &&
        read_tail(file, source, header.is_kineto && !hints.is_dated ? SMALL_KINETO_GZIP_BYTES : SMALL_GZIP_BYTES))
        read_header(buffer_text(&source->text), &header);
    return (Peek){header.is_kineto ? "kineto" : "chrome", true, is_blank, header.rank,
                  .start_ns = to_unix_ns(first_us, header.base_ns)};
}

Peek peek_json(const File *file, PeekHints hints) {
    Error failure;
    Source source = {.inflow = inflow_open(file, &failure)};
    if (!source.inflow)
        return (Peek){.rank = NO_RANK, .is_unreadable = failure.kind == ERROR_MEMORY};
    read_head(&source, hints);
    Peek peek = describe(file, &source, hints);
    peek.is_unreadable = source.text.failed;
    buffer_free(&source.text);
    inflow_close(source.inflow);
    return peek;
}
