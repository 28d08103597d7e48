/* peek.h: what a file is, by its content, for a bounded price. */
#pragma once

#include <sys/stat.h>

#include "analyzer/base/file.h"

enum { NO_RANK = -1 };

typedef struct {
    const char *format; /* As in the table `hosts`. NULL if it is no trace. */
    /* The rest is known only of JSON. */
    bool is_json;
    bool is_blank;    /* A trace with nothing but metadata. */
    int64_t rank;     /* Or NO_RANK. */
    int64_t start_ns; /* The Unix time of one of its first events, or 0. */

    bool is_unreadable; /* Reading failed, so a file without a format may be a trace all the same. */
} Peek;

#define PEEK_NOTHING ((Peek){.rank = NO_RANK})

/* What the file's name has told already. */
typedef struct {
    bool is_likely; /* It suggests a trace, so the events are worth a longer search. */
    bool is_dated;  /* It gives the worker and the time, so those are not worth inflating much for. */
} PeekHints;

/* `status` is that of `path`. Only a regular file is opened, and only once while it stays the same: the process
 * remembers the answer. After a failure it has no format. Safe from any thread. */
Peek peek_path(const char *path, const struct stat *status, PeekHints hints);

/* For peek.c. Reads 16 KiB of most files, and at most 16 MiB. */
Peek peek_json(const File *file, PeekHints hints);
