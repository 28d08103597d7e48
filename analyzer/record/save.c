#include "analyzer/record/save.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analyzer/base/clock.h"
#include "analyzer/base/file.h"
#include "analyzer/base/text.h"
#include "analyzer/record/encode.h"
#include "analyzer/record/status.h"

static bool check_name(const char *name, const char *what, size_t most_bytes, Error *err) {
    if (strchr(name, '/') || text_equal(name, ".") || text_equal(name, ".."))
        return error_set(err, ERROR_USAGE, "the %s '%.300s' is a path, and must be a plain name", what, name);
    return strlen(name) <= most_bytes || error_set(err, ERROR_USAGE, "the %s is over %zu bytes", what, most_bytes);
}

bool save_check_session(const char *session, Error *err) {
    return !session || check_name(session, "session name", NAME_MAX, err);
}

bool save_name_host(const char *given, HostName *host, Error *err) {
    char machine[HOST_NAME_MAX + 1] = "";
    if (!given || !*given)
        given = gethostname(machine, sizeof machine - 1) == 0 && *machine ? machine : "localhost";
    if (!check_name(given, "host name", sizeof host->text - 1, err))
        return false;
    snprintf(host->text, sizeof host->text, "%s", given);
    for (char *colon = host->text; (colon = strchr(colon, ':'));)
        *colon = '_';
    return true;
}

bool save_make_folder(const char *folder, Error *err) {
    char path[PATH_MAX];
    if (snprintf(path, sizeof path, "%s", folder) >= (int)sizeof path)
        return error_set(err, ERROR_WRITE, "the path is too long: %.200s...", folder);
    return file_make_folders(path, 0777) || error_errno(err, ERROR_WRITE, "cannot create %.800s", path);
}

/* Two sessions may start within a second, and neither may replace the other. */
static const char *make_new_folder(Arena *arena, const contrail_trace *trace, const char *root, Error *err) {
    char stamp[64];
    struct tm local = {0};
    localtime_r(&(time_t){trace->start_unix_ns / 1000000000}, &local);
    strftime(stamp, sizeof stamp, "%Y_%m_%d_%H_%M_%S", &local);
    for (int number = 1;; number++) {
        const char *folder = number == 1 ? arena_printf(arena, "%s/%s", root, stamp)
                                         : arena_printf(arena, "%s/%s_%d", root, stamp, number);
        if (folder && mkdir(folder, 0777) == 0)
            return folder;
        if (!folder || errno != EEXIST) {
            error_fill_errno(err, ERROR_WRITE, "cannot create a folder in %.800s", root);
            return NULL;
        }
    }
}

static const char *make_named_folder(Arena *arena, const char *root, const char *session, Error *err) {
    const char *folder = arena_printf(arena, "%s/%s", root, session);
    return (folder || error_memory(err)) && save_make_folder(folder, err) ? folder : NULL;
}

static bool write_whole(const char *draft, const char *path, const Buffer *contents, Error *err) {
    int fd = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    bool ok = fd >= 0 && file_write_all(fd, contents->data, contents->size);
    int reason = errno;
    if (fd >= 0 && (close(fd) != 0 || (ok && rename(draft, path) != 0)) && ok) {
        ok = false;
        reason = errno;
    }
    if (!ok && fd >= 0)
        unlink(draft);
    errno = reason;
    return ok || error_errno(err, ERROR_WRITE, "cannot write %.800s", path);
}

static bool write_into(Arena *arena, contrail_trace *trace, const char *folder, const HostName *host,
                       const Buffer *contents, Error *err) {
    const char *draft = arena_printf(arena, "%s/.%d-%" PRId64 ".tmp", folder, getpid(), clock_ns(CLOCK_REALTIME));
    const char *name = arena_printf(arena, "%s/%s.xplane.pb", folder, host->text);
    char *path = draft && name ? strdup(name) : NULL;
    bool ok = path ? write_whole(draft, path, contents, err) : error_memory(err);
    free(ok ? trace->path : path);
    trace->path = ok ? path : trace->path;
    return ok;
}

bool save_trace(contrail_trace *trace, const char *root, const char *session, const HostName *host, Error *err) {
    Arena arena = {0};
    Buffer contents = {0};
    const char *folder = NULL;
    bool is_named = session && *session;
    if (save_make_folder(root, err) && record_encode(trace, host->text, &contents, err))
        folder = is_named ? make_named_folder(&arena, root, session, err) : make_new_folder(&arena, trace, root, err);
    bool ok = folder && write_into(&arena, trace, folder, host, &contents, err);
    if (folder && !ok && !is_named)
        rmdir(folder);
    buffer_free(&contents);
    arena_free(&arena);
    return ok;
}

contrail_status contrail_save(contrail_trace *trace, const char *logdir, const char *session, const char *host) {
    if (!trace || !logdir || !*logdir)
        return status_explain(CONTRAIL_ERROR_ARGUMENT, trace ? "no logdir was given" : "no trace was given");
    if (text_contains(logdir, "://"))
        return status_explain(CONTRAIL_ERROR_ARGUMENT, "the logdir is a URL, and the recorder writes only to folders");
    Error err;
    HostName name;
    Arena arena = {0};
    const char *root = arena_printf(&arena, "%s%splugins/profile", logdir, text_ends(logdir, "/") ? "" : "/");
    bool ok = (root || error_memory(&err)) && save_check_session(session, &err) && save_name_host(host, &name, &err) &&
              save_trace(trace, root, session, &name, &err);
    arena_free(&arena);
    if (ok)
        return CONTRAIL_OK;
    return status_explain(err.kind == ERROR_USAGE    ? CONTRAIL_ERROR_ARGUMENT
                          : err.kind == ERROR_MEMORY ? CONTRAIL_ERROR_MEMORY
                                                     : CONTRAIL_ERROR_WRITE,
                          err.message);
}

const char *contrail_trace_path(const contrail_trace *trace) { return trace ? trace->path : NULL; }
