/* capture_profile.h: the route that profiles running jobs into the logdir. */
#pragma once

#include "http/server/request.h"

Handler capture_profile;

/* Where this server's captures go. NULL, with the reason, if it takes none. */
const char *capture_profile_root(const Request *request, Error *err);
