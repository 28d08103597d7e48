/* The route api/search: how many slices match a text, and the next of them. */
#include "analyzer/timeline/search.h"

#include "analyzer/base/text.h"
#include "analyzer/store/index_lookups.h"
#include "http/api/api.h"
#include "http/api/json.h"
#include "http/api/timeline.h"

static bool read_query(const Request *request, SearchQuery *query, Error *err) {
    const char *direction = request_text(request, "direction");
    bool is_backward = text_equal(direction, "previous");
    *query = (SearchQuery){.text = request_text(request, "text"),
                           .is_backward = is_backward,
                           .from = {is_backward ? INT64_MAX : INT64_MIN, -1}};
    if (*direction && !is_backward && !text_equal(direction, "next"))
        return error_set(err, ERROR_USAGE, "direction is next or previous, not '%.100s'", direction);
    if (*request_text(request, "from_id") && !*request_text(request, "from_ps"))
        return error_set(err, ERROR_USAGE, "from_id needs from_ps");
    return (*query->text || error_set(err, ERROR_USAGE, "text is missing")) &&
           request_integer(request, "from_ps", INT64_MIN, INT64_MAX, &query->from.start_ps, err) &&
           request_integer(request, "from_id", -1, INT64_MAX, &query->from.id, err);
}

static bool write_result(Buffer *out, View *view, const SearchResult *result, Error *err) {
    json_put_integer(out, "{\"count\":", (int64_t)result->count);
    if (result->match.id == NO_EVENT)
        buffer_puts(out, ",\"index\":null");
    else
        json_put_integer(out, ",\"index\":", (int64_t)result->index);
    bool ok = timeline_reference(out, ",\"match\":", view, &result->match, err);
    buffer_putc(out, '}');
    return ok;
}

static bool answer(const Request *request, View *view, Reply *reply, Error *err) {
    SearchQuery query;
    SearchResult result;
    NumberList counts = {0}, roots = {0};
    bool ok = read_query(request, &query, err) && lookup_type_counts(view->lease->index, view->trace, &counts, err) &&
              lookup_step_roots(view->lease->index, query.text, &roots, err);
    query.type_counts = counts.items;
    query.root_ids = roots.items;
    query.root_count = roots.count;
    ok = ok && search_run(view->trace, query, reply_while_wanted(reply), &result, err) &&
         write_result(reply_body(reply), view, &result, err);
    array_free(&counts);
    array_free(&roots);
    return ok;
}

bool api_search(const Request *request, Reply *reply, Error *err) {
    return timeline_answer(request, answer, reply, err);
}
