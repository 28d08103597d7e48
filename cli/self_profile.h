/* self_profile.h: --self_profile, which records Contrail's own work. */
#pragma once

#include "analyzer/base/error.h"

/* Borrows `logdir`. With none, it does nothing. */
bool self_profile_start(const char *logdir, Error *err);
/* Saves the trace, and says on stderr where, or why not. Any thread may call it; only the first call does anything. */
bool self_profile_finish(void);
