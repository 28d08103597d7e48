/* plugin.h: the routes that XProf's frontend expects. */
#pragma once

#include "http/server/request.h"

Handler plugin_runs, plugin_run_tools, plugin_hosts;

/* The routes of the tools. Their Preparer reads which tool and hosts are meant, and recalls any tool's kept answer. */
Preparer plugin_prepare_data;
Handler plugin_data, plugin_data_csv;
