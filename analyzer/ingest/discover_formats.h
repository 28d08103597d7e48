/* discover_formats.h: what the name of a file in a logdir says about it. */
#pragma once

#include "analyzer/base/error.h"

typedef enum {
    FILE_HOST,        /* One host of a run. */
    FILE_OTHER_TRACE, /* A trace that is no host, but makes its folder a run, which says why it is empty. */
    FILE_SIDE,        /* Only explains why a folder has no host. */
} FileRole;

typedef struct {
    const char *suffix; /* Without its first dot. */
    FileRole role;
    const char *name;
    const char *description;
    bool readable;
} FileFormat;

/* NULL for a file that means nothing to us. Of two formats, the one at the lower address says more about a folder. */
const FileFormat *file_format_of(const char *file_name);
/* The format of a file that was named outright, whose reader will judge it by its content. */
const FileFormat *file_format_default(void);
/* ERROR_UNSUPPORTED unless we read the format of this name. The message does not name the file. */
bool file_format_check(const char *name, Error *err);
