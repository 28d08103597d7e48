/* derived_ids.h: the thread ids that XProf gives to tracks it derives. Files that it has grouped store them too. */
#pragma once

#define DERIVED_STEPS 0xdeadbeefU
#define DERIVED_LAUNCH_STATS (DERIVED_STEPS + 1)
#define DERIVED_NAME_SCOPES (DERIVED_STEPS + 2)
#define DERIVED_FRAMEWORK_OPS (DERIVED_STEPS + 3)
#define DERIVED_SOURCE (DERIVED_STEPS + 7)
#define DERIVED_FIRST_OFFLOAD (DERIVED_STEPS + 8)
#define DERIVED_LAST_OFFLOAD (DERIVED_STEPS + 48)
#define DERIVED_LAST (DERIVED_STEPS + 389)
