#include "http/plugin/finished.h"

#include "analyzer/base/text.h"
#include "analyzer/ingest/inflow.h"

void finished_list_tools(const RunInfo *run, TextList *tags) {
    for (size_t i = 0; i < run->result_count; i++)
        if (!i || !text_equal(run->results[i].format, run->results[i - 1].format))
            text_list_add(tags, "%s", run->results[i].format);
}

RunInfo finished_hosts(const RunInfo *run, const char *tag) {
    RunInfo part = *run;
    tag = *tag ? tag : run->results[0].format;
    for (size_t i = 0; i < run->result_count; i++)
        if (text_equal(run->results[i].format, tag) && !part.host_count++)
            part.hosts = &run->results[i];
    return part;
}

const HostFile *finished_find(const RunInfo *run, const char *tag, const char *host, Error *err) {
    RunInfo part = finished_hosts(run, tag);
    if (!*tag || !part.host_count) {
        error_fill(err, ERROR_NOT_FOUND, -1, "there is no result for the tool '%.100s': %s", tag, run->why_empty);
        return NULL;
    }
    if (!host && part.host_count == 1)
        return part.hosts;
    const HostFile *result = discover_host(&part, host ? host : "ALL_HOSTS", err);
    if (!result && !host)
        error_fill(err, ERROR_USAGE, -1,
                   "the finished results of %zu hosts cannot be combined; name one, as in host=%.300s", part.host_count,
                   part.hosts[0].name);
    return result;
}

static bool check_start(Buffer *body, Error *err) {
    const char *text = buffer_text(body);
    text += strspn(text, " \t\r\n\xef\xbb\xbf");
    if (!body->size)
        return error_at(err, ERROR_TRUNCATED, 0, "the file is empty; the profiler may not have finished writing it");
    return *text == '{' || *text == '[' ||
           error_at(err, ERROR_MALFORMED, 0, "a finished result is JSON, and this is not");
}

static bool copy_json(Inflow *inflow, Reply *reply, Error *err) {
    Buffer *body = reply_body(reply);
    for (size_t got = REPLY_PIECE_BYTES, pieces = 0; got == REPLY_PIECE_BYTES; pieces++) {
        if (!reply_flush(reply, err))
            return false;
        if (body->capacity - body->size < REPLY_PIECE_BYTES && !buffer_grow(body, REPLY_PIECE_BYTES))
            return error_memory(err);
        if (!inflow_read(inflow, (uint8_t *)body->data + body->size, REPLY_PIECE_BYTES, &got, err))
            return false;
        body->size += got;
        if (!pieces && !inflow_was_cut(inflow) && !check_start(body, err))
            return false;
    }
    return !inflow_was_cut(inflow) || error_at(err, ERROR_TRUNCATED, inflow_position(inflow),
                                               "the gzip data is cut off, or is still being written");
}

bool finished_send(const HostFile *result, Reply *reply, Error *err) {
    File file;
    Inflow *inflow = file_open(result->path, &file, err) ? inflow_open(&file, err) : NULL;
    bool ok = inflow && copy_json(inflow, reply, err);
    inflow_close(inflow);
    file_close(&file);
    return ok || error_context(err, "%s", result->path);
}
