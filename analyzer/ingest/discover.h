/* discover.h: finds the runs under a path, from names and file times alone. */
#pragma once

#include "analyzer/base/arena.h"

typedef struct {
    const char *name; /* The file's name less its suffix; unique in the run. */
    const char *path;
    const char *format; /* "xspace", or the name of one that we do not read. */
    uint64_t size;
    int64_t mtime_ns;
} HostFile;

typedef struct {
    const char *name; /* "SESSION" or "SUB/SESSION" in a logdir. */
    const char *folder;
    HostFile *hosts; /* Ascending by name. */
    size_t host_count;
    int64_t time_ns;       /* When it was captured, else when it was written. */
    const char *why_empty; /* With no hosts: a sentence on what the folder holds instead. Otherwise "". */
} RunInfo;

typedef struct {
    RunInfo *runs; /* Newest first. */
    size_t count;
} RunList;

/* `path` is a logdir, a run's folder, any folder of traces, or one trace file. Finding no run is no error. */
bool discover_runs(Arena *arena, const char *path, RunList *list, Error *err);

/* The run of this name or, for NULL, the newest that has a host. ERROR_NOT_FOUND says what does exist. */
const RunInfo *discover_pick(const RunList *list, const char *name, Error *err);
