#include "http/server/memo.h"

#include <pthread.h>

enum { MOST_ANSWERS = 16, MOST_ANSWER_BYTES = 1 << 20 };

typedef struct {
    uint64_t key, last_use;
    Buffer bytes;
} Answer;

static struct {
    pthread_mutex_t lock;
    Answer answers[MOST_ANSWERS];
    uint64_t clock;
} kept = {.lock = PTHREAD_MUTEX_INITIALIZER};

/* With the lock held. The answer with this key, or else the one that was used longest ago. */
static Answer *place_of(uint64_t key) {
    Answer *oldest = kept.answers;
    for (Answer *answer = kept.answers; answer < kept.answers + MOST_ANSWERS; answer++) {
        if (answer->bytes.size && answer->key == key)
            return answer;
        oldest = answer->last_use < oldest->last_use ? answer : oldest;
    }
    return oldest;
}

bool memo_recall(Memo *memo, uint64_t key) {
    if (!memo || !memo->is_usable)
        return false;
    pthread_mutex_lock(&kept.lock);
    Answer *answer = place_of(key);
    if (answer->key == key) {
        buffer_append(&memo->bytes, answer->bytes.data, answer->bytes.size);
        answer->last_use = ++kept.clock;
    }
    pthread_mutex_unlock(&kept.lock);
    memo->key = key;
    memo->is_recalled = memo->bytes.size > 0;
    memo->is_keyed = !memo->is_recalled;
    return memo->is_recalled;
}

void memo_record(Memo *memo, const void *data, size_t size, bool is_last) {
    memo->is_keyed = memo->is_keyed && memo->bytes.size + size <= MOST_ANSWER_BYTES;
    if (!memo->is_keyed)
        return;
    buffer_append(&memo->bytes, data, size);
    if (!is_last || memo->bytes.failed)
        return;
    pthread_mutex_lock(&kept.lock);
    Answer *answer = place_of(memo->key);
    buffer_free(&answer->bytes);
    *answer = (Answer){memo->key, ++kept.clock, memo->bytes};
    pthread_mutex_unlock(&kept.lock);
    *memo = (Memo){.is_usable = true};
}
