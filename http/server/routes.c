#include "http/server/routes.h"

#include "analyzer/base/text.h"
#include "http/api/api.h"
#include "http/plugin/plugin.h"
#include "http/server/assets.h"

#define PLUGIN_PREFIX "/data/plugin/profile"

typedef struct {
    const char *path;
    Handler *handler;
    bool is_plugin; /* Also found under PLUGIN_PREFIX, and with a trailing slash. */
} Route;

static const Route routes[] = {
    {"/", assets_page, false},         {"/index.html", assets_page, false},    {"/app.js", assets_script, false},
    {"/app.css", assets_style, false}, {"/api/runs", api_runs, false},         {"/runs", plugin_runs, true},
    {"/hosts", plugin_hosts, true},    {"/run_tools", plugin_run_tools, true}, {"/data", plugin_data, true},
};

char *routes_clean_path(Arena *arena, const char *path) {
    char *clean = arena_new(arena, char, strlen(path) + 2);
    if (!clean)
        return NULL;
    char *end = clean;
    *end++ = '/';
    for (; *path; path++)
        if (*path != '/' || end[-1] != '/')
            *end++ = *path;
    return clean;
}

static bool route_matches(const Route *route, const char *path) {
    if (route->is_plugin && text_starts(path, PLUGIN_PREFIX))
        path += strlen(PLUGIN_PREFIX);
    if (!text_starts(path, route->path))
        return false;
    const char *rest = path + strlen(route->path);
    return !*rest || (route->is_plugin && text_equal(rest, "/"));
}

Handler *routes_find(const char *path, Error *err) {
    for (size_t i = 0; i < COUNT_OF(routes); i++)
        if (route_matches(&routes[i], path))
            return routes[i].handler;
    Buffer known = {0};
    for (size_t i = 0; i < COUNT_OF(routes); i++)
        buffer_printf(&known, "%s%s", i ? ", " : "", routes[i].path);
    error_fill(err, ERROR_NOT_FOUND, -1, "there is nothing at '%.200s'; the routes are %s", path, buffer_text(&known));
    buffer_free(&known);
    return NULL;
}
