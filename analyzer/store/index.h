/* index.h: one trace file's index, an immutable SQLite file. store/cache.h decides where it lives.
 * An open Index holds two file descriptors and is safe from any thread. Damage is reported as ERROR_BAD_INDEX. */
#pragma once

#include <sqlite3.h>

#include "analyzer/base/buffer.h"
#include "analyzer/base/file.h"
#include "analyzer/base/progress.h"
#include "analyzer/model/core_step.h"
#include "analyzer/model/event.h"

/* Part of the cache key: raise it whenever an index would come out differently. */
enum { INDEX_VERSION = 13 };

typedef struct Index Index;

/* Parses `source` and writes its index to `path`, which must not exist; after a failure the caller removes it.
 * Messages about the source do not name it. ERROR_WRITE means that the index, not the source, is the trouble. */
bool index_build(const File *source, const char *path, Progress progress, Error *err);

/* Refuses a file that is not a whole index of this version, or was written to after it was built. */
Index *index_open(const char *path, Error *err);
void index_close(Index *index);

const TraceInfo *index_info(const Index *index);
/* Loads processes, tracks and types on first use. The trace lives as long as the index. */
const Trace *index_trace(Index *index, Error *err);

/* Appends each core's view of each step, ascending by step. */
bool index_core_steps(Index *index, CoreSteps *steps, Error *err);

/* Appends the name that a timeline shows for an event: its step's name, its short label or its name. */
bool index_event_label(Index *index, const Event *event, Buffer *out, Error *err);

/* The statistics of one host. Each is the SQL table of the same name, less its `host` column. */
typedef struct {
    const char *name;
    const char *columns; /* As in CREATE TABLE. */
    const char *select;  /* For index.c. */
} IndexTable;
/* The statistics of docs/sql.md, but for `hosts`; then one whose name is NULL. */
extern const IndexTable index_tables[];

/* For a `select`. SQLite's sum() fails at 2^63; this adds the two halves apart, and stops there instead. */
#define CAPPED(column) " CAST(sum((" column ") >> 32) * 4294967296 + sum((" column ") & 4294967295) AS INTEGER)"

/* The user's step numbers, inclusive. */
typedef struct {
    int64_t first, last;
} StepRange;

/* Called with the index locked, so it must not use the index. */
typedef bool IndexRowVisitor(void *context, sqlite3_stmt *row, Error *err);

/* The rows of a query over the base's own tables. `texts` are bound to ?1, ?2 and so on, and end with NULL. */
bool index_select(Index *index, const char *sql, const char *const *texts, IndexRowVisitor *visit, void *context,
                  Error *err);

/* With `steps` not NULL, `steps`, `node_means` and the tables of totals cover only those steps. Totals then cost a pass
 * over the events. */
bool index_read_table(Index *index, const IndexTable *table, const StepRange *steps, IndexRowVisitor *visit,
                      void *context, Error *err);
