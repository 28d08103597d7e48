#include "cli/xprof_folder.h"

#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "analyzer/base/text.h"

bool xprof_folder_is_frontend(const char *folder) {
    char page[PATH_MAX];
    return (size_t)snprintf(page, sizeof page, "%s/index.html", folder) < sizeof page && access(page, R_OK) == 0;
}

/* pip installs this program as ROOT/bin/contrail, and XProf under the same ROOT, which need not be on PATH. */
static const char *beside_program(Arena *arena) {
    char program[PATH_MAX];
    const char *name = realpath("/proc/self/exe", program) ? strrchr(program, '/') : NULL;
    const char *pattern =
        name && text_ends(program, "/bin/contrail")
            ? arena_printf(arena, "%.*s/../lib/python3*/*-packages/xprof/static", (int)(name - program), program)
            : NULL;
    glob_t found;
    if (!pattern || glob(pattern, 0, NULL, &found) != 0)
        return NULL;
    const char *folder = arena_copy(arena, found.gl_pathv[0]);
    globfree(&found);
    return folder;
}

/* The package is located but not imported, and the working folder is not searched. */
static const char *known_to_python(Arena *arena) {
    // NOLINTNEXTLINE(cert-env33-c): the command is a constant.
    FILE *output = popen("python3 -c 'import sys; sys.path[:] = filter(None, sys.path); import importlib.util; "
                         "print(importlib.util.find_spec(\"xprof\").submodule_search_locations[0])' "
                         "</dev/null 2>/dev/null",
                         "r");
    if (!output)
        return NULL;
    char package[PATH_MAX];
    bool found = fgets(package, sizeof package, output) != NULL;
    pclose(output);
    return found ? arena_printf(arena, "%.*s/static", (int)strcspn(package, "\n"), package) : NULL;
}

const char *xprof_folder_find(Arena *arena, const char *given, Error *err) {
    const char *folder = *given ? given : beside_program(arena);
    if (!*given && !(folder && xprof_folder_is_frontend(folder)))
        folder = known_to_python(arena);
    if (folder && xprof_folder_is_frontend(folder))
        return folder;
    if (folder)
        error_fill(err, ERROR_NOT_FOUND, -1,
                   "--xprof_ui: %s has no index.html; XProf's frontend is the folder xprof/static of its package",
                   folder);
    else
        error_fill(err, ERROR_NOT_FOUND, -1,
                   "--xprof_ui: python3 has no xprof package; run 'pip install xprof', or give --xprof_ui FOLDER");
    return NULL;
}
