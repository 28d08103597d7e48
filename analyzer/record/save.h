/* save.h: where a trace goes, and putting it there. */
#pragma once

#include <limits.h>

#include "analyzer/base/error.h"
#include "analyzer/record/session.h"

typedef struct {
    char text[NAME_MAX + 1 - sizeof ".xplane.pb" + 1];
} HostName;

/* Both refuse, with ERROR_USAGE, what is not one name in a folder. NULL and "" pass, and mean the default. */
bool save_check_session(const char *session, Error *err);
/* Colons become underscores, as in other profilers' file names. */
bool save_name_host(const char *given, HostName *host, Error *err);

/* Makes `folder` and those above it. */
bool save_make_folder(const char *folder, Error *err);
/* Writes ROOT/SESSION/HOST.xplane.pb, and sets the trace's path. With no session, it makes a new folder. */
bool save_trace(contrail_trace *trace, const char *root, const char *session, const HostName *host, Error *err);
