#include "cli/self_profile.h"

#include <stdio.h>
#include <string.h>

#include "analyzer/record/save.h"
#include "cli/console.h"

static const char *destination;

bool self_profile_start(const char *logdir, Error *err) {
    if (!logdir)
        return true;
    if (!*logdir || strstr(logdir, "://"))
        return error_set(err, ERROR_USAGE, "--self_profile needs a folder on this machine");
    if (!save_make_folder(logdir, err)) /* Better found now than after hours of serving. */
        return error_context(err, "--self_profile");
    destination = logdir;
    contrail_set_thread_name("main");
    return contrail_start(NULL) == CONTRAIL_OK || error_set(err, ERROR_MEMORY, "%s", contrail_last_error());
}

bool self_profile_finish(void) {
    contrail_trace *trace;
    char note[PATH_MAX + 64];
    if (!destination || contrail_stop(&trace) != CONTRAIL_OK)
        return true;
    bool ok = contrail_save(trace, destination, NULL, NULL) == CONTRAIL_OK;
    snprintf(note, sizeof note, ok ? "saved a profile of this command as %s" : "--self_profile: %s",
             ok ? contrail_trace_path(trace) : contrail_last_error());
    console_say(NULL, note);
    contrail_trace_free(trace);
    return ok;
}
