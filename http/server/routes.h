/* routes.h: which handler answers which path. */
#pragma once

#include "http/server/request.h"

/* A copy that starts with a slash and has no two in a row. NULL if memory runs out. */
char *routes_clean_path(Arena *arena, const char *path);

/* `path` is clean, and past the server's prefix. ERROR_NOT_FOUND lists the routes. */
Handler *routes_find(const char *path, Error *err);
