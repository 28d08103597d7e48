/* plugin.h: the routes that XProf's frontend expects. */
#pragma once

#include "http/server/request.h"

Handler plugin_runs, plugin_run_tools, plugin_hosts, plugin_data, plugin_data_csv;
