/* contrail monitor: asks a TPU how busy it is, again and again. */
#include <inttypes.h>
#include <stdio.h>

#include "analyzer/base/text.h"
#include "analyzer/base/unpack.h"
#include "analyzer/report/escape.h"
#include "cli/job.h"
#include "cli/output.h"
#include "http/grpc/capture_outcome.h"
#include "proto/profiler.pb-c.h"

enum { DEFAULT_DURATION_MS = 1000, DEFAULT_QUERIES = 100, TIMEOUT_MS = 60000 };

static bool explain(const GrpcAddress *address, const GrpcStatus *status, Error *err) {
    if (status->code == GRPC_UNIMPLEMENTED && status->origin == GRPC_BY_SERVER)
        return error_set(err, ERROR_UNSUPPORTED,
                         "%s: it has no monitoring, which only TPUs offer; 'contrail capture' takes a profile instead",
                         address->text);
    Outcome outcome = {.address = address};
    TextList lines = {0};
    outcome_set_status(&outcome, status);
    outcome_describe(&outcome, 1, "", 1, &lines);
    error_fill(err, ERROR_IO, -1, "%s", lines.failed ? "out of memory" : lines.texts.items[0]);
    text_list_free(&lines);
    return false;
}

/* Of the control codes, only line breaks and tabs stay. */
static void add_lines(Buffer *out, char *text) {
    while (*text) {
        size_t size = strcspn(text, "\n\t");
        char end = text[size];
        text[size] = '\0';
        escape_terminal(out, text);
        buffer_putc(out, end == '\t' ? '\t' : '\n');
        text += size + (end != '\0');
    }
}

static bool ask(const GrpcAddress *address, const Contrail__MonitorRequest *request, Buffer *out, Error *err) {
    ByteArray reply;
    GrpcStatus status;
    if (!grpc_call(&(GrpcRequest){.address = address,
                                  .method = "/tensorflow.ProfilerService/Monitor",
                                  .request = &request->base,
                                  .timeout_ms = (int64_t)request->duration_ms + TIMEOUT_MS},
                   &reply, &status))
        return explain(address, &status, err);
    Arena arena = {0};
    const Contrail__MonitorResponse *response =
        unpack_message(&arena, &contrail__monitor_response__descriptor, (Bytes){reply.items, reply.count}, 0, err);
    char *text = response ? text_clean_copy(&arena, unpack_bytes(response->data)) : NULL;
    if (text)
        add_lines(out, text);
    bool ok = response ? (text && !out->failed) || error_memory(err) : error_context(err, "%s's reply", address->text);
    arena_free(&arena);
    array_free(&reply);
    return ok;
}

static bool watch(const CaptureOptions *job, const Contrail__MonitorRequest *request, int64_t queries, Error *err) {
    Output output;
    Buffer text = {0};
    if (!output_open(&output, NULL, err))
        return false;
    bool ok = true;
    for (int64_t query = 1; ok && query <= queries; query++) {
        for (const GrpcAddress *address = job->workers; ok && address < job->workers + job->worker_count; address++) {
            text.size = 0;
            buffer_printf(&text, "%s%s, sample %" PRId64 " of %" PRId64 "\n",
                          query > 1 || address > job->workers ? "\n" : "", address->text, query, queries);
            ok = ask(address, request, &text, err) && output_write(&output, text.data, text.size, err);
        }
    }
    buffer_free(&text);
    return output_close(&output, ok, err);
}

static bool run(const Arguments *arguments, Error *err) {
    Arena arena = {0};
    CaptureOptions job = {0};
    int64_t level = 1, queries = DEFAULT_QUERIES;
    bool ok = job_read(arguments, DEFAULT_DURATION_MS, &arena, &job, err) &&
              arguments_integer(arguments, "monitoring_level", 1, 2, &level, err) &&
              arguments_integer(arguments, "num_queries", 1, INT32_MAX, &queries, err);
    Contrail__MonitorRequest request = CONTRAIL__MONITOR_REQUEST__INIT;
    request.duration_ms = (uint64_t)job.duration_ms;
    request.monitoring_level = (int32_t)level;
    request.timestamp = arguments_switch(arguments, "display_timestamp", true);
    ok = ok && watch(&job, &request, queries, err);
    arena_free(&arena);
    return ok;
}

static const Flag flags[] = {
    {"service_addr", 0, "HOST:PORT", "The TPU's profiler, usually at port 8466"},
    {"workers_list", 0, "A,B", "Further TPUs, which are asked in turn"},
    {"monitoring_level", 0, "N", "1 for utilization (the default); 2 adds idle time and step times"},
    {"duration_ms", 0, "N", "How long each sample takes (default: 1000)"},
    MONITOR_FLAGS,
    TPU_NAME_FLAGS,
    {0},
};

const Command command_monitor = {
    .name = "monitor",
    .operands = "",
    .summary = "Show how busy a running TPU is",
    .flags = flags,
    .examples = "contrail monitor --service_addr 10.0.0.2:8466\n"
                "contrail monitor --service_addr 10.0.0.2:8466 --monitoring_level 2 --num_queries 10\n",
    .run = run,
};
