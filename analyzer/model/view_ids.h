/* view_ids.h: the pids that a timeline gives to each kind of process, in every format. See Process.view_id. */
#pragma once

enum { FIRST_DEVICE_VIEW = 1, FIRST_CUSTOM_VIEW = 501, FIRST_HOST_VIEW = 701, LAST_VIEW = 999 };
