/* gather.h: copies statistics from the indexes of a request's hosts into one temporary database, where a table tool
 * merges and ranks them. One index is held at a time, and none while the answer is written. */
#pragma once

#include "analyzer/store/index_db.h"
#include "http/plugin/selection.h"

typedef struct {
    IndexDb db;
    DeviceType device_type; /* The best that any host has. */
    size_t host_count;      /* Of those that could be read. */
    Buffer warnings;        /* About the others, for data_table_end. */
} Gathered;

/* Makes each of `tables`, a list that ends with NULL, and fills it host by host. Fails if no host can be read.
 * gather_close is due even after a failure. */
bool gather_open(Gathered *gathered, const Request *request, const Selection *selection, Progress progress,
                 const IndexTable *const *tables, Error *err);
void gather_close(Gathered *gathered);

/* Reads a row's cells from left to right. NULL is 0 or "". */
typedef struct {
    sqlite3_stmt *row;
    int next;
} Cells;

static inline double cells_number(Cells *cells) { return sqlite3_column_double(cells->row, cells->next++); }
static inline const char *cells_text(Cells *cells) {
    const char *text = (const char *)sqlite3_column_text(cells->row, cells->next++);
    return text ? text : "";
}
