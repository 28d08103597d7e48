#include "http/server/memo.h"

#include <pthread.h>
#include <stdlib.h>

#include "analyzer/base/hash.h"

enum { MOST_ANSWERS = 64, MOST_ANSWER_BYTES = 4 << 20, MOST_TOTAL_BYTES = 16 << 20 };

typedef struct {
    uint64_t key;
    KeptAnswer *answer;
} Place;

static struct {
    pthread_mutex_t lock;
    Place places[MOST_ANSWERS]; /* The most recently used first. */
    size_t count, total_bytes;
} kept = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void release(KeptAnswer *answer) {
    if (answer && --answer->users == 0)
        free(answer);
}

/* With the lock held. */
static void put_first(Place place, size_t displaced_count) {
    memmove(kept.places + 1, kept.places, displaced_count * sizeof place);
    kept.places[0] = place;
}

/* With the lock held. Finding an answer counts as a use. */
static KeptAnswer *find(uint64_t key) {
    for (size_t i = 0; i < kept.count; i++) {
        if (kept.places[i].key == key) {
            put_first(kept.places[i], i);
            return kept.places[0].answer;
        }
    }
    return NULL;
}

void memo_recall(Memo *memo, uint64_t key) {
    memo->key = hash_mix(key, memo->is_gzip);
    pthread_mutex_lock(&kept.lock);
    memo->recalled = find(memo->key);
    if (memo->recalled)
        memo->recalled->users++;
    pthread_mutex_unlock(&kept.lock);
    memo->is_recording = !memo->recalled;
}

void memo_approve(Memo *memo, uint64_t key) { memo->is_approved = memo->key == hash_mix(key, memo->is_gzip); }

/* In one block with its texts and its body. */
static KeptAnswer *answer_new(const Reply *reply, const Buffer *body) {
    size_t type_size = strlen(reply_type(reply)) + 1, disposition_size = strlen(reply_disposition(reply)) + 1;
    KeptAnswer *answer = malloc(sizeof *answer + type_size + disposition_size + body->size);
    if (!answer)
        return NULL;
    char *type = memcpy(answer + 1, reply_type(reply), type_size);
    char *disposition = memcpy(type + type_size, reply_disposition(reply), disposition_size);
    *answer = (KeptAnswer){
        1, type, disposition, {memcpy(disposition + disposition_size, body->data, body->size), body->size}};
    return answer;
}

static void keep(uint64_t key, KeptAnswer *answer) {
    pthread_mutex_lock(&kept.lock);
    if (find(key)) {
        release(answer);
    } else {
        kept.total_bytes += answer->body.size;
        while (kept.count == MOST_ANSWERS || kept.total_bytes > MOST_TOTAL_BYTES) {
            KeptAnswer *oldest = kept.places[--kept.count].answer;
            kept.total_bytes -= oldest->body.size;
            release(oldest);
        }
        put_first((Place){key, answer}, kept.count++);
    }
    pthread_mutex_unlock(&kept.lock);
}

void memo_record(Memo *memo, const Reply *reply, Bytes sent, bool is_last) {
    memo->is_recording = memo->is_recording && memo->recorded.size + sent.size <= MOST_ANSWER_BYTES;
    if (memo->is_recording)
        buffer_append(&memo->recorded, sent.data, sent.size);
    if (memo->is_recording && is_last && memo->is_approved && memo->recorded.size && !memo->recorded.failed) {
        KeptAnswer *answer = answer_new(reply, &memo->recorded);
        if (answer)
            keep(memo->key, answer);
    }
    if (!memo->is_recording || is_last)
        buffer_free(&memo->recorded);
}

void memo_free(Memo *memo) {
    release(memo->recalled);
    buffer_free(&memo->recorded);
}
