/* reply.h: carries an answer from the thread that writes it to the thread that sends it, a piece at a time.
 * A route is thus plain sequential code, writing overlaps with compression, and a slow client holds the writer back:
 * at most three pieces exist, however long the answer is. */
#pragma once

#include <stdatomic.h>

#include "analyzer/base/buffer.h"
#include "analyzer/store/index.h"

enum { REPLY_PIECE_BYTES = 128 << 10, REPLY_FILENAME_BYTES = 255 };

typedef struct Reply Reply;

/* `stopping` is borrowed; once it is true, flushes fail and builds are cancelled. `socket` is the client's, and
 * is only watched. */
Reply *reply_new(const atomic_bool *stopping, int socket, Error *err);
/* Takes an answer on the writer's own thread, where no sender does. */
typedef struct {
    bool (*take)(void *context, Bytes piece, Error *err);
    bool (*is_wanted)(void *context); /* Called from any thread. */
    void *context;
} ReplySink;
/* The sink gets each piece that is handed over. What is left at the end is in reply_body. */
Reply *reply_new_into(const atomic_bool *stopping, ReplySink sink, Error *err);
/* Both threads must be done with it. */
void reply_free(Reply *reply);

/* For the writer. */

/* Where to append. The address never changes. */
Buffer *reply_body(Reply *reply);
/* Before the first flush. The default is application/json. `content_type` must outlive the reply. */
void reply_set_type(Reply *reply, const char *content_type);
/* Before the first flush: offers the answer as a file to save. Copies up to REPLY_FILENAME_BYTES of `name`, which has
 * only letters, digits and `_.-`. */
void reply_set_filename(Reply *reply, const char *name);
/* Hands the body over if it fills a piece, and waits for room. Fails if the client has gone or memory ran out. */
bool reply_flush(Reply *reply, Error *err);
/* Empties the answer for another try, unless some of it has been handed over. */
bool reply_restart(Reply *reply);
/* For indexing on behalf of this answer. A build outlasts a client that leaves, but not the server. */
Progress reply_progress(Reply *reply);
/* For work that serves this answer alone, and so also ends when the client closes its connection. Any thread may ask.
 */
Progress reply_while_wanted(Reply *reply);
/* `failure` is NULL if the answer is whole. */
void reply_finish(Reply *reply, const Error *failure);

/* For the sender. */

/* Waits for the next piece, valid until the next call. `*last` is set with the final one, which may be empty. */
bool reply_take(Reply *reply, Bytes *piece, bool *last, Error *err);
/* After the first piece. */
const char *reply_type(const Reply *reply);
/* After the first piece: the value of Content-Disposition, or "". */
const char *reply_disposition(const Reply *reply);
/* Makes the writer's next flush fail. */
void reply_abandon(Reply *reply);
