/* xspace_links.h: how an XSpace event is tied to others: contexts, launches, flows, and what it says about steps. */
#pragma once

#include "analyzer/ingest/xspace_types.h"
#include "analyzer/model/track_writer.h"

void xspace_link_event(const LineContext *line, const StatSet *stats, const TypeInfo *info, RawEvent *event);

/* LineContext.pid_class for a plane with this process id; 0 is for a plane without one. */
static inline uint32_t xspace_pid_class(uint64_t pid) { return (uint32_t)(pid % 0x7fffff) + 1; }
