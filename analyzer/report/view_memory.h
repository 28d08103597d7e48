/* view_memory.h: the peak of each allocator, and the blocks that were alive at it. */
#pragma once

#include "analyzer/report/view.h"

extern const View view_memory;
