#include "analyzer/ingest/peek.h"

#include <pthread.h>

#include "analyzer/base/array.h"
#include "analyzer/base/file_stamp.h"
#include "analyzer/base/map.h"
#include "analyzer/base/remote.h"
#include "analyzer/ingest/read.h"
#include "analyzer/ingest/sniff.h"

/* Files that are no trace take only a slot of the map: 16 MiB when it is full. */
enum { MOST_REMEMBERED = 500000 };
enum { NOT_A_TRACE, OTHER_JSON, FIRST_TRACE };

static struct {
    pthread_mutex_t lock;
    Map by_stamp;
    ARRAY(Peek) traces;
} memory = {.lock = PTHREAD_MUTEX_INITIALIZER};

static bool recall(uint64_t stamp, Peek *peek) {
    pthread_mutex_lock(&memory.lock);
    uint32_t verdict = map_get(&memory.by_stamp, stamp);
    if (verdict != MAP_MISSING && verdict >= FIRST_TRACE)
        *peek = memory.traces.items[verdict - FIRST_TRACE];
    else
        peek->is_json = verdict == OTHER_JSON;
    pthread_mutex_unlock(&memory.lock);
    return verdict != MAP_MISSING;
}

static void remember(uint64_t stamp, Peek peek) {
    Error ignored; /* The file is then read again. */
    pthread_mutex_lock(&memory.lock);
    if (memory.by_stamp.count >= MOST_REMEMBERED) {
        map_free(&memory.by_stamp);
        array_free(&memory.traces);
    }
    if (!peek.format)
        map_put(&memory.by_stamp, stamp, peek.is_json ? OTHER_JSON : NOT_A_TRACE, &ignored);
    else if (array_push(&memory.traces, peek, &ignored))
        map_put(&memory.by_stamp, stamp, FIRST_TRACE + (uint32_t)memory.traces.count - 1, &ignored);
    pthread_mutex_unlock(&memory.lock);
}

static bool peek_file(const File *file, PeekHints hints, Peek *peek, Error *err) {
    const Reader *reader;
    if (!read_recognize(file, &reader, err))
        return false;
    /* That reader takes any JSON. A trace in UTF-16 is listed too, so that opening it says what is wrong. */
    if (reader == &reader_chrome || (!reader && sniff_is_wide_text(file)))
        *peek = peek_json(file, hints);
    else if (reader)
        peek->format = reader == &reader_event_file ? reader_run_metadata.name : reader->name;
    return true;
}

/* False unless the answer holds for as long as the file stays the same. */
static bool peek_once(const char *path, PeekHints hints, Peek *peek) {
    File file;
    Error err;
    uint64_t faults = file_own_faults();
    *peek = PEEK_NOTHING;
    bool ok = file_open(path, &file, &err) && peek_file(&file, hints, peek, &err);
    file_close(&file);
    peek->is_unreadable |= file_own_faults() != faults || (!ok && err.kind == ERROR_IO);
    return ok && !peek->is_unreadable;
}

Peek peek_path(const char *path, const struct stat *status, PeekHints hints) {
    Peek peek = PEEK_NOTHING;
    if (!S_ISREG(status->st_mode) || !status->st_size)
        return peek;
    uint64_t stamp;
    bool has_settled = file_stamp(status, &stamp);
    stamp = hash_mix(hash_mix(stamp, hints.is_likely), hints.is_dated);
    if (has_settled && recall(stamp, &peek))
        return peek;
    /* What a file is decides its run, so a failed read gets a second try. A bucket's has had several. */
    bool is_known =
        peek_once(path, hints, &peek) || (peek.is_unreadable && !remote_is_url(path) && peek_once(path, hints, &peek));
    if (is_known && has_settled)
        remember(stamp, peek);
    return peek;
}
