/* memo.h: keeps the last answers of the process as they were sent, so that asking again costs only the sending.
 * An answer is kept if its route gives it a key and then approves it, and it was sent whole in at most 16 MiB. */
#pragma once

#include <stdatomic.h>

#include "analyzer/store/cache.h"
#include "http/server/reply.h"

/* Immutable, and shared by those who send it. */
typedef struct {
    atomic_size_t users;
    const char *content_type, *disposition;
    Bytes body;
    Buffer packed; /* The two texts, each with its NUL, and then the body. */
} KeptAnswer;

/* Of one request. Zero all but `is_gzip`. */
typedef struct {
    bool is_gzip;
    uint64_t key;
    KeptAnswer *recalled, *made;
    bool is_recording; /* The sender's, as is `recorded`. */
    Buffer recorded;
    /* Where the answer is also kept on disk. Set both before memo_recall, or neither. */
    Cache *cache;
    const char *run_folder;
    bool is_approved; /* The handler's, until it has finished. */
} Memo;

/* For a route's Preparer. `key` covers all that the answer depends on, such as the fingerprints of the sources. If an
 * answer is kept under it, that one is sent and the handler does not run. */
void memo_recall(Memo *memo, uint64_t key);
/* For the handler, once it has written an answer that the key alone determines. `key` is the key as it is by then. */
void memo_approve(Memo *memo, uint64_t key);

/* For the sender: each stretch of bytes, in order. */
void memo_record(Memo *memo, const Reply *reply, Bytes sent, bool is_last);
/* An answer goes to disk only here, so call it once the answer is sent. */
void memo_free(Memo *memo);
