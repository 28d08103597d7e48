#include "http/server/reply.h"

#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

struct Reply {
    const atomic_bool *stopping;
    int socket;
    ReplySink sink; /* In place of the socket and the sender; or zeroed. */
    const char *content_type;
    char disposition[REPLY_FILENAME_BYTES + 32];
    Buffer body; /* The writer's. */
    bool handed_over;
    Buffer taken; /* The sender's. */

    pthread_mutex_t lock; /* Guards the rest. */
    pthread_cond_t changed;
    Buffer waiting; /* Empty, or the piece between the two. */
    bool finished, abandoned;
    Error failure;
};

static void swap_buffers(Buffer *a, Buffer *b) {
    Buffer kept = *a;
    *a = *b;
    *b = kept;
}

Reply *reply_new(const atomic_bool *stopping, int socket, Error *err) {
    Reply *reply = malloc(sizeof *reply);
    if (!reply) {
        (void)error_memory(err);
        return NULL;
    }
    *reply = (Reply){.stopping = stopping,
                     .socket = socket,
                     .content_type = "application/json",
                     .lock = PTHREAD_MUTEX_INITIALIZER,
                     .changed = PTHREAD_COND_INITIALIZER};
    return reply;
}

Reply *reply_new_into(const atomic_bool *stopping, ReplySink sink, Error *err) {
    Reply *reply = reply_new(stopping, -1, err);
    if (reply)
        reply->sink = sink;
    return reply;
}

void reply_free(Reply *reply) {
    if (!reply)
        return;
    buffer_free(&reply->body);
    buffer_free(&reply->waiting);
    buffer_free(&reply->taken);
    pthread_cond_destroy(&reply->changed);
    pthread_mutex_destroy(&reply->lock);
    free(reply);
}

Buffer *reply_body(Reply *reply) { return &reply->body; }
void reply_set_type(Reply *reply, const char *content_type) { reply->content_type = content_type; }
const char *reply_type(const Reply *reply) { return reply->content_type; }
const char *reply_disposition(const Reply *reply) { return reply->disposition; }

void reply_set_filename(Reply *reply, const char *name) {
    snprintf(reply->disposition, sizeof reply->disposition, "attachment; filename=\"%.*s\"", REPLY_FILENAME_BYTES,
             name);
}

static bool hand_to_sink(Reply *reply, Error *err) {
    Bytes piece = buffer_bytes(&reply->body);
    reply->body.size = 0;
    reply->handed_over = true;
    return reply->sink.is_wanted(reply->sink.context) ? reply->sink.take(reply->sink.context, piece, err)
                                                      : error_set(err, ERROR_IO, "the client has gone");
}

static bool hand_over(Reply *reply, Error *err) {
    pthread_mutex_lock(&reply->lock);
    while (reply->waiting.size && !reply->abandoned)
        pthread_cond_wait(&reply->changed, &reply->lock);
    bool wanted = !reply->abandoned;
    if (wanted)
        swap_buffers(&reply->body, &reply->waiting);
    pthread_cond_signal(&reply->changed);
    pthread_mutex_unlock(&reply->lock);
    reply->handed_over = true;
    return wanted || error_set(err, ERROR_IO, "the client has gone");
}

bool reply_flush(Reply *reply, Error *err) {
    if (UNLIKELY(reply->body.failed))
        return error_memory(err);
    if (UNLIKELY(atomic_load_explicit(reply->stopping, memory_order_relaxed)))
        return error_set(err, ERROR_IO, "the server is stopping");
    return reply->body.size < REPLY_PIECE_BYTES ||
           (reply->sink.take ? hand_to_sink(reply, err) : hand_over(reply, err));
}

bool reply_restart(Reply *reply) {
    buffer_free(&reply->body);
    return !reply->handed_over;
}

static bool keep_building(void *context, uint64_t bytes) {
    (void)bytes;
    const Reply *reply = context;
    return !atomic_load(reply->stopping);
}

Progress reply_progress(Reply *reply) { return (Progress){keep_building, reply}; }

static bool is_wanted(void *context, uint64_t bytes) {
    const Reply *reply = context;
    struct pollfd client = {.fd = reply->socket, .events = POLLRDHUP};
    return keep_building(context, bytes) &&
           (reply->sink.take ? reply->sink.is_wanted(reply->sink.context) : poll(&client, 1, 0) <= 0);
}

Progress reply_while_wanted(Reply *reply) { return (Progress){is_wanted, reply}; }

void reply_finish(Reply *reply, const Error *failure) {
    pthread_mutex_lock(&reply->lock);
    if (failure)
        reply->failure = *failure;
    else if (reply->body.failed)
        (void)error_memory(&reply->failure);
    reply->finished = true;
    pthread_cond_signal(&reply->changed);
    pthread_mutex_unlock(&reply->lock);
}

bool reply_take(Reply *reply, Bytes *piece, bool *last, Error *err) {
    pthread_mutex_lock(&reply->lock);
    while (!reply->waiting.size && !reply->finished)
        pthread_cond_wait(&reply->changed, &reply->lock);
    bool ok = reply->failure.kind == ERROR_NONE;
    if (!ok)
        *err = reply->failure;
    *last = !reply->waiting.size; /* Then the writer has finished, and what it left in the body is the end. */
    reply->taken.size = 0;
    swap_buffers(&reply->taken, *last ? &reply->body : &reply->waiting);
    pthread_cond_signal(&reply->changed);
    pthread_mutex_unlock(&reply->lock);
    *piece = buffer_bytes(&reply->taken);
    return ok;
}

void reply_abandon(Reply *reply) {
    pthread_mutex_lock(&reply->lock);
    reply->abandoned = true;
    pthread_cond_signal(&reply->changed);
    pthread_mutex_unlock(&reply->lock);
}
