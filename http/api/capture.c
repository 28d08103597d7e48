/* The routes api/capture and api/end_capture: whether the server takes captures, and how one that is under way goes. */
#include <inttypes.h>

#include "http/api/api.h"
#include "http/plugin/capture_profile.h"
#include "http/server/captures.h"

bool api_capture(const Request *request, Reply *reply, Error *err) {
    static const char *const phases[] = {
        [CAPTURE_WAITING] = "waiting", [CAPTURE_RECORDING] = "recording", [CAPTURE_COLLECTING] = "collecting"};
    Buffer *out = reply_body(reply);
    CaptureState state;
    Error why_not;
    buffer_printf(out, "{\"is_offered\":%s,\"state\":", capture_profile_root(request, &why_not) ? "true" : "false");
    if (captures_look(request->site->captures, request_text(request, "id"), &state))
        buffer_printf(out,
                      "{\"phase\":\"%s\",\"attempt\":%" PRId64 ",\"why_again\":\"%s\",\"left_ms\":%" PRId64
                      ",\"received_bytes\":%" PRIu64 "}}",
                      phases[state.phase], state.attempt, state.why_again, state.left_ms, state.received_bytes);
    else
        buffer_puts(out, "null}");
    return reply_flush(reply, err);
}

bool api_end_capture(const Request *request, Reply *reply, Error *err) {
    buffer_puts(reply_body(reply), "{}");
    return captures_end(request->site->captures, request_text(request, "id")) ||
           error_set(err, ERROR_NOT_FOUND, "no capture with this id is under way");
}
