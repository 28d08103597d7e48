#include "http/grpc/capture_outcome.h"

#include <stdio.h>

#include "analyzer/base/text.h"

static const struct {
    const char *what, *advice, *why_again;
} kinds[] = {
    [OUTCOME_SAVED] = {"saved, but not all of it", NULL, NULL},
    [OUTCOME_ELSEWHERE] = {"the trace is on the job's own disk",
                           "copy it to the same path here, or use a logdir that both machines mount at one path", NULL},
    [OUTCOME_IDLE] = {"idle: it recorded no event", "capture while the job is working, or for longer", "idle"},
    [OUTCOME_BUSY] = {"busy: another profiling session is active",
                      "wait until that one ends, or stop the job's own profiler", "busy"},
    [OUTCOME_UNREACHABLE] = {"unreachable",
                             "check the address, and that the job has started its profiler server, as with "
                             "jax.profiler.start_server(PORT)",
                             "unreachable"},
    [OUTCOME_CUT] = {"lost", "check that the job is still running", "cut off"},
    [OUTCOME_TOO_SOON] = {"the capture was ended before it had an event", NULL, NULL},
    [OUTCOME_NO_PROFILER] = {"no profiler", "give the port of the job's profiler server", NULL},
    [OUTCOME_LATE] = {"timed out", "check that the job is not stopped, and that its clock agrees with this machine's",
                      NULL},
    [OUTCOME_TOO_LARGE] = {"the trace is too large", "capture for a shorter time, or at lower tracer levels", NULL},
    [OUTCOME_JOB_CANNOT_WRITE] = {"the job writes its trace itself, and cannot",
                                  "use a logdir that the job may write to as well", NULL},
    [OUTCOME_FAILED] = {"failed", NULL, NULL},
};

OutcomeFile outcome_file(const Outcome *outcome, Bytes suffix) {
    OutcomeFile file;
    snprintf(file.text, sizeof file.text, "%s.%.*s", outcome->address->text, (int)suffix.size,
             (const char *)suffix.data);
    for (char *colon = file.text; (colon = strchr(colon, ':'));)
        *colon = '_';
    return file;
}

OutcomeFile outcome_xspace_file(const Outcome *outcome) { return outcome_file(outcome, text_bytes("xplane.pb")); }

void outcome_set(Outcome *outcome, OutcomeKind kind, const char *format, ...) {
    va_list args;
    va_start(args, format);
    vsnprintf(outcome->detail, sizeof outcome->detail, format, args);
    va_end(args);
    outcome->kind = kind;
}

/* JAX 0.10 and TensorFlow 2.19 give INTERNAL for a second session and for a file error alike. */
static OutcomeKind kind_of(const GrpcStatus *status) {
    static const char *const file_errors[] = {"Permission denied",
                                              "Read-only file system",
                                              "Not a directory",
                                              "is not a directory",
                                              "No such file",
                                              "No space left",
                                              NULL};
    if (status->origin == GRPC_NOT_CONNECTED)
        return OUTCOME_UNREACHABLE;
    if (status->origin == GRPC_NOT_GRPC || (status->origin == GRPC_BY_SERVER && status->code == GRPC_UNIMPLEMENTED))
        return OUTCOME_NO_PROFILER;
    if (status->code == GRPC_ALREADY_EXISTS || text_contains(status->message, "Another profil"))
        return OUTCOME_BUSY;
    if (status->code == GRPC_UNAVAILABLE && text_contains(status->message, "No trace event"))
        return OUTCOME_IDLE;
    if (status->code == GRPC_UNAVAILABLE || text_equal(status->message, "Stream removed"))
        return OUTCOME_CUT;
    if (status->code == GRPC_DEADLINE_EXCEEDED)
        return OUTCOME_LATE;
    if (status->origin == GRPC_BY_SERVER && text_any(status->message, text_contains, file_errors))
        return OUTCOME_JOB_CANNOT_WRITE;
    return status->code == GRPC_RESOURCE_EXHAUSTED ? OUTCOME_TOO_LARGE : OUTCOME_FAILED;
}

void outcome_set_status(Outcome *outcome, const GrpcStatus *status) {
    OutcomeKind kind = kind_of(status);
    if (kind == OUTCOME_BUSY || status->origin != GRPC_BY_SERVER)
        outcome_set(outcome, kind, "%s", kind == OUTCOME_BUSY ? "" : status->message);
    else
        outcome_set(outcome, kind, "%s%s%.400s", grpc_code_name(status->code), *status->message ? ": " : "",
                    status->message);
}

const char *outcome_why_again(const Outcome *outcome) { return kinds[outcome->kind].why_again; }

static bool are_alike(const Outcome *a, const Outcome *b) {
    return a->kind == b->kind && text_equal(a->detail, b->detail);
}

static void describe_alike(const Outcome *first, const Outcome *end, const char *run_path, size_t most_names,
                           Buffer *line) {
    size_t count = 0;
    for (const Outcome *other = first; other < end; other++)
        if (are_alike(first, other) && count++ < most_names)
            buffer_printf(line, "%s%s", other == first ? "" : ", ", other->address->text);
    if (count > most_names)
        buffer_printf(line, " and %zu more", count - most_names);
    buffer_printf(line, ": %s", kinds[first->kind].what);
    if (first->kind == OUTCOME_ELSEWHERE)
        buffer_printf(line, ", at %s/%s", run_path,
                      count > 1 ? "HOST_PORT.xplane.pb" : outcome_xspace_file(first).text);
    if (*first->detail)
        buffer_printf(line, " (%s)", first->detail);
    if (kinds[first->kind].advice)
        buffer_printf(line, "; %s", kinds[first->kind].advice);
}

void outcome_describe(const Outcome *outcomes, size_t count, const char *run_path, size_t most_names, TextList *lines) {
    for (const Outcome *outcome = outcomes; outcome < outcomes + count; outcome++) {
        const Outcome *first = outcomes;
        while (!are_alike(first, outcome))
            first++;
        if (first != outcome || (outcome->kind == OUTCOME_SAVED && !*outcome->detail))
            continue;
        Buffer line = {0};
        describe_alike(first, outcomes + count, run_path, most_names, &line);
        text_list_take(lines, &line);
    }
}
