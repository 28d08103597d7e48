/* gather.h: copies statistics from the indexes of a request's hosts into one temporary database, where a table tool
 * merges and ranks them. One index is held at a time, and none while the answer is written. */
#pragma once

#include "analyzer/base/text_list.h"
#include "analyzer/store/op_costs_part.h"
#include "http/plugin/gathered_steps.h"
#include "http/plugin/selection.h"

typedef struct {
    IndexDb db;
    DeviceType device_type; /* The best that any host has. */
    bool of_pytorch;        /* Any host is. */
    size_t recorded_count;  /* Of hosts that the recorder wrote. */
    size_t host_count;      /* Of those that could be read. */
    TextList names;         /* Theirs, by host_no. */
    TextList absences;      /* A sentence about each of the others. */
    Buffer warnings;        /* The same, for data_table_end, and those of `costs`. */
    CostReader costs;       /* For xprof_costs.h. */
    GatheredSteps steps;    /* For xprof_steps.h. */
} Gathered;

/* A table whose columns begin with this gets each row's host there, counted from 0. Its `select` leaves it out. */
#define HOST_NO "host_no,"

/* Makes each of `tables`, a list that ends with NULL, and fills it host by host. Fails if no host can be read.
 * gather_close is due even after a failure. */
bool gather_open(Gathered *gathered, const Request *request, const Selection *selection, Progress progress,
                 const IndexTable *const *tables, Error *err);
void gather_close(Gathered *gathered);

/* Called before the host is counted. */
typedef bool GatherVisitor(Gathered *gathered, Part *part, Error *err);

/* Tables of a part. It is opened only on a host where the statement `is_needed` gives a row from the base. */
typedef struct {
    const PartKind *kind;
    const char *is_needed;
    const IndexTable *const *tables; /* May be NULL, like the next. */
    GatherVisitor *visit;
    bool (*visit_base)(Gathered *gathered, Index *base, Error *err); /* In place of all the rest, for every host. */
} GatheredPart;

/* As gather_open. `parts` ends with one that is zeroed. */
bool gather_open_with_parts(Gathered *gathered, const Request *request, const Selection *selection, Progress progress,
                            const IndexTable *const *tables, const GatheredPart *parts, Error *err);

/* The `count` columns of a query's one row. NULL is 0. */
bool gather_numbers(Gathered *gathered, const char *sql, double *numbers, int count, Error *err);

/* Reads a row's cells from left to right. NULL is 0 or "". */
typedef struct {
    sqlite3_stmt *row;
    int next;
} Cells;

static inline double cells_number(Cells *cells) { return sqlite3_column_double(cells->row, cells->next++); }
static inline int64_t cells_integer(Cells *cells) { return sqlite3_column_int64(cells->row, cells->next++); }
static inline const char *cells_text(Cells *cells) { return row_text(cells->row, cells->next++); }
