/* patterns.h: tfprof's lists of regular expressions, with commas between, of which one must match a name in full.
 * They are POSIX extended expressions, plus the common parts of RE2's syntax: \d, \w, \s, (?: and lazy repeats. */
#pragma once

#include <regex.h>

#include "analyzer/base/error.h"

/* A zeroed one was not given. */
typedef struct {
    bool is_given;
    regex_t compiled;
} Patterns;

/* ERROR_USAGE names `option`. */
bool patterns_compile(Patterns *patterns, const char *option, const char *list, Error *err);
/* `otherwise` is the answer if none were given. */
bool patterns_match(const Patterns *patterns, const char *name, bool otherwise);
void patterns_free(Patterns *patterns);
