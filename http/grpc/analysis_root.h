/* analysis_root.h: which of the server's runs a call means by its repository_root. */
#pragma once

#include "http/server/site.h"

typedef struct {
    const char *folder; /* A folder of sessions, not yet checked, as `run_path` would name it; or "" for the logdir. */
    /* In the logdir, a URL stands for one plugins/profile. What goes before a session's id in its name: "" or "SUB/".
     */
    const char *prefix;
    bool is_url;
} AnalysisRoot;

bool analysis_root_read(const SiteSettings *settings, Arena *arena, const char *text, AnalysisRoot *root, Error *err);
/* The id under which the root has the run of this name, or NULL. */
const char *analysis_root_session(const AnalysisRoot *root, const char *run_name);
/* The folder in which to make a new session. It lies inside the logdir, whatever links there are. */
const char *analysis_root_for_capture(const SiteSettings *settings, Arena *arena, const AnalysisRoot *root, Error *err);
