/* env.h: settings that come from the environment. */
#pragma once

#include <stdlib.h>

/* NULL if the variable is missing or empty. */
static inline const char *env_setting(const char *name) {
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}
