/* xspace_planes.h: what the names and ids of planes and lines mean. */
#pragma once

#include "analyzer/ingest/xspace_outline.h"

ProcessKind xspace_plane_kind(const char *name);
/* Whether grouping, had it been done, would have left its mark on this plane. */
bool xspace_plane_is_grouped_with_others(const char *name);
/* The plane's pid on a timeline, or 0. */
uint32_t xspace_plane_view_id(const Outline *outline, const OutlinePlane *plane);
TrackRole xspace_line_role(ProcessKind plane, const OutlineLine *line);
