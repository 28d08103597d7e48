/* service.h: the plugin routes that concern the server itself, not a run's contents. */
#pragma once

#include "http/server/request.h"

Handler service_config, service_version, service_generate_cache;
