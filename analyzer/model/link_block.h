/* link_block.h: links between events that are not parent and child, stored a chunk's worth at a time. */
#pragma once

#include "analyzer/model/chunk.h"

/* A block is packed as a chunk whose two ascending columns hold the ids. */
enum { COLUMN_LINK_FROM = COLUMN_START, COLUMN_LINK_TO = COLUMN_ROW };
enum { LINK_BLOCK_COLUMNS = 1 << COLUMN_LINK_FROM | 1 << COLUMN_LINK_TO };

/* Gathers links in `buffer`, and stores them as a block of the trace whenever it is full. */
bool link_block_add(Trace *trace, ChunkBuffer *buffer, uint64_t from_id, uint64_t to_id, Error *err);
bool link_block_flush(Trace *trace, ChunkBuffer *buffer, Error *err);
