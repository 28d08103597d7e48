/* xprof_ui.h: the files of XProf's frontend, read from the user's own copy of it. */
#pragma once

#include "http/server/request.h"

/* What XProf's pages need: inline code, WebAssembly, and Google's charts and fonts. */
extern const char xprof_ui_policy[];

/* Whether the frontend has a file of this name. No other name reaches the disk. */
bool xprof_ui_has(const char *name);

/* The first sends the file that the request's path ends with. */
Handler xprof_ui_file, xprof_ui_page;
