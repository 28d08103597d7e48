/* source.h: one host as an export reads it: the kept events of each track, their arguments, and what they belong to. */
#pragma once

#include "analyzer/export/cut.h"
#include "analyzer/ingest/args.h"
#include "analyzer/timeline/link_scan.h"
#include "analyzer/timeline/scan.h"

/* The op that a type's events count towards. All text is "" if there is none. */
typedef struct {
    const char *name, *type, *framework_op;
    bool has_program;
    uint64_t program_id;
} SourceOp;

typedef struct {
    uint64_t root_id; /* Or NO_EVENT. */
    int64_t number;
    bool is_user_numbered, is_inferred;
    const char *name;
} SourceStep;

typedef struct {
    const ExportRequest *request;
    const RunHost *host;
    Cut cut;
    Lease *lease;
    const Trace *trace;
    Scan *scan;
    ArgReader *args; /* Opened on first use. */
    ARRAY(SourceStep) steps;
    Map step_places;
    ARRAY(SourceOp) ops; /* By type, after source_load_ops. */
    Arena text;
} Source;

/* Give it to source_close even after a failure. That returns `ok`, and puts the file's name before a fault of it. */
bool source_open(Source *source, const ExportRequest *request, const RunHost *host, Error *err);
bool source_close(Source *source, bool ok, Error *err);

typedef bool EventVisitor(void *context, const Event *event, Error *err);
/* The kept events of a track, in order, hidden ones too. */
bool source_visit(Source *source, uint32_t track, EventVisitor *visit, void *context, Error *err);
/* The same, as the pass that counts towards the export's progress. */
bool source_export(Source *source, uint32_t track, EventVisitor *visit, void *context, Error *err);

/* Opens the trace file, which must be as it was indexed. */
ArgReader *source_reader(Source *source, Error *err);
bool source_args(Source *source, const Event *event, const ArgList **args, Error *err);
bool source_load_ops(Source *source, Error *err);

/* NULL for NO_STEP. */
const SourceStep *source_step(const Source *source, int32_t step_id);
/* Only a step that the trace marks. An inferred one is not written into a trace, where it would pass for marked. */
const SourceStep *source_marked_step(const Source *source, int32_t step_id);

/* A time on the run's common axis. */
static inline int64_t source_time(const Source *source, int64_t own_ps) {
    return (int64_t)((uint64_t)own_ps + (uint64_t)source->host->clock_offset_ps);
}
/* The Unix time of that axis's 0, or 0 if it is unknown. */
static inline int64_t host_axis_origin_ns(const RunHost *host) {
    return host->info.clock_origin_ns - host->clock_offset_ps / 1000;
}

/* Hands out thread ids within one process. Zeroed, it has none. */
typedef struct {
    Map taken;
    uint32_t spare_count;
} ThreadIds;
/* `wanted` if that is free, else one that no source is likely to use. */
bool thread_ids_take(ThreadIds *ids, uint32_t process, uint32_t wanted, uint32_t *id, Error *err);
