/* link_scan.h: reads the links of a trace: launch to kernel, producer to consumer. */
#pragma once

#include "analyzer/model/event.h"

typedef struct LinkScan LinkScan;
typedef struct {
    uint64_t from_id, to_id;
} Link;

LinkScan *link_scan_new(Error *err);
void link_scan_free(LinkScan *scan);

/* An end of `wanted` that is NO_EVENT matches any; a given one narrows what is read. */
void link_scan_start(LinkScan *scan, const Trace *trace, Link wanted);
/* Sets `*link` to the next one, valid until the next call, or to NULL at the end. */
bool link_scan_next(LinkScan *scan, const Link **link, Error *err);
