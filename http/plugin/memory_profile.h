/* memory_profile.h: the tool `memory_profile`: one host's part `memory`, as the JSON of XProf's MemoryProfile. */
#pragma once

#include "http/plugin/tools.h"

ToolAnswer memory_profile_answer;
