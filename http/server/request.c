#include "http/server/request.h"

#include <math.h>
#include <stdlib.h>

#include "analyzer/base/text.h"

const char *request_text(const Request *request, const char *name) {
    for (size_t i = 0; i < request->parameter_count; i++)
        if (text_equal(request->parameters[i].name, name))
            return request->parameters[i].value;
    return "";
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

bool request_runs(const Request *request, RunList *list, Error *err) {
    *list = (RunList){.why_empty = ""};
    return !request->logdir || discover_runs(request->arena, request->logdir, list, err);
}

const RunInfo *request_run(const Request *request, const char *name, Error *err) {
    if (request->logdir)
        return discover_run(request->arena, request->logdir, name, err);
    error_fill(err, ERROR_NOT_FOUND, -1, "there are no runs: the server was started without a PATH");
    return NULL;
}
