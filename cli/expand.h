/* expand.h: `~` and variables in a path, which a shell leaves alone after `--flag=` or inside quotes. */
#pragma once

#include "analyzer/base/arena.h"

/* Replaces a leading ~ or ~USER, and each $NAME or ${NAME}. An unknown user or an unset variable is ERROR_USAGE. */
const char *expand_path(Arena *arena, const char *path, Error *err);
