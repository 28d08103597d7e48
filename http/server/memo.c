#include "http/server/memo.h"

#include <pthread.h>
#include <stdlib.h>

#include "analyzer/base/hash.h"
#include "analyzer/store/kept.h"

enum { MOST_ANSWERS = 64, MOST_TOTAL_BYTES = MOST_KEPT_BYTES };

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
    if (answer && --answer->users == 0) {
        buffer_free(&answer->packed);
        free(answer);
    }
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

static void keep(uint64_t key, KeptAnswer *answer) {
    pthread_mutex_lock(&kept.lock);
    if (!find(key)) {
        answer->users++;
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

/* Takes `packed` if it succeeds. */
static KeptAnswer *answer_new(Buffer *packed) {
    const char *type = packed->data, *end = type + packed->size;
    const char *disposition = memchr(type, 0, packed->size);
    const char *body = disposition ? memchr(disposition + 1, 0, (size_t)(end - disposition - 1)) : NULL;
    KeptAnswer *answer = body ? malloc(sizeof *answer) : NULL;
    if (!answer)
        return NULL;
    *answer = (KeptAnswer){1, type, disposition + 1, {(const uint8_t *)body + 1, (size_t)(end - body - 1)}, *packed};
    *packed = (Buffer){0};
    return answer;
}

static void recall_from_disk(Memo *memo) {
    Buffer packed = {0};
    if (kept_recall(memo->cache, memo->run_folder, memo->key, &packed) && (memo->recalled = answer_new(&packed)))
        keep(memo->key, memo->recalled);
    buffer_free(&packed);
}

void memo_recall(Memo *memo, uint64_t key) {
    memo->key = hash_mix(key, memo->is_gzip);
    pthread_mutex_lock(&kept.lock);
    memo->recalled = find(memo->key);
    if (memo->recalled)
        memo->recalled->users++;
    pthread_mutex_unlock(&kept.lock);
    if (!memo->recalled && memo->cache)
        recall_from_disk(memo);
    memo->is_recording = !memo->recalled;
}

void memo_approve(Memo *memo, uint64_t key) { memo->is_approved = memo->key == hash_mix(key, memo->is_gzip); }

void memo_record(Memo *memo, const Reply *reply, Bytes sent, bool is_last) {
    Buffer *recorded = &memo->recorded;
    if (memo->is_recording && !recorded->size) {
        buffer_append(recorded, reply_type(reply), strlen(reply_type(reply)) + 1);
        buffer_append(recorded, reply_disposition(reply), strlen(reply_disposition(reply)) + 1);
    }
    memo->is_recording = memo->is_recording && recorded->size + sent.size <= MOST_KEPT_BYTES;
    if (memo->is_recording)
        buffer_append(recorded, sent.data, sent.size);
    if (memo->is_recording && is_last && memo->is_approved && !recorded->failed && (memo->made = answer_new(recorded)))
        keep(memo->key, memo->made);
    if (!memo->is_recording || is_last)
        buffer_free(recorded);
}

void memo_free(Memo *memo) {
    if (memo->made && memo->cache)
        kept_store(memo->cache, memo->run_folder, memo->key, buffer_bytes(&memo->made->packed));
    release(memo->made);
    release(memo->recalled);
    buffer_free(&memo->recorded);
}
