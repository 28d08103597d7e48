/* xprof_folder.h: finds XProf's frontend on this machine. */
#pragma once

#include "analyzer/base/arena.h"

bool xprof_folder_is_frontend(const char *folder);
/* `given` once it is checked or, if that is "", the frontend of the installed `xprof` package. */
const char *xprof_folder_find(Arena *arena, const char *given, Error *err);
