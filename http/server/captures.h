/* captures.h: the captures that requests have under way, so that another request can follow one or end it. */
#pragma once

#include "http/grpc/capture.h"

enum { CAPTURES_AT_ONCE = 16, CAPTURES_ID_BYTES = 64 };

typedef struct Captures Captures;

Captures *captures_new(Error *err);
/* Takes NULL too. */
void captures_free(Captures *captures);

/* capture_run, known meanwhile by `id` unless that is "". It sets the options' `end_early` and `watch`. */
bool captures_run(Captures *captures, const char *id, CaptureOptions options, CaptureResult *result, Error *err);
/* Both are false if no capture has this id. */
bool captures_look(Captures *captures, const char *id, CaptureState *state);
bool captures_end(Captures *captures, const char *id);
