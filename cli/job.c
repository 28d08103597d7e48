#include "cli/job.h"

#include "analyzer/base/text.h"
#include "cli/console.h"

/* What capture_tpu_profile takes a duration of up to 0 for. */
enum { FALLBACK_DURATION_MS = 1000 };

/* As in capture_tpu_profile, --service_addr wins over a name. */
static bool check_tpu_name(const Arguments *arguments, Error *err) {
    static const char *const names[] = {"tpu", "tpu_zone", "gcp_project"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (!arguments_flag(arguments, names[i]))
            continue;
        if (!arguments_flag(arguments, "service_addr"))
            return error_set(err, ERROR_USAGE,
                             "--%s: Contrail looks up no TPU by name; give its address as --service_addr IP:8466. "
                             "'gcloud compute tpus tpu-vm describe NAME' lists the addresses",
                             names[i]);
        console_say("warning", "--tpu, --tpu_zone and --gcp_project are ignored beside --service_addr");
        break;
    }
    return true;
}

/* $TPU_NAME and the like hold the port of a Cloud TPU's runtime, which scripts pass on as it is. */
static const char *profiler_address(Arena *arena, const char *address) {
    if (!text_ends(address, ":8470") || strchr(address, ','))
        return address;
    console_say(NULL, "port 8470 is a TPU's runtime, so its profiler is called at 8466; --workers_list keeps a port");
    return arena_printf(arena, "%.*s8466", (int)(strlen(address) - strlen("8470")), address);
}

bool job_read(const Arguments *arguments, int64_t default_duration_ms, Arena *arena, CaptureOptions *options,
              Error *err) {
    const char *given = arguments_flag(arguments, "service_addr"), *list = arguments_flag(arguments, "workers_list");
    options->duration_ms = default_duration_ms;
    if (!check_tpu_name(arguments, err) ||
        !arguments_integer(arguments, "duration_ms", -1, CAPTURE_MOST_MS, &options->duration_ms, err))
        return false;
    if (options->duration_ms <= 0)
        options->duration_ms = FALLBACK_DURATION_MS;
    if (!given && !list)
        return error_set(err, ERROR_USAGE, "--service_addr is missing: give the job's, such as localhost:9999");
    const char *address = profiler_address(arena, given ? given : "");
    return address ? capture_set_workers(options, arena, address, list ? list : "", err) : error_memory(err);
}
