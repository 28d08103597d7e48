/* progress.h: how long work tells its caller where it has got to. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Told of each further stretch of the source that has been read, from any thread. Returning false cancels. */
typedef struct {
    bool (*advance)(void *context, uint64_t bytes);
    void *context;
} Progress;
