/* data_table.h: writes a table as Google Charts' DataTable, in which XProf's frontend takes most tools, or as CSV.
 * Call data_table_begin; then for each row a function per cell and data_table_end_row; then data_table_end. */
#pragma once

#include "analyzer/base/arena.h"
#include "http/server/reply.h"

/* The last two are a string and a number that a chart gives a role. */
typedef enum { DATA_NUMBER, DATA_STRING, DATA_BOOLEAN, DATA_TOOLTIP, DATA_INTERVAL } DataType;

/* A list of them ends with one whose id is NULL. */
typedef struct {
    const char *id;
    DataType type;
    const char *label;
} DataColumn;

/* A list of them ends with one whose name is NULL. */
typedef struct {
    const char *name, *value;
} DataProperty;

/* Set the first two members and zero the rest. One writer can write several tables in turn. */
typedef struct {
    Reply *reply;
    bool is_csv;
    size_t column_count, row_count, cell_count;
} DataTable;

/* Writes the brackets and commas around several tables. CSV has none. */
void data_table_punctuate(DataTable *table, char mark);
/* Writes the comma between two tables, and returns `table`. */
DataTable *data_table_next(DataTable *table);

void data_table_begin(DataTable *table, const DataColumn *columns);
/* Infinity and NaN are written as 0. */
void data_table_number(DataTable *table, double value);
void data_table_string(DataTable *table, const char *value);
void data_table_boolean(DataTable *table, bool value);
bool data_table_end_row(DataTable *table, Error *err);
/* `properties` may be NULL. `warnings` is JSON strings with commas between, or "". CSV has no place for either. */
void data_table_end(DataTable *table, const DataProperty *properties, const char *warnings);

/* Properties that are collected one by one. Set `arena`, and zero the rest. */
enum { PROPERTY_LIST_SIZE = 40 };
typedef struct {
    Arena *arena;
    DataProperty list[PROPERTY_LIST_SIZE + 1];
    size_t count;
    bool failed;
} PropertyList;

/* `name` is borrowed. */
void properties_add(PropertyList *properties, const char *name, const char *format, ...) PRINTF_LIKE(3);
bool data_table_end_with(DataTable *table, const PropertyList *properties, Error *err);
