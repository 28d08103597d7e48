/* discover_windows.h: finds which files of several workers show the same profiling window. */
#pragma once

#include "analyzer/ingest/discover_files.h"

typedef struct {
    const FoundFile *file; /* It has a rank or a worker. */
    int64_t rank;          /* Or NO_RANK. */
    size_t window;         /* The answer: equal for the files of one run, and larger for a later one. */
    int64_t time;          /* For discover_windows.c. */
} WindowFile;

/* Sorts `files` by window, and within each by their names' marks. No window has a rank or a worker twice. */
bool windows_assign(WindowFile *files, size_t count, Error *err);

/* When the name says that the file was saved, or 0. */
int64_t windows_saved_ns(const FoundFile *file);
