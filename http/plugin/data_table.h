/* data_table.h: writes a table as Google Charts' DataTable, in which XProf's frontend takes most tools, or as CSV.
 * Call data_table_begin; then for each row a function per cell and data_table_end_row; then data_table_end. */
#pragma once

#include "http/server/reply.h"

typedef enum { DATA_NUMBER, DATA_STRING, DATA_BOOLEAN } DataType;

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

void data_table_begin(DataTable *table, const DataColumn *columns);
/* Infinity and NaN are written as 0. */
void data_table_number(DataTable *table, double value);
void data_table_string(DataTable *table, const char *value);
void data_table_boolean(DataTable *table, bool value);
bool data_table_end_row(DataTable *table, Error *err);
/* `properties` may be NULL. `warnings` is JSON strings with commas between, or "". CSV has no place for either. */
void data_table_end(DataTable *table, const DataProperty *properties, const char *warnings);
