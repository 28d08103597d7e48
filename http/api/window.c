/* The route api/window: what some tracks show in a stretch of time, as columns.
 * Tracks are read side by side, a group at a time, and each is sent before the next group is read. */
#include <inttypes.h>

#include "analyzer/base/map.h"
#include "analyzer/base/parallel.h"
#include "analyzer/timeline/samples.h"
#include "http/api/api.h"
#include "http/api/json.h"
#include "http/api/timeline.h"

enum { MOST_TRACKS = 512, MOST_SLOTS = 16384, GROUP_TRACKS = 32 };

typedef struct {
    View *view;
    ScanQuery query;
    const uint32_t *group;
    SliceList slices[GROUP_TRACKS];
    Scan *scans[PARALLEL_MAX_THREADS];

    Buffer names; /* A JSON list without its brackets. */
    Map name_by_label, name_by_type;
} Answer;

static bool is_counters(const Answer *answer, uint32_t track) {
    return answer->view->trace->tracks.items[track].role == TRACK_COUNTERS;
}

static bool read_track(void *context, size_t task, int worker, Error *err) {
    Answer *answer = context;
    ScanQuery query = answer->query;
    query.track = answer->group[task];
    if (!answer->scans[worker])
        answer->scans[worker] = scan_new(err);
    answer->slices[task].count = 0;
    return answer->scans[worker] && (is_counters(answer, query.track) ? samples_read : slices_read)(
                                        answer->scans[worker], answer->view->trace, query, &answer->slices[task], err);
}

/* A further thread costs more than it saves while the tracks have about a chunk each. */
static bool read_group(Answer *answer, size_t count, Error *err) {
    size_t chunks = 0;
    for (size_t i = 0; i < count; i++)
        chunks += scan_count_chunks(answer->view->trace, answer->group[i], answer->query.window);
    if (chunks > count)
        return parallel_for(count, read_track, answer, err);
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++)
        ok = read_track(answer, i, 0, err);
    return ok;
}

static bool find_name(Answer *answer, const Slice *slice, uint32_t *name, Error *err) {
    *name = map_get(&answer->name_by_type, slice->type);
    if (LIKELY(*name != MAP_MISSING))
        return true;
    Event event = {.id = slice->id, .type = slice->type, .step_id = slice->step_id};
    Bytes label;
    if (!view_label(answer->view, &event, &label, err))
        return false;
    uint64_t key = hash_bytes(label.data, label.size);
    *name = map_get(&answer->name_by_label, key);
    if (*name == MAP_MISSING) {
        *name = (uint32_t)answer->name_by_label.count;
        buffer_puts(&answer->names, *name ? "," : "");
        buffer_append(&answer->names, label.data, label.size);
        if (!map_put(&answer->name_by_label, key, *name, err))
            return false;
    }
    return view_type(answer->view, &event)->flags & TYPE_NAMED_ROOT ||
           map_put(&answer->name_by_type, slice->type, *name, err);
}

typedef enum { LIST_IDS, LIST_STARTS, LIST_DURS, LIST_NAMES, LIST_ROWS, LIST_COUNTS, LIST_VALUES } List;

static ALWAYS_INLINE bool write_list(Answer *answer, Reply *reply, List list, const SliceList *slices, Error *err) {
    static const char *const keys[] = {"ids", "starts", "durs", "names", "rows", "counts", "values"};
    Buffer *out = reply_body(reply);
    buffer_printf(out, ",\"%s\":[", keys[list]);
    for (size_t i = 0; i < slices->count; i++) {
        const Slice *slice = &slices->items[i];
        uint32_t name = 0;
        if ((list == LIST_NAMES && !find_name(answer, slice, &name, err)) ||
            (i % 4096 == 0 && !reply_flush(reply, err)))
            return false;
        buffer_append(out, ",", i > 0);
        const int64_t values[] = {(int64_t)slice->id, slice->start_ps - answer->query.window.start_ps,
                                  slice->dur_ps,      name,
                                  slice->depth,       slice->count};
        if (list == LIST_VALUES)
            json_real(out, slice->value);
        else
            json_integer(out, values[list]);
    }
    buffer_putc(out, ']');
    return true;
}

static bool write_track(Answer *answer, Reply *reply, uint32_t track, const SliceList *slices, Error *err) {
    json_put_integer(reply_body(reply), "{\"id\":", track);
    bool ok = write_list(answer, reply, LIST_IDS, slices, err) && write_list(answer, reply, LIST_STARTS, slices, err) &&
              write_list(answer, reply, LIST_DURS, slices, err) && write_list(answer, reply, LIST_NAMES, slices, err) &&
              (is_counters(answer, track) ? write_list(answer, reply, LIST_VALUES, slices, err)
                                          : write_list(answer, reply, LIST_ROWS, slices, err) &&
                                                write_list(answer, reply, LIST_COUNTS, slices, err));
    buffer_putc(reply_body(reply), '}');
    return ok;
}

static bool write_tracks(Answer *answer, Reply *reply, TrackList tracks, Error *err) {
    Buffer *out = reply_body(reply);
    buffer_puts(out, "{\"tracks\":[");
    for (size_t i = 0; i < tracks.count; i++) {
        answer->group = &tracks.ids[i];
        buffer_puts(out, i ? "," : "");
        if ((i % GROUP_TRACKS == 0 && !read_group(answer, min_size(tracks.count - i, GROUP_TRACKS), err)) ||
            !write_track(answer, reply, tracks.ids[i], &answer->slices[i % GROUP_TRACKS], err))
            return false;
    }
    buffer_puts(out, "],\"names\":[");
    buffer_append(out, answer->names.data, answer->names.size);
    buffer_puts(out, "]}");
    return !answer->names.failed || error_memory(err);
}

static bool read_query(const Request *request, ScanQuery *query, Error *err) {
    if (!timeline_window(request, &query->window, err) ||
        !timeline_integer(request, "slot_ps", 1, TIMELINE_MOST_PS, &query->slot_ps, err))
        return false;
    int64_t slots = span_length(query->window) / query->slot_ps;
    return slots <= MOST_SLOTS ||
           error_set(err, ERROR_USAGE, "a window may hold at most %d slots, not %" PRId64 "; raise slot_ps", MOST_SLOTS,
                     slots);
}

static bool answer_window(const Request *request, View *view, Reply *reply, Error *err) {
    Answer answer = {.view = view};
    TrackList tracks;
    bool ok = read_query(request, &answer.query, err) &&
              timeline_tracks(request, view->trace, MOST_TRACKS, &tracks, err) &&
              write_tracks(&answer, reply, tracks, err);
    for (size_t i = 0; i < COUNT_OF(answer.slices); i++)
        array_free(&answer.slices[i]);
    for (size_t i = 0; i < COUNT_OF(answer.scans); i++)
        scan_free(answer.scans[i]);
    buffer_free(&answer.names);
    map_free(&answer.name_by_label);
    map_free(&answer.name_by_type);
    return ok;
}

bool api_window(const Request *request, Reply *reply, Error *err) {
    return timeline_answer(request, answer_window, reply, err);
}
