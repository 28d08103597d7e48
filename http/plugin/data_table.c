#include "http/plugin/data_table.h"

#include <assert.h>
#include <math.h>

#include "analyzer/report/escape.h"

void data_table_punctuate(DataTable *table, char mark) {
    if (!table->is_csv)
        buffer_putc(reply_body(table->reply), mark);
}

DataTable *data_table_next(DataTable *table) {
    data_table_punctuate(table, ',');
    return table;
}

static void write_csv_string(Buffer *out, const char *text) {
    Buffer field = {0};
    escape_csv(&field, text);
    const char *quote = field.size && field.data[0] == '"' ? "" : "\"";
    buffer_puts(out, quote);
    buffer_append(out, field.data, field.size);
    buffer_puts(out, quote);
    out->failed |= field.failed;
    buffer_free(&field);
}

void data_table_begin(DataTable *table, const DataColumn *columns) {
    static const char *const types[] = {[DATA_NUMBER] = "\"number\"",
                                        [DATA_STRING] = "\"string\"",
                                        [DATA_BOOLEAN] = "\"boolean\"",
                                        [DATA_TOOLTIP] = "\"string\",\"p\":{\"role\":\"tooltip\"}",
                                        [DATA_INTERVAL] = "\"number\",\"p\":{\"role\":\"interval\"}"};
    Buffer *out = reply_body(table->reply);
    table->column_count = table->row_count = table->cell_count = 0;
    buffer_puts(out, table->is_csv ? "" : "{\"cols\":[");
    for (const DataColumn *column = columns; column->id; column++) {
        buffer_puts(out, table->column_count++ ? "," : "");
        if (table->is_csv) {
            write_csv_string(out, column->label);
            continue;
        }
        buffer_printf(out, "{\"id\":\"%s\",\"type\":%s,\"label\":", column->id, types[column->type]);
        buffer_json_string(out, column->label);
        buffer_putc(out, '}');
    }
    buffer_puts(out, table->is_csv ? "\n" : "],\"rows\":[");
}

/* In JSON, it also closes the cell before. */
static Buffer *begin_cell(DataTable *table) {
    Buffer *out = reply_body(table->reply);
    if (table->cell_count++)
        buffer_puts(out, table->is_csv ? "," : "},{\"v\":");
    else if (!table->is_csv)
        buffer_puts(out, table->row_count ? ",{\"c\":[{\"v\":" : "{\"c\":[{\"v\":");
    return out;
}

/* As Python prints a float. Most cells are counts or whole picoseconds, whose digits need no search. */
static void write_number(Buffer *out, double value) {
    size_t start = out->size;
    int decimals = fabs(value) < 1e6 ? 9 : 6;
    double scale = decimals == 9 ? 1e9 : 1e6, scaled = rint(value * scale);
    if (fabs(scaled) < 1e15 && scaled / scale == value && (value == 0 || fabs(value) >= 1e-4))
        buffer_decimal(out, (int64_t)scaled, decimals);
    else
        buffer_double(out, value);
    if (!out->failed && !memchr(out->data + start, '.', out->size - start) &&
        !memchr(out->data + start, 'e', out->size - start))
        buffer_puts(out, ".0");
}

void data_table_number(DataTable *table, double value) {
    Buffer *out = begin_cell(table);
    buffer_puts(out, table->is_csv ? "\"" : "");
    write_number(out, isfinite(value) ? value : 0);
    buffer_puts(out, table->is_csv ? "\"" : "");
}

void data_table_string(DataTable *table, const char *value) {
    (table->is_csv ? write_csv_string : buffer_json_string)(begin_cell(table), value);
}

void data_table_boolean(DataTable *table, bool value) {
    const char *json = value ? "true" : "false", *csv = value ? "\"True\"" : "\"False\"";
    buffer_puts(begin_cell(table), table->is_csv ? csv : json);
}

bool data_table_end_row(DataTable *table, Error *err) {
    assert(table->cell_count == table->column_count);
    buffer_puts(reply_body(table->reply), table->is_csv ? "\n" : "}]}");
    table->cell_count = 0;
    table->row_count++;
    return reply_flush(table->reply, err);
}

void data_table_end(DataTable *table, const DataProperty *properties, const char *warnings) {
    if (table->is_csv)
        return;
    Buffer *out = reply_body(table->reply);
    buffer_putc(out, ']');
    for (const DataProperty *property = properties; property && property->name; property++) {
        buffer_printf(out, "%s\"%s\":", property == properties ? ",\"p\":{" : ",", property->name);
        buffer_json_string(out, property->value);
        buffer_puts(out, property[1].name ? "" : "}");
    }
    if (*warnings)
        buffer_printf(out, ",\"warnings\":[%s]", warnings);
    buffer_putc(out, '}');
}

void properties_add(PropertyList *properties, const char *name, const char *format, ...) {
    assert(properties->count < PROPERTY_LIST_SIZE);
    va_list arguments;
    va_start(arguments, format);
    const char *value = arena_vprintf(properties->arena, format, arguments);
    va_end(arguments);
    properties->failed |= !name || !value;
    properties->list[properties->count++] = (DataProperty){name, value};
}

bool data_table_end_with(DataTable *table, const PropertyList *properties, Error *err) {
    if (properties->failed)
        return error_memory(err);
    data_table_end(table, properties->list, "");
    return true;
}
