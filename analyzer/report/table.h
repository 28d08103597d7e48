/* table.h: rows of plain values under named columns. A zeroed Table is empty.
 * Running out of memory sets `failed`, so whoever fills one checks once, at the end. */
#pragma once

#include <sqlite3.h>

#include "analyzer/base/map.h"
#include "analyzer/base/text_list.h"

typedef enum { CELL_NULL, CELL_INTEGER, CELL_REAL, CELL_TEXT } CellKind;

typedef struct {
    CellKind kind;
    union {
        int64_t integer;
        double real;
        const char *text;
    };
} Cell;

static inline Cell cell_null(void) { return (Cell){.kind = CELL_NULL}; }
static inline Cell cell_integer(int64_t value) { return (Cell){.kind = CELL_INTEGER, .integer = value}; }
static inline Cell cell_real(double value) { return (Cell){.kind = CELL_REAL, .real = value}; }
static inline Cell cell_text(const char *text) { return (Cell){.kind = text ? CELL_TEXT : CELL_NULL, .text = text}; }
/* The nearest whole number, which stays a real only if no integer holds it. */
Cell cell_rounded(double value);
/* 0 for what is not a number. */
double cell_number(Cell cell);

typedef struct {
    TextList columns;
    ARRAY(Cell) cells; /* Row after row. */
    Arena arena;
    size_t text_bytes; /* Of all its cells. */
    /* The columns that people see, in order, ending with NULL. They are scaled by the unit that ends their name (_ps,
     * _bytes, _pct), and left out when blank. If this is NULL, all are shown as they are. */
    const char *const *shown;
    bool failed;
    Map last_copies; /* From the hash of a name that several columns have to the N of the last NAME_N. */
} Table;

static inline size_t table_width(const Table *table) { return table->columns.texts.count; }
static inline size_t table_height(const Table *table) {
    return table_width(table) ? table->cells.count / table_width(table) : 0;
}
static inline const Cell *table_row(const Table *table, size_t row) {
    return table->cells.items + row * table_width(table);
}

/* A name that is taken gets "_2" added, since columns are the keys of a JSON object. */
void table_add_column(Table *table, const char *name);
/* `names` ends with NULL. */
void table_add_columns(Table *table, const char *const *names);
/* SIZE_MAX if there is none. */
size_t table_find_column(const Table *table, const char *name);
/* Appends to the last row, or starts the next. Copies text. */
void table_put(Table *table, Cell cell);
bool table_check(const Table *table, Error *err);
void table_clear_rows(Table *table);
void table_free(Table *table);

/* Visitors for sql_run, whose context is the table. A blob becomes hexadecimal text. */
bool table_take_columns(void *table, sqlite3_stmt *statement, Error *err);
bool table_take_row(void *table, sqlite3_stmt *row, Error *err);
