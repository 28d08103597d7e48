#include "cli/export_logdir.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analyzer/base/text.h"
#include "analyzer/report/escape.h"
#include "cli/output.h"

static bool cannot_write(const char *path, Error *err) {
    return error_errno(err, ERROR_WRITE, "cannot write %s", path);
}

static bool join(char *out, const char *folder, const char *name, const char *suffix, Error *err) {
    if (snprintf(out, PATH_MAX, "%s/%s%s", folder, name, suffix) < PATH_MAX)
        return true;
    errno = ENAMETOOLONG;
    return cannot_write(folder, err);
}

/* Names of runs and hosts may have folders in front, and those in a database may hold anything. A dot in front would
 * hide the file, from discovery too. */
static const char *flat_name(Arena *arena, const char *name) {
    char *flat = arena_copy(arena, text_equal(name, ".") || text_equal(name, "..") ? "run" : name);
    for (char *c = flat; c && *c; c++) {
        size_t unsafe_size = escape_unsafe_size(c);
        if (unsafe_size)
            memset(c, '_', unsafe_size);
        else if (*c == '/' || (*c == '.' && c == flat))
            *c = '_';
    }
    return flat;
}

static bool make_folders(Logdir *logdir, const char *path, Error *err) {
    static const char *const levels[] = {"", "plugins", "plugins/profile"};
    for (size_t i = 0; i < COUNT_OF(levels); i++) {
        char next[PATH_MAX];
        if (!join(next, path, levels[i], "", err))
            return false;
        if (mkdir(next, 0777) == 0)
            logdir->made_count++;
        else if (errno != EEXIST)
            return cannot_write(next, err);
        memcpy(logdir->folder, next, sizeof next);
    }
    return true;
}

static bool make_draft(Logdir *logdir, Error *err) {
    char name[32], draft[PATH_MAX];
    snprintf(name, sizeof name, ".partial-%d", (int)getpid());
    if (!join(draft, logdir->folder, name, "", err) || (mkdir(draft, 0777) != 0 && !cannot_write(draft, err)))
        return false;
    memcpy(logdir->draft, draft, sizeof draft);
    return true;
}

static void withdraw(Logdir *logdir) {
    DIR *files = *logdir->draft ? opendir(logdir->draft) : NULL;
    for (const struct dirent *entry; files && (entry = readdir(files));)
        unlinkat(dirfd(files), entry->d_name, 0);
    if (files) {
        closedir(files);
        rmdir(logdir->draft);
    }
    for (char *slash; logdir->made_count-- > 0 && rmdir(logdir->folder) == 0 && (slash = strrchr(logdir->folder, '/'));)
        *slash = '\0';
}

static bool write_host(Logdir *logdir, const ExportRequest *request, const RunHost *host, Arena *arena, Error *err) {
    const char *name = flat_name(arena, host->file->name);
    Output output = {.name = name};
    if (!name)
        return error_memory(err);
    if (!join(output.path, logdir->draft, name, ".xplane.pb", err))
        return false;
    pthread_mutex_lock(&logdir->lock);
    output.fd = open(output.path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    bool ok = output.fd >= 0 || cannot_write(output.path, err);
    pthread_mutex_unlock(&logdir->lock);
    return ok && output_close(&output, export_xplane(request, host, (Sink){output_write, &output, false}, err), err);
}

bool logdir_export(Logdir *logdir, const char *path, const ExportRequest *request, Error *err) {
    Arena arena = {0};
    char target[PATH_MAX];
    const char *name = flat_name(&arena, request->run->info->name);
    pthread_mutex_lock(&logdir->lock);
    bool ok = name ? make_folders(logdir, path, err) && join(target, logdir->folder, name, "", err) : error_memory(err);
    if (ok && access(target, F_OK) == 0)
        ok = error_set(err, ERROR_USAGE, "%s exists already; remove it, or give -o another folder", target);
    ok = ok && make_draft(logdir, err);
    pthread_mutex_unlock(&logdir->lock);
    for (size_t i = 0; ok && i < request->run->hosts.count; i++)
        ok = write_host(logdir, request, &request->run->hosts.items[i], &arena, err);
    pthread_mutex_lock(&logdir->lock);
    ok = ok && (rename(logdir->draft, target) == 0 || cannot_write(target, err));
    if (!ok)
        withdraw(logdir);
    logdir->draft[0] = '\0';
    logdir->made_count = 0;
    pthread_mutex_unlock(&logdir->lock);
    arena_free(&arena);
    return ok;
}

void logdir_abandon(Logdir *logdir) {
    pthread_mutex_lock(&logdir->lock);
    withdraw(logdir);
}
