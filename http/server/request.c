#include "http/server/request.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "analyzer/base/text.h"
#include "http/server/reach.h"

enum { MOST_TRIES = 3 };

bool request_answer(const Request *request, Handler *handler, Reply *reply, Error *err) {
    for (int tries = 1; !handler(request, reply, err); tries++)
        if (tries == MOST_TRIES || (err->kind != ERROR_BAD_INDEX && err->kind != ERROR_CHANGED) ||
            !reply_restart(reply))
            return false;
    return true;
}

const char *request_find(const Request *request, const char *name) {
    for (size_t i = 0; i < request->parameter_count; i++)
        if (text_equal(request->parameters[i].name, name))
            return request->parameters[i].value;
    return NULL;
}

const char *request_text(const Request *request, const char *name) {
    const char *value = request_find(request, name);
    return value ? value : "";
}

bool request_switch(const Request *request, const char *name) {
    return strcasecmp(request_text(request, name), "true") == 0;
}

bool request_number(const Request *request, const char *name, long double *value, Error *err) {
    const char *text = request_text(request, name);
    char *end;
    *value = strtold(text, &end); /* Underflow is no error: XProf's viewer sends 5e-324. */
    return (!*end && isfinite(*value)) || error_set(err, ERROR_USAGE, "%s must be a number, not '%.100s'", name, text);
}

/* The folder that the request names in place of the logdir, or "". */
static const char *named_folder(const Request *request, SessionDepth *depth) {
    const char *session = request_text(request, "session_path");
    *depth = *session ? SESSIONS_ITSELF : SESSIONS_CHILDREN;
    return *session ? session : request_text(request, "run_path");
}

bool request_integer(const Request *request, const char *name, int64_t least, int64_t most, int64_t *value,
                     Error *err) {
    const char *text = request_text(request, name);
    if (!*text)
        return true;
    char *end;
    errno = 0;
    *value = strtoll(text, &end, 10);
    return (!errno && !*end && *value >= least && *value <= most) ||
           error_set(err, ERROR_USAGE, "%s takes a whole number from %" PRId64 " to %" PRId64 ", not '%.100s'", name,
                     least, most, text);
}

bool request_runs(const Request *request, RunList *list, Error *err) {
    const SiteSettings *settings = &request->site->settings;
    SessionDepth depth;
    const char *folder = named_folder(request, &depth);
    if (*folder)
        return reach_sessions(settings, request->arena, folder, depth, list, err);
    *list = (RunList){.why_empty = "there are no runs: the server was started without a PATH"};
    return !settings->logdir || discover_runs(request->arena, settings->logdir, list, err);
}

const RunInfo *request_run(const Request *request, const char *name, Error *err) {
    const char *logdir = request->site->settings.logdir;
    if (logdir && !*named_folder(request, &(SessionDepth){0}))
        return discover_run(request->arena, logdir, name, err);
    RunList list;
    return request_runs(request, &list, err) ? discover_pick(&list, name, err) : NULL;
}
