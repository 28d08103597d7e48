/* random_xspace.h: valid XSpace files, written as profilers write them or in every other way that protobuf allows. */
#pragma once

#include "analyzer/base/buffer.h"

typedef struct {
    size_t most_events; /* Of a line. */
    bool unusual;       /* Fields in any order, unknown fields, padded varints, unsorted events, huge stats. */
} XSpaceStyle;

/* The caller frees it. */
Buffer random_xspace(XSpaceStyle wanted);
