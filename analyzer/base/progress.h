/* progress.h: how long work tells its caller where it has got to. */
#pragma once

#include "analyzer/base/error.h"

/* Told of each further stretch of the source that has been read, from any thread. Returning false cancels. */
typedef struct {
    bool (*advance)(void *context, uint64_t bytes);
    void *context;
} Progress;

/* These fail if the work has been cancelled. `advance` may be NULL. */
static inline bool progress_advance(Progress progress, uint64_t bytes, Error *err) {
    return !progress.advance || progress.advance(progress.context, bytes) ||
           error_set(err, ERROR_IO, "the work was cancelled");
}
static inline bool progress_check(Progress progress, Error *err) { return progress_advance(progress, 0, err); }
