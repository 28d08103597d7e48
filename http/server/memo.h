/* memo.h: keeps the last few compressed answers of the process, so that asking again costs only the sending.
 * Only an answer whose handler gives it a key is kept, and only if it was sent whole and in at most 1 MiB. */
#pragma once

#include "analyzer/base/buffer.h"

/* Of one request. Zero all but `is_usable`. */
typedef struct {
    bool is_usable; /* The client takes gzip. */
    bool is_keyed, is_recalled;
    uint64_t key;
    Buffer bytes;
} Memo;

/* For a handler, before it writes any of the body. `key` covers all that the body depends on, such as the fingerprints
 * of the sources. If this is true, the handler is done. `memo` may be NULL. */
bool memo_recall(Memo *memo, uint64_t key);

/* For the sender: each stretch of compressed bytes, in order. */
void memo_record(Memo *memo, const void *data, size_t size, bool is_last);
