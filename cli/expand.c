#include "cli/expand.h"

#include <ctype.h>
#include <pwd.h>
#include <stdlib.h>
#include <unistd.h>

#include "analyzer/base/buffer.h"

static bool expand_home(Arena *arena, const char **path, Buffer *out, Error *err) {
    size_t size = strcspn(*path, "/");
    const char *name = arena_copy_n(arena, *path + 1, size - 1), *home = size == 1 ? getenv("HOME") : NULL;
    if (!name)
        return error_memory(err);
    if (!home || !*home) {
        const struct passwd *user = *name ? getpwnam(name) : getpwuid(geteuid());
        if (!user)
            return error_set(err, ERROR_USAGE, "there is no home folder for ~%.200s", name);
        home = user->pw_dir;
    }
    buffer_puts(out, home);
    *path += size;
    return true;
}

/* A dollar sign that starts no name stays. */
static bool expand_variable(Arena *arena, const char **path, Buffer *out, Error *err) {
    bool is_braced = (*path)[1] == '{';
    const char *start = *path + 1 + is_braced, *end = start;
    while (isalpha((uint8_t)*end) || *end == '_' || (end > start && isdigit((uint8_t)*end)))
        end++;
    if (end == start || (is_braced && *end != '}')) {
        buffer_putc(out, *(*path)++);
        return true;
    }
    const char *name = arena_copy_n(arena, start, (size_t)(end - start)), *value = name ? getenv(name) : NULL;
    if (!value)
        return name ? error_set(err, ERROR_USAGE, "the variable $%.200s is not set", name) : error_memory(err);
    buffer_puts(out, value);
    *path = end + is_braced;
    return true;
}

const char *expand_path(Arena *arena, const char *path, Error *err) {
    Buffer out = {0};
    bool ok = *path != '~' || expand_home(arena, &path, &out, err);
    while (ok && *path) {
        if (*path == '$')
            ok = expand_variable(arena, &path, &out, err);
        else
            buffer_putc(&out, *path++);
    }
    const char *expanded = arena_copy(arena, buffer_text(&out));
    ok = ok && ((expanded && !out.failed) || error_memory(err));
    buffer_free(&out);
    return ok ? expanded : NULL;
}
