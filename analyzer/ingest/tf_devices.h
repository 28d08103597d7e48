/* tf_devices.h: TensorFlow 1 files its records under device strings, and files the same work under several. */
#pragma once

#include "analyzer/base/util.h"

typedef enum {
    ROW_EXECUTOR,   /* "/job:J/replica:R/task:T/device:CPU:0": ops on the host. */
    ROW_LAUNCHER,   /* The same with "GPU:n": the host's time in launching ops. */
    ROW_HOST_TRACE, /* "/host:CPU": those two again. */
    /* The rest are of one GPU. */
    ROW_KERNELS,     /* "/device:GPU:n/stream:all" */
    ROW_COPIES,      /* "/device:GPU:n/memcpy" */
    ROW_STREAM,      /* "/device:GPU:n/stream:K": those two again. */
    ROW_COPY_STREAM, /* "/device:GPU:n/stream:K<MemcpyH2D>" */
    ROW_GPU_OTHER,   /* "/device:GPU:n/sync", and "stream:" without a number. */
} DeviceRow;

/* The text is borrowed from the string. */
typedef struct {
    DeviceRow row;
    Bytes device;    /* "/device:GPU:0" */
    Bytes part;      /* Of a GPU: "stream:all". */
    int64_t ordinal; /* Of a GPU. */
} TfDevice;

/* Takes old names too, such as "/gpu:0", and the words that timelines put around a name. */
TfDevice tf_device_parse(const char *name);
