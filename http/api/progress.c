/* The route api/progress: how far the indexing that other requests started has come. */
#include <inttypes.h>

#include "http/api/api.h"
#include "http/plugin/selection.h"

bool api_progress(const Request *request, Reply *reply, Error *err) {
    Selection selection;
    if (!selection_read(request, &selection, err))
        return false;
    uint64_t done_bytes = 0, total_bytes = 0;
    bool is_indexing = false;
    for (size_t i = 0; i < selection.count; i++) {
        IndexingState state = cache_indexing_state(request->cache, selection.hosts[i]);
        is_indexing |= state.is_running;
        done_bytes += state.done_bytes;
        total_bytes += selection.hosts[i]->size;
    }
    buffer_printf(reply_body(reply), "{\"is_indexing\":%s,\"done_bytes\":%" PRIu64 ",\"total_bytes\":%" PRIu64 "}",
                  is_indexing ? "true" : "false", done_bytes, total_bytes);
    return true;
}
