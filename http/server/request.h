/* request.h: what a route is asked, and what it answers from. */
#pragma once

#include "http/server/memo.h"
#include "http/server/reply.h"
#include "http/server/site.h"

typedef struct {
    const char *name, *value; /* Decoded, and not always UTF-8. */
} Parameter;

typedef struct {
    const Site *site;
    const char *path; /* Clean. */
    Cache *cache;
    Arena *arena; /* Lives as long as the request. */
    const Parameter *parameters;
    size_t parameter_count;
    Memo *memo;
    bool is_relayed;      /* It came from another server, and so is never passed on to one. */
    const void *prepared; /* What the route's Preparer left for its handler. */
} Request;

/* Runs before the handler, on the connection's thread, and may recall a kept answer in its place. */
typedef bool Preparer(Request *request, Error *err);

/* Writes one answer. It runs on a thread of its own and may block. A failure becomes an HTTP error, or breaks the
 * answer off if some of it has left; before that point, ERROR_BAD_INDEX and ERROR_CHANGED run the handler again. */
typedef bool Handler(const Request *request, Reply *reply, Error *err);

/* Runs the handler, and again where that is due. */
bool request_answer(const Request *request, Handler *handler, Reply *reply, Error *err);

/* The first value given, or NULL. */
const char *request_find(const Request *request, const char *name);
/* The same, or "". */
const char *request_text(const Request *request, const char *name);
/* Whether the value is `true`, in any case. */
bool request_switch(const Request *request, const char *name);
/* A finite decimal, or 0 if there is no value. Anything else is ERROR_USAGE. */
bool request_number(const Request *request, const char *name, long double *value, Error *err);

/* A whole number within the bounds. Without a value, `*value` stays as it is. Anything else is ERROR_USAGE. */
bool request_integer(const Request *request, const char *name, int64_t least, int64_t most, int64_t *value, Error *err);

/* The runs as they are now: of `session_path`, else of `run_path`, else of the logdir. These are the only files that a
 * request can reach. */
bool request_runs(const Request *request, RunList *list, Error *err);
/* One of them, as discover_run. */
const RunInfo *request_run(const Request *request, const char *name, Error *err);
