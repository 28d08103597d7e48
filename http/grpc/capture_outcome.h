/* capture_outcome.h: what became of one worker in one attempt, and how to tell the user. */
#pragma once

#include "analyzer/base/text_list.h"
#include "http/grpc/client.h"

typedef enum {
    OUTCOME_SAVED,
    OUTCOME_ELSEWHERE, /* The job wrote the trace where we cannot see it. */
    OUTCOME_IDLE,
    OUTCOME_BUSY,
    OUTCOME_UNREACHABLE,
    OUTCOME_CUT,
    OUTCOME_TOO_SOON, /* It was ended before it had an event. */
    OUTCOME_NO_PROFILER,
    OUTCOME_LATE,
    OUTCOME_TOO_LARGE,
    OUTCOME_JOB_CANNOT_WRITE,
    OUTCOME_FAILED,
} OutcomeKind;

typedef struct {
    const GrpcAddress *address;
    OutcomeKind kind;
    char detail[1024]; /* May quote the server. Of a saved trace, what was left out of it; or "". */
} Outcome;

typedef struct {
    char text[sizeof(GrpcAddress){0}.text + 128];
} OutcomeFile;

/* HOST_PORT.SUFFIX, as a job names it too. */
OutcomeFile outcome_file(const Outcome *outcome, Bytes suffix);
OutcomeFile outcome_xspace_file(const Outcome *outcome);

void outcome_set(Outcome *outcome, OutcomeKind kind, const char *format, ...) PRINTF_LIKE(3);
void outcome_set_status(Outcome *outcome, const GrpcStatus *status);
/* A word or two, if another attempt may fare better. Otherwise NULL. */
const char *outcome_why_again(const Outcome *outcome);

/* Adds a line for each set of workers that fared alike, but for those that were simply saved. A line names at most
 * `most_names` of them, and ends with a next step. */
void outcome_describe(const Outcome *outcomes, size_t count, const char *run_path, size_t most_names, TextList *lines);
