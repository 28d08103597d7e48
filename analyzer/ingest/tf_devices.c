#include "analyzer/ingest/tf_devices.h"

#include "analyzer/base/text.h"

static DeviceRow gpu_row(const char *part) {
    if (text_starts_any_case(part, "stream:all"))
        return ROW_KERNELS;
    if (text_starts_any_case(part, "memcpy"))
        return ROW_COPIES;
    if (!text_starts_any_case(part, "stream:") || !strspn(part + strlen("stream:"), "0123456789"))
        return ROW_GPU_OTHER;
    return strcasestr(part, "<Memcpy") ? ROW_COPY_STREAM : ROW_STREAM;
}

static Bytes between(const char *from, const char *to) { return (Bytes){(const uint8_t *)from, (size_t)(to - from)}; }

/* timeline.Timeline writes "DEVICE Compute", and tfprof "Op execution threads: DEVICE". */
TfDevice tf_device_parse(const char *name) {
    const char *end = name + strlen(name) - (text_ends(name, " Compute") ? strlen(" Compute") : 0);
    const char *first = strchr(name, '/') ? strchr(name, '/') : name, *gpu = strcasestr(first, "gpu:");
    TfDevice device = {ROW_EXECUTOR, between(first, end), between(end, end), 0};
    if (!gpu) {
        device.row = strcasestr(first, "/host:") ? ROW_HOST_TRACE : ROW_EXECUTOR;
        return device;
    }
    const char *after = gpu + strlen("gpu:");
    for (; *after >= '0' && *after <= '9'; after++)
        device.ordinal = min_i64(device.ordinal * 10 + (*after - '0'), INT32_MAX);
    if (*after != '/') {
        device.row = ROW_LAUNCHER;
        return device;
    }
    return (TfDevice){gpu_row(after + 1), between(first, after), between(after + 1, end), device.ordinal};
}
