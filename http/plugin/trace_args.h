/* trace_args.h: an event's full arguments, as XProf's trace tools show them. */
#pragma once

#include "http/plugin/view.h"

/* Appends `,"args":{...}`, or nothing if there are none. In the whole layout every value is a string.
 * With `frame` not NULL, the first long text goes there instead, as a JSON string, for the `stackFrames` table.
 * `event` must not come from a thinned scan. */
bool trace_args_write(Buffer *out, View *view, const Event *event, Buffer *frame, Error *err);

/* A JSON number, or a string if it is not finite. `name` may ask for two decimals. */
void trace_args_real(Buffer *out, const char *name, double value);
