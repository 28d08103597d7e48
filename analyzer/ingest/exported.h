/* exported.h: reads a run that `export --format sqlite` wrote; docs/export.md defines the file.
 *
 * One file holds all of a run's hosts, each a `member`: 1 + its position. reader_exported fills a builder with one, and
 * the rest here stands in for what other formats read from the trace file later. Nothing in the file is trusted.
 * Messages do not name it. */
#pragma once

#include "analyzer/ingest/arg_copies.h"
#include "analyzer/ingest/discover.h"
#include "analyzer/ingest/read.h"
#include "analyzer/model/allocator_log.h"
#include "analyzer/model/inner_op.h"

/* By its header alone, so also one that is damaged or of a later version. */
bool exported_recognizes(const File *file);

/* Sets the hosts and the time of `run` from the file that `whole` describes. The hosts share its size. */
bool exported_list_hosts(Arena *arena, const HostFile *whole, RunInfo *run, Error *err);

/* An event's source_offset, a type's metadata_offset and a process's tables_offset each name a set, or are 0. */
typedef struct ExportedArgs ExportedArgs;
ExportedArgs *exported_args_open(const char *path, Error *err);
void exported_args_close(ExportedArgs *args);
/* Shows each argument of a set in turn. Text and bytes are in `arena`. */
bool exported_args_read(ExportedArgs *args, uint64_t set, Arena *arena, ArgVisitor *visit, void *context, Error *err);

/* `log` and `inner` are zeroed, and are to be freed even after a failure. */
bool exported_read_allocators(const char *path, size_t member, AllocatorLog *log, Error *err);
bool exported_read_inner_ops(const char *path, size_t member, InnerOps *inner, Error *err);

/* As arg_reader_origin, for a track of program runs on a TPU. */
bool exported_track_origin(const char *path, size_t member, uint32_t track, int64_t *origin_ps, Error *err);

/* `module_name` lasts for the call. */
typedef bool ExportedProgramVisitor(void *context, uint64_t program_id, const char *module_name, int64_t row,
                                    Error *err);
bool exported_list_programs(const char *path, size_t member, ExportedProgramVisitor *visit, void *context, Error *err);
/* Its HloProto, with WIRE_SLACK readable bytes after it. */
bool exported_read_program(const char *path, int64_t row, ByteArray *bytes, Error *err);
