#include "analyzer/report/table.h"

#include <inttypes.h>
#include <math.h>

#include "analyzer/base/text.h"

Cell cell_rounded(double value) { return fabs(value) < 0x1p63 ? cell_integer(llround(value)) : cell_real(value); }

double cell_number(Cell cell) {
    return cell.kind == CELL_INTEGER ? (double)cell.integer : cell.kind == CELL_REAL ? cell.real : 0;
}

size_t table_find_column(const Table *table, const char *name) {
    for (size_t i = 0; i < table_width(table); i++)
        if (text_equal(table->columns.texts.items[i], name))
            return i;
    return SIZE_MAX;
}

void table_add_column(Table *table, const char *name) {
    const char *unique = name;
    uint32_t copy = map_get(&table->last_copies, hash_text(name));
    copy = copy == MAP_MISSING ? 1 : copy;
    while (unique && table_find_column(table, unique) != SIZE_MAX)
        unique = arena_printf(&table->arena, "%s_%" PRIu32, name, ++copy);
    table->failed |= copy > 1 && !map_put(&table->last_copies, hash_text(name), copy, &(Error){0});
    if (unique)
        text_list_add(&table->columns, "%s", unique);
    table->failed |= !unique || table->columns.failed;
}

void table_add_columns(Table *table, const char *const *names) {
    for (; *names; names++)
        table_add_column(table, *names);
}

static void put_owned(Table *table, Cell cell) {
    table->text_bytes += cell.kind == CELL_TEXT && cell.text ? strlen(cell.text) : 0;
    Error ignored;
    if ((cell.kind == CELL_TEXT && !cell.text) || !array_push(&table->cells, cell, &ignored))
        table->failed = true;
}

void table_put(Table *table, Cell cell) {
    if (cell.kind == CELL_TEXT)
        cell.text = text_clean_copy(&table->arena, text_bytes(cell.text));
    put_owned(table, cell);
}

bool table_check(const Table *table, Error *err) { return !table->failed || error_memory(err); }

void table_clear_rows(Table *table) {
    table->cells.count = table->text_bytes = 0;
    arena_free(&table->arena);
}

void table_free(Table *table) {
    text_list_free(&table->columns);
    map_free(&table->last_copies);
    array_free(&table->cells);
    arena_free(&table->arena);
}

bool table_take_columns(void *table, sqlite3_stmt *statement, Error *err) {
    for (int i = 0; i < sqlite3_column_count(statement); i++)
        table_add_column(table, sqlite3_column_name(statement, i));
    return table_check(table, err);
}

static const char *to_hex(Arena *arena, Bytes bytes) {
    char *text = arena_new(arena, char, 2 * bytes.size + 1);
    for (size_t i = 0; text && i < 2 * bytes.size; i++)
        text[i] = "0123456789abcdef"[bytes.data[i / 2] >> (i % 2 ? 0 : 4) & 15];
    return text;
}

static Cell cell_of(Arena *arena, sqlite3_stmt *row, int column) {
    int type = sqlite3_column_type(row, column);
    if (type == SQLITE_NULL)
        return cell_null();
    if (type == SQLITE_INTEGER)
        return cell_integer(sqlite3_column_int64(row, column));
    if (type == SQLITE_FLOAT)
        return cell_real(sqlite3_column_double(row, column));
    Bytes bytes = {sqlite3_column_blob(row, column), 0};
    bytes.size = (size_t)sqlite3_column_bytes(row, column);
    const char *text = !bytes.size           ? ""
                       : !bytes.data         ? NULL
                       : type == SQLITE_BLOB ? to_hex(arena, bytes)
                                             : text_clean_copy(arena, bytes);
    return (Cell){.kind = CELL_TEXT, .text = text};
}

bool table_take_row(void *table, sqlite3_stmt *row, Error *err) {
    for (int i = 0; i < sqlite3_column_count(row); i++)
        put_owned(table, cell_of(&((Table *)table)->arena, row, i));
    return table_check(table, err);
}
