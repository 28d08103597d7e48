#include "http/server/captures.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "analyzer/base/text.h"

typedef struct {
    Captures *owner; /* NULL while it is free. */
    char id[CAPTURES_ID_BYTES + 1];
    CaptureState state;
    atomic_bool end_early;
    Progress progress;
} Slot;

struct Captures {
    pthread_mutex_t lock;
    Slot slots[CAPTURES_AT_ONCE];
};

Captures *captures_new(Error *err) {
    Captures *captures = calloc(1, sizeof *captures);
    if (captures)
        pthread_mutex_init(&captures->lock, NULL);
    else
        (void)error_memory(err);
    return captures;
}

void captures_free(Captures *captures) {
    if (captures)
        pthread_mutex_destroy(&captures->lock);
    free(captures);
}

static Slot *find(Captures *captures, const char *id) {
    for (Slot *slot = captures->slots; *id && slot < captures->slots + CAPTURES_AT_ONCE; slot++)
        if (slot->owner && text_equal(slot->id, id))
            return slot;
    return NULL;
}

static Slot *take(Captures *captures, const char *id, Progress progress, Error *err) {
    if (strlen(id) > CAPTURES_ID_BYTES || find(captures, id)) {
        error_fill(err, ERROR_USAGE, -1, "a capture's id must be new, and have %d bytes at most", CAPTURES_ID_BYTES);
        return NULL;
    }
    for (Slot *slot = captures->slots; slot < captures->slots + CAPTURES_AT_ONCE; slot++) {
        if (slot->owner)
            continue;
        *slot = (Slot){.owner = captures, .state = {.attempt = 1, .why_again = ""}, .progress = progress};
        snprintf(slot->id, sizeof slot->id, "%s", id);
        return slot;
    }
    error_fill(err, ERROR_LIMIT, -1, "the limit is %d captures at once; wait until one ends", CAPTURES_AT_ONCE);
    return NULL;
}

static bool is_wanted(void *context, uint64_t bytes) {
    Progress progress = ((Slot *)context)->progress;
    return progress.advance(progress.context, bytes);
}

static void keep_state(void *context, const CaptureState *state) {
    Slot *slot = context;
    pthread_mutex_lock(&slot->owner->lock);
    slot->state = *state;
    pthread_mutex_unlock(&slot->owner->lock);
}

bool captures_run(Captures *captures, const char *id, CaptureOptions options, CaptureResult *result, Error *err) {
    *result = (CaptureResult){0};
    pthread_mutex_lock(&captures->lock);
    Slot *slot = take(captures, id, options.progress, err);
    pthread_mutex_unlock(&captures->lock);
    if (!slot)
        return false;
    options.end_early = &slot->end_early;
    options.progress = (Progress){options.progress.advance ? is_wanted : NULL, slot};
    options.watch = keep_state;
    bool ok = capture_run(&options, result, err);
    pthread_mutex_lock(&captures->lock);
    slot->owner = NULL;
    pthread_mutex_unlock(&captures->lock);
    return ok;
}

bool captures_look(Captures *captures, const char *id, CaptureState *state) {
    pthread_mutex_lock(&captures->lock);
    const Slot *slot = find(captures, id);
    if (slot)
        *state = slot->state;
    pthread_mutex_unlock(&captures->lock);
    return slot != NULL;
}

bool captures_end(Captures *captures, const char *id) {
    pthread_mutex_lock(&captures->lock);
    Slot *slot = find(captures, id);
    if (slot)
        atomic_store(&slot->end_early, true);
    pthread_mutex_unlock(&captures->lock);
    return slot != NULL;
}
